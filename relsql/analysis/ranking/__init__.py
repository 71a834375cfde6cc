"""Rank families of features by p-values that hold on linked data.

`search` yields families with their members as arrays: from `aggregates`, `records` or `outside`. `structure`
finds the `sources` of dependence, and `dependence` fits the label's model. `scoring` tests the families
against it block by block, `short_list` picks those that each add something, and `table` puts the results in
order.
"""
