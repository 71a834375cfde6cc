"""Run the store's SQL on Spark. Nothing outside `relsql.store` knows which engine it is on.

A statement is first bound by an in-memory DuckDB that holds the catalog and an empty copy of each table, so
names, types and errors are DuckDB's. It is then translated piece by piece. A piece becomes Spark SQL only
where the two engines are known to agree; other scalar code runs in DuckDB on the executors; and what is left
is refused by name.
"""
