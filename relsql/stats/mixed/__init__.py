"""A linear mixed model of a label on linked objects, and score tests of features against it.

The label has mean `X b` and covariance `S = t_0 I + sum_k t_k Z_k Z_k'`, where `Z_k` says which hubs or knots
of term k each object has. Everything is written with `P = S^-1 - S^-1 X (X' S^-1 X)^-1 X' S^-1`, which is
only ever applied to vectors: no matrix of objects by objects is formed.
"""
