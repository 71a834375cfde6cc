"""Synthetic dumps in IMDb's format, loaded and studied at a tenth of its size and at all of it.

The dumps are written once, to imdb/ in the temporary folder. RELSQL_BENCH_TITLES sets a smaller "full" size.
"""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import duckdb

import relsql
from benchmarks.figures import Figure, Step, StepFailed, alone, failed, memory, slower, timed
from benchmarks.imdb_dumps import FULL_SIZE, write_dumps

MEMORY_LIMIT = "6GB"
LABEL = "title.average_rating > 7"
RATED_MOVIES = "title_type = 'movie' AND average_rating IS NOT NULL"
# One title in a hundred, scattered evenly through the tables.
FEW_TITLES = "start_year = 2008"
# Seconds for the whole section once the dumps are there, for one load, and for any other step.
SECTION_TIME, LOAD_TIME, STEP_TIME = 17.5 * 60, 480, 180

# The quick ones come first, in case time runs out.
STUDIES: dict[str, Callable[[relsql.Database], Any]] = {
    "The `linkage` view, titles": lambda db: db.sql("FROM linkage WHERE x_type = 'title'"),
    "`features`, depth 1": lambda db: db.features("title", label=LABEL, where=RATED_MOVIES),
    "`diagnose`": lambda db: db.diagnose(LABEL, where=RATED_MOVIES),
    "`rank`": lambda db: db.rank(LABEL, where=RATED_MOVIES),
    "`bias`": lambda db: db.selection_bias(LABEL, where=RATED_MOVIES),
}
_SCAN = "(SELECT sum(start_year) FROM objects_title), (SELECT sum(__source + __target) FROM links_acted_in)"
# A query on the titles that a condition keeps, and one plain pass over the columns that it reads.
QUERIES: dict[str, tuple[Callable[[relsql.Database, str | None], Any], str]] = {
    "`linkage`": (lambda db, where: db.linkage("title", "acted_in", where=where), f"SELECT {_SCAN}"),
    "`features`": (
        lambda db, where: db.features("title", ["mean(acted_in.birth_year)"], where=where),
        f"SELECT {_SCAN}, (SELECT max(__key) FROM objects_title), "
        "(SELECT sum(__id + birth_year) FROM objects_person)",
    ),
}


def plain(dumps: Path, path: Path) -> tuple:
    """Copy each dump into a table, and count the titles, people and acting credits."""
    with duckdb.connect(path, config={"memory_limit": MEMORY_LIMIT}) as connection:
        connection.execute("SET enable_progress_bar = false")
        for dump in dumps.glob("*.tsv.gz"):
            connection.execute(
                f"CREATE TABLE {dump.name.removesuffix('.tsv.gz').replace('.', '_')} AS "
                "FROM read_csv(?, delim = '\t', quote = '', escape = '', nullstr = '\\N')",
                [str(dump)],
            )
        [counts] = connection.execute(
            "SELECT (SELECT count(*) FROM title_basics), (SELECT count(*) FROM name_basics), "
            "(SELECT count(*) FROM title_principals WHERE category IN ('actor', 'actress'))"
        ).fetchall()
    return counts


def load(dumps: Path, path: Path) -> tuple:
    logging.getLogger("relsql").setLevel(logging.ERROR)
    # There, scratch files are removed even if this process is stopped.
    tempfile.tempdir = str(path.parent)
    with relsql.connect(path, memory_limit=MEMORY_LIMIT) as db:
        rows = {count.type: count.loaded + count.rejected for count in db.load(dumps).counts}
    return rows["title"], rows["person"], rows["acted_in"]


def _opened(path: Path) -> relsql.Database:
    logging.getLogger("relsql").setLevel(logging.ERROR)
    # On the clock, imports would make growth look smaller than it is.
    for library in ("pandas", "pyarrow", "scipy.stats", "sqlglot"):
        import_module(library)
    return relsql.connect(path, read_only=True, memory_limit=MEMORY_LIMIT)


