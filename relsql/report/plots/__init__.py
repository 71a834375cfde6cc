"""The plots, which `relsql.plot` makes public."""
