"""Aggregate features: text, to a parse tree (grammar), to a checked tree (check), to SQL (compiler).

`builder.Builder` is the way in. It lists families of features, parses names and computes columns.
"""
