"""Statistics: arrays in, arrays out. Nothing here knows of databases."""
