"""One formula to a .sql file. A file reads its inputs through `$name` placeholders, listed in its header."""
