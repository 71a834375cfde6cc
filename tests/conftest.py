import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import relsql
from relsql.cli import main

settings.register_profile(
    "relsql",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=15,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("relsql")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which may not be shipped with the project."""
    folder = os.environ.get("RELSQL_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set RELSQL_TEST_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture
def db():
    """An empty database in memory."""
    with relsql.connect() as database:
        yield database


@pytest.fixture(scope="session")
def boxoffice_file(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("boxoffice") / "movies.duckdb"
    with relsql.connect(path) as database:
        database.load(data / "boxoffice" / "movies.toml")
    return path


@pytest.fixture
def boxoffice(boxoffice_file):
    """The real box-office movies, read-only."""
    with relsql.connect(boxoffice_file, read_only=True) as database:
        yield database


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process."""
    # readline hands this to parallel test processes, whose tables would then be wrapped.
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        return Run(exit_info.value.code or 0, *capsys.readouterr())

    return run
