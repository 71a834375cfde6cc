"""Read another database, never writing to it: a DuckDB file, a SQLite file or a SQLAlchemy URL."""
