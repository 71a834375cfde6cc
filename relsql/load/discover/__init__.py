"""Find the keys of tables and the links between them."""
