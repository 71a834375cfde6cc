"""Timings as ratios from one run. Run one, alone on the machine, as `python -m benchmarks.NAME`."""
