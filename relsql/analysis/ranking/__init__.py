"""Rank families of features by p-values that hold on linked data.

A source (`aggregates` or `outside`) yields families with their members as arrays. `scoring` tests them, block
by block, against the `dependence` model of the label, and `table` puts the results in order.
"""
