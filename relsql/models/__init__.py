"""Fit a model to a task, score it on held-out rows, save it, and predict new rows."""
