"""The features that a request gets when it names none.

`routes` lists the paths within a depth, and `attributes` what is worth reading at their ends. `every` and
`menus` choose the aggregates, and `promise` keeps the best where there are too many. `search` joins these.
No choice reads the label's values, so none can bias a score or a p-value.
"""
