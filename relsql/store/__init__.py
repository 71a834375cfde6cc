"""The database file: connection, catalog, paths, views and writes. No other package executes SQL itself."""
