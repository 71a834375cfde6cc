"""Cumby and Roth's two feature languages, and the one plan that both compile to.

`parser` (FDL) and `calculus` (RGFs) make a `tree`. `binding` checks it against the catalog, `sizes` refuses
it if it is too large, `compiler` turns it into SQL, and `extraction` turns the rows into a matrix.
"""
