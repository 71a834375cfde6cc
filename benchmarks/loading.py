"""Loading synthetic IMDb-format dumps, against a plain CREATE TABLE AS of the same files.

python -m benchmarks.loading [--titles 500000] [--memory-limit 500MB] [--no-gzip]
"""

import argparse
import logging
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

import relsql
from benchmarks.imdb_dumps import write_dumps
from benchmarks.timing import print_ratio


def plain(dumps: Path, target: Path, memory_limit: str | None) -> tuple:
    with duckdb.connect(target) as connection:
        connection.execute("SET enable_progress_bar = false")
        for path in dumps.iterdir():
            connection.execute(
                f"CREATE TABLE {path.name.split('.')[0]}_{path.name.split('.')[1]} AS "
                "FROM read_csv(?, delim = '\t', quote = '', escape = '', nullstr = '\\N')",
                [str(path)],
            )
        return connection.execute(
            "SELECT (SELECT count(*) FROM title_basics), (SELECT count(*) FROM name_basics), "
            "(SELECT count(*) FROM title_principals WHERE category IN ('actor', 'actress'))"
        ).fetchall()[0]


def loaded(dumps: Path, target: Path, memory_limit: str | None) -> tuple:
    logging.getLogger("relsql").setLevel(logging.ERROR)
    with relsql.connect(target, memory_limit=memory_limit) as db:
        rows = {count.type: count.loaded + count.rejected for count in db.load(dumps).counts}
    return rows["title"], rows["person"], rows["acted_in"]


def measured(load, dumps: Path, memory_limit: str | None) -> tuple[float, float, float, tuple]:
    """Wall-clock seconds, CPU seconds, peak megabytes and the answer of one load."""
    with TemporaryDirectory() as folder:
        start, cpu = time.perf_counter(), time.process_time()
        answer = load(dumps, Path(folder, "imdb.duckdb"), memory_limit)
        seconds = time.perf_counter() - start, time.process_time() - cpu
    return *seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--titles", type=int, default=500_000)
    parser.add_argument("--memory-limit", default="500MB")
    parser.add_argument("--no-gzip", action="store_true")
    arguments = parser.parse_args()
    # A process for each job, so that each has a peak memory of its own.
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        dumps = Path(folder)
        pool.submit(write_dumps, dumps, arguments.titles, gzip=not arguments.no_gzip).result()
        print(f"{arguments.titles:,} titles and {8 * arguments.titles:,} credits", flush=True)
        base_wall, base_cpu, base_peak, expected = pool.submit(measured, plain, dumps, None).result()
        for limit in (None, arguments.memory_limit):
            wall, cpu, peak, answer = pool.submit(measured, loaded, dumps, limit).result()
            assert answer == expected, (answer, expected)
            what = f"load{f' within {limit}' if limit else ''} / CREATE TABLE AS"
            print_ratio(what, wall, base_wall, at_most=0 if limit else 3)
            print_ratio(f"{what}, CPU time", cpu, base_cpu)
            print(f"  peak memory {peak:,.0f} MB, against {base_peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
