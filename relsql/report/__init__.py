"""Sentences, plots and the page. They format results and compute no statistic."""
