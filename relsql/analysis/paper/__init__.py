"""The analyses of Jensen & Neville (2002) beyond `diagnose` and `selection_bias`."""
