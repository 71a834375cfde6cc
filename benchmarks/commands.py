"""Each command on the demo's movies, against the time that importing its libraries takes."""

import shlex
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.timing import print_ratio, timed
from relsql import synthetic

LIGHT = "duckdb, typer"
HEAVY = f"{LIGHT}, sqlglot, pandas, pyarrow, scipy.sparse, scipy.special"
STUDY = "movies.duckdb --label movie.receipts"
COMMANDS = {
    "--help": "duckdb",
    "load movies.duckdb movies.toml --replace": f"{LIGHT}, sqlglot, pyarrow",
    "info movies.duckdb": LIGHT,
    "sql movies.duckdb 'SELECT * FROM linkage'": LIGHT,
    f"diagnose {STUDY}": HEAVY,
    f"bias {STUDY}": HEAVY,
    f"rank {STUDY}": f"{HEAVY}, lark",
    "features movies.duckdb movie -o features.parquet": f"{LIGHT}, sqlglot, lark, pyarrow",
}


def main() -> None:
    with TemporaryDirectory() as folder:
        synthetic.write_movies(folder)

        def seconds(*arguments: str) -> float:
            run = partial(
                subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
            )
            return timed(run)[0]

        for command, libraries in COMMANDS.items():
            ours, imports = (
                seconds("-m", "relsql", *shlex.split(command)),
                seconds("-c", f"import {libraries}"),
            )
            print_ratio(f"relsql {command.split()[0]} / its imports", ours, imports, at_most=3)


if __name__ == "__main__":
    main()
