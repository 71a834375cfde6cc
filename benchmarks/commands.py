"""Each command against the time that importing its libraries takes.

It runs on the box-office movies if RELSQL_TEST_DATA names their folder, and otherwise on the demo's.
"""

import os
import shlex
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figures import Figure, Step, StepFailed, failed, python, slower
from relsql import synthetic

LIGHT = "duckdb, typer"
LOADING = f"{LIGHT}, sqlglot, pyarrow"
CREATING = f"{LOADING}, alembic.command, duckdb_sqlalchemy"
STATISTICS = f"{LOADING}, pandas, scipy.sparse, scipy.special"
SEARCH = f"{STATISTICS}, lark"
STUDY = "movies.duckdb --label movie.receipts"
# {run} is 0, 1 and then 2.
COMMANDS = {
    "--help": "duckdb",
    "map {data}": LOADING,
    "load {run}.duckdb {mapping}": CREATING,
    "info movies.duckdb": LIGHT,
    "sql movies.duckdb 'SELECT * FROM linkage'": LIGHT,
    f"diagnose {STUDY}": STATISTICS,
    f"bias {STUDY}": STATISTICS,
    f"effective-size {STUDY}": STATISTICS,
    f"permute {STUDY}": STATISTICS,
    f"rank {STUDY}": SEARCH,
    f"bootstrap {STUDY}": SEARCH,
    f"compare {STUDY}": SEARCH,
    "features movies.duckdb movie -o features.parquet": f"{LOADING}, lark",
    "extract movies.duckdb movie '(AND (made key) (acted_in key))' -o features.svm": SEARCH,
    "export movies.duckdb export{run}": LOADING,
    "upgrade movies.duckdb": LOADING,
    "drop copy{run}.duckdb produced": LOADING,
    "demo demo{run}": f"{SEARCH}, {CREATING}, jinja2, matplotlib.figure",
}


def figures() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        real = Path(os.environ.get("RELSQL_TEST_DATA", folder), "boxoffice", "movies.toml").resolve()
        mapping = real if real.exists() else synthetic.write_movies(Path(folder, "data"))
        python("-m", "relsql", "load", "movies.duckdb", mapping, cwd=folder)
        for run in range(3):
            shutil.copy(Path(folder, "movies.duckdb"), Path(folder, f"copy{run}.duckdb"))
        imports = cache(lambda libraries: python("-c", f"import {libraries}", repeats=3))

        def best_of_three(command: str) -> Step:
            steps: list[Step] = []
            while len(steps) < 3 and sum(step.seconds for step in steps) < 4:
                names = {"run": len(steps), "mapping": mapping, "data": mapping.parent}
                arguments = [each.format(**names) for each in shlex.split(command)]
                steps.append(python("-m", "relsql", *arguments, cwd=folder))
            return min(steps, key=lambda step: step.seconds)

        for command, libraries in COMMANDS.items():
            what = f"`relsql {command.split()[0]}` / its imports"
            try:
                note = "" if real.exists() else "on the demo's movies"
                yield slower(what, best_of_three(command), imports(libraries), at_most=3, note=note)
            except StepFailed as error:
                yield failed(what, error)
