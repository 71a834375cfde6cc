"""The scenarios of benchmarks/calibration.py. Each yields rates that it measured through `db.rank`."""
