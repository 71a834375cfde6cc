"""Relational features: aggregates and the two feature languages, each from text to tree to SQL."""
