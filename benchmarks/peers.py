"""Run featuretools and fastdfs, which need an older pandas, in a virtual environment of their own."""

import json
import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import pandas as pd

REQUIREMENTS = ["featuretools==1.31.0", "fastdfs==1.2", "pandas<3", "pyarrow", "setuptools<81"]


@dataclass(frozen=True)
class Schema:
    """Tables whose first column is their key, and `(child, column, parent, link)` for each foreign key.

    `link` is the relsql link type that the foreign key stands for.
    """

    target: str
    tables: dict[str, pd.DataFrame]
    foreign_keys: list[tuple[str, str, str, str]]


def movie_schema(frames: dict[str, pd.DataFrame]) -> Schema:
    """`movies.tables`, in the form that suits the peers best.

    They have no many-to-many links, so the credits come joined to each of their ends, free of charge.
    """
    cast, movies = frames["acted_in"], frames["movies"].drop(columns="hit")
    actors = cast.merge(frames["people"]).drop(columns="person_id")
    roles = cast.merge(movies.drop(columns="released")).drop(columns="movie_id")
    return Schema(
        "movie",
        {
            "movie": movies.merge(frames["made"]).merge(frames["directed"]),
            "studio": frames["studios"],
            "person": frames["people"],
            "actor": actors.reset_index(names="actor_id"),
            "role": roles.reset_index(names="role_id"),
        },
        [
            ("movie", "studio_id", "studio", "made"),
            ("movie", "person_id", "person", "directed"),
            ("actor", "movie_id", "movie", "acted_in"),
            ("role", "person_id", "person", "acted_in"),
        ],
    )


def run(
    peer: str, schema: Schema, depth: int, primitives: list[str] | None = None
) -> tuple[float, pd.DataFrame]:
    """The seconds that "featuretools" or "fastdfs" takes to compute its features, and those features.

    With no `primitives`, featuretools takes its default set. The clock runs only once the tables are loaded.
    Columns have relsql's names and the index is the key as text. Features that flatten two links into one
    aggregate, and so weigh an object by the walks to it, have no such name and are not computed.
    """
    job = {"peer": peer, "target": schema.target, "depth": depth, "primitives": primitives}
    job |= {"tables": list(schema.tables), "foreign_keys": schema.foreign_keys}
    with TemporaryDirectory() as folder:
        for name, table in schema.tables.items():
            table.to_parquet(Path(folder, f"{name}.parquet"), index=False)
        command = [
            sys.executable if find_spec(peer) else python(),
            Path(__file__).with_name("peers_worker.py"),
            json.dumps(job),
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{peer} failed:\n{done.stderr[-3000:]}")
        features = pd.read_parquet(Path(folder, "result.parquet"))
    return float(done.stdout.split()[-1]), features.set_axis(features.index.astype(str))


def environment() -> Path:
    return Path(os.environ.get("RELSQL_PEERS", Path(gettempdir(), "relsql-peers")))


def installed() -> bool:
    return any(environment().glob("lib/*/site-packages/fastdfs"))


def python() -> Path:
    """The peers' interpreter. The first call installs them."""
    interpreter = environment() / "bin" / "python"
    if not installed():
        print(f"Installing {', '.join(REQUIREMENTS[:2])} in {environment()}", file=sys.stderr)
        venv.create(environment(), with_pip=True)
        subprocess.run([interpreter, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
    return interpreter
