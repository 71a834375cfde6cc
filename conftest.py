"""What the tests and the examples in docstrings share."""

import os

import pandas as pd
import pytest

import relsql
from relsql import synthetic

# Test processes already fill the cores, and OpenMP's threads would spin while waiting for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--spark", metavar="MASTER", help="also run tests/spark, on this Spark master")


def pytest_ignore_collect(collection_path):
    """Import no module that has neither tests nor examples, since some need an extra."""
    if collection_path.suffix == ".py" and not collection_path.name.startswith("test_"):
        return b">>> " not in collection_path.read_bytes()
    return None


@pytest.fixture(scope="session")
def movies_file(tmp_path_factory):
    mapping = synthetic.write_movies(tmp_path_factory.mktemp("movies"))
    with relsql.connect(mapping.with_suffix(".duckdb")) as database:
        database.load(mapping)
    return mapping.with_suffix(".duckdb")


@pytest.fixture
def movies(movies_file):
    """The synthetic movies of the demo, read-only."""
    with relsql.connect(movies_file, read_only=True) as database:
        yield database


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace, monkeypatch):
    """A docstring's example has `db`, `pd` and `relsql`, and runs in a scratch folder."""
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(db=request.getfixturevalue("movies"), pd=pd, relsql=relsql)
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
        with pd.option_context("display.width", 110, "display.max_columns", None):
            yield
    else:
        yield