def study(name: str, path: Path) -> Step:
    with _opened(path) as db:
        return timed(lambda: len(STUDIES[name](db)), 1)


def few_titles(name: str, path: Path) -> Step:
    """The query on 1% of the titles. Its result is the seconds that its share and one scan come to."""
    query, scan = QUERIES[name]
    with _opened(path) as db:
        share = db.sql(f"SELECT count(*) FILTER ({FEW_TITLES}) / count(*) FROM objects_title").iloc[0, 0]
        few, one_scan = timed(lambda: query(db, FEW_TITLES)), timed(lambda: db.sql(scan))
        return Step(few.seconds, share * timed(lambda: query(db, None), 1).seconds + one_scan.seconds)


@dataclass
class _Size:
    name: str
    dumps: Path
    database: Path
    deadline: float
    steps: dict[str, Step] = field(default_factory=dict)

    def run(self, what: str, timeout: float, work: Callable[..., Any], *arguments: Any) -> Step:
        if (left := round(self.deadline - time.monotonic())) <= 0:
            raise StepFailed("not run: the section's time was used up")
        self.steps[what] = alone(work, *arguments, timeout=min(timeout, left))
        return self.steps[what]


def _loading(what: str, size: _Size) -> Figure:
    copy = size.database.with_name("plain.duckdb")
    try:
        ours = size.run(what, LOAD_TIME, load, size.dumps, size.database)
        base = size.run("plain", LOAD_TIME, plain, size.dumps, copy)
    finally:
        for path in (copy, copy.with_suffix(".duckdb.wal")):
            path.unlink(missing_ok=True)
    if ours.result != base.result:
        raise StepFailed(f"loaded {ours.result} titles, people and acting credits, not {base.result}")
    note = f"against {base.seconds:.1f} s and {base.peak:.1f} GB"
    return slower(f"{what} / CREATE TABLE AS, {size.name}", ours, base, at_most=3, note=note)


def _studying(name: str, what: str, size: _Size) -> Figure:
    step = size.run(what, STEP_TIME, study, name, size.database)
    return memory(f"{what}, {size.name}", step, at_most=8, note=f"{step.result:,} rows")


def _querying(name: str, what: str, size: _Size) -> Figure:
    step = size.run(what, STEP_TIME, few_titles, name, size.database)
    return slower(f"{what} / its share and one scan, {size.name}", step, Step(step.result), at_most=2)


def _at_both(
    what: str, measure: Callable[[str, _Size], Figure], tenth: _Size, full: _Size
) -> Iterator[Figure]:
    for size in (tenth, full):
        try:
            if measure is not _loading and "Load" not in size.steps:
                raise StepFailed("not run: the load failed")
            yield measure(what, size)
        except StepFailed as error:
            yield failed(f"{what}, {size.name}", error)
    if what in tenth.steps and what in full.steps:
        yield slower(f"{what}, growth from a tenth", full.steps[what], tenth.steps[what], at_most=15)


def _dumps(n_titles: int) -> Path:
    name = {FULL_SIZE: "full", FULL_SIZE // 10: "tenth"}.get(n_titles, str(n_titles))
    return write_dumps(Path(tempfile.gettempdir(), "imdb", name), n_titles)[0].parent


def figures() -> Iterator[Figure]:
    n_titles = int(os.environ.get("RELSQL_BENCH_TITLES", FULL_SIZE))
    dumps = {n: _dumps(n) for n in (n_titles // 10, n_titles)}
    deadline = time.monotonic() + SECTION_TIME
    with tempfile.TemporaryDirectory() as folder:
        tenth, full = (_Size(f"{n:,} titles", dumps[n], Path(folder, f"{n}.duckdb"), deadline) for n in dumps)
        yield from _at_both("Load", _loading, tenth, full)
        if "Load" in full.steps:
            yield memory(f"Load, {full.name}", full.steps["Load"], at_most=8)
        for name in QUERIES:
            yield from _at_both(f"{name} of 1% of the titles", partial(_querying, name), tenth, full)
        for name in STUDIES:
            yield from _at_both(name, partial(_studying, name), tenth, full)
