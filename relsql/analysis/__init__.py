"""Analyses: each fetches from the store, computes in `relsql.stats` and returns a number or a DataFrame."""
