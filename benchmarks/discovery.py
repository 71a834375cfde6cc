"""Key discovery: the foreign keys that it finds in well-known databases, and what it costs.

The real databases are read from the folder that RELSQL_TEST_DATA names. TPC-H needs `tpchgen-cli`.
"""

import json
import logging
import os
import shutil
import sqlite3
import subprocess
import tomllib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import relsql
from benchmarks.figures import Figure, Step, failed, slower, timed
from benchmarks.random_schemas import random_schema
from relsql.load.discover.inference import infer
from relsql.load.source_tables import SourceTable
from relsql.load.staging import staging
from relsql.store.catalog import Catalog
from relsql.store.duckdb_store import DuckDBStore

# A table, its column (or columns, joined with +), and the table that they refer to.
Link = tuple[str, str, str]

# Each line has a target, and then the columns that refer to it. A ? marks those of which fewer than half the
# rows join in this extract.
TRUE_KEYS = {
    "Ergast F1": """
        circuits races.circuitId
        seasons races.year
        status results.statusId sprint_results.statusId
        races constructor_results.raceId constructor_standings.raceId driver_standings.raceId pit_stops.raceId
        races qualifying.raceId results.raceId sprint_results.raceId
        drivers driver_standings.driverId pit_stops.driverId qualifying.driverId results.driverId
        drivers sprint_results.driverId
        constructors constructor_results.constructorId constructor_standings.constructorId
        constructors qualifying.constructorId results.constructorId sprint_results.constructorId""",
    "Northwind": """
        employees employee_territories.employeeID employees.reportsTo orders.employeeID
        territories employee_territories.territoryID
        orders order_details.orderID
        products order_details.productID
        customers orders.customerID
        shippers orders.shipVia
        suppliers products.supplierID
        categories products.categoryID
        regions territories.regionID""",
    "Chinook as CSV": """
        Artist Album.ArtistId
        Employee Customer.SupportRepId Employee.ReportsTo
        Customer Invoice.CustomerId
        Invoice InvoiceLine.InvoiceId
        Track InvoiceLine.TrackId PlaylistTrack.TrackId
        Playlist PlaylistTrack.PlaylistId
        Album Track.AlbumId
        Genre Track.GenreId
        MediaType Track.MediaTypeId""",
    "PKDD'99": """
        district account.district_id client.district_id
        account disp.account_id loan.account_id order.account_id trans.account_id
        client disp.client_id
        disp card.disp_id""",
    "Join Order Benchmark, an extract": """
        title aka_title.movie_id cast_info.movie_id complete_cast.movie_id movie_companies.movie_id
        title movie_info_idx.movie_id movie_keyword.movie_id movie_link.movie_id
        title movie_info.movie_id? movie_link.linked_movie_id? title.episode_of_id?
        aka_title aka_title.episode_of_id?
        name aka_name.person_id cast_info.person_id person_info.person_id?
        char_name cast_info.person_role_id?
        role_type cast_info.role_id
        kind_type aka_title.kind_id title.kind_id
        comp_cast_type complete_cast.subject_id complete_cast.status_id
        company_name movie_companies.company_id?
        company_type movie_companies.company_type_id
        info_type movie_info.info_type_id movie_info_idx.info_type_id person_info.info_type_id
        keyword movie_keyword.keyword_id
        link_type movie_link.link_type_id""",
    "TPC-H": """
        region nation.n_regionkey
        nation customer.c_nationkey supplier.s_nationkey
        customer orders.o_custkey
        orders lineitem.l_orderkey
        part lineitem.l_partkey partsupp.ps_partkey
        supplier lineitem.l_suppkey partsupp.ps_suppkey
        partsupp lineitem.l_partkey+l_suppkey""",
}


def true_keys(name: str) -> tuple[set[Link], set[Link]]:
    """All of a database's foreign keys, and those whose values mostly join."""
    lines = (line.split() for line in TRUE_KEYS[name].strip().splitlines())
    marked = [(*each.split("."), target) for target, *columns in lines for each in columns]
    every = {(table, column.rstrip("?"), target) for table, column, target in marked}
    return every, every.intersection(marked)


def found_keys(mapping: str) -> set[Link]:
    """The foreign keys in a printed mapping of one file a table. A junction table has two."""
    document, found = tomllib.loads(mapping), set()
    for entry in document.get("links", {}).values():
        table = Path(entry["file"]).name.partition(".")[0]
        for end in ("target",) if table in document["objects"] else ("source", "target"):
            [(target, columns)] = entry[end].items()
            found.add((table, columns if isinstance(columns, str) else "+".join(columns), target))
    return found


def real_folders(data: Path, scratch: Path) -> dict[str, tuple[Path, dict]]:
    """Each real database as plain tables with headers, and the options that say how they are written."""
    chinook, pkdd, job = (scratch / name for name in ("chinook", "pkdd", "job"))
    shutil.copytree(data / "pkdd99", pkdd, ignore=shutil.ignore_patterns("*.toml"))
    chinook.mkdir()
    job.mkdir()
    address = (data / "chinook" / "Chinook_Sqlite.sqlite").resolve().as_uri()
    with closing(sqlite3.connect(f"{address}?mode=ro", uri=True)) as source:
        for (name,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            pd.read_sql(f"SELECT * FROM {name}", source).to_csv(chinook / f"{name}.csv", index=False)
    for name, columns in json.loads((data / "job" / "columns.json").read_text()).items():
        header = ",".join(column["name"] for column in columns)
        (job / name).write_bytes(f"{header}\n".encode() + (data / "job" / name).read_bytes())
    return {
        "Ergast F1": (data / "f1" / "ergast", {}),
        "Northwind": (data / "northwind", {}),
        "Chinook as CSV": (chinook, {}),
        "PKDD'99": (pkdd, {}),
        # Left to itself, relsql would know this dump by its files' names, and search for nothing.
        "Join Order Benchmark, an extract": (job, {"format": "tables", "escape": "\\"}),
    }


def tpch(folder: Path, scale: float) -> Path:
    subprocess.run(["tpchgen-cli", "csv", "-s", str(scale), "--output-dir", folder], check=True)
    return folder


def accuracy(folders: dict[str, tuple[Path, dict]]) -> Iterator[Figure]:
    totals = np.zeros(5, int)
    for name, (folder, options) in folders.items():
        with relsql.connect() as db:
            db.load(folder, **options)
            found = found_keys(db.map(folder, **options))
        every, joining = true_keys(name)
        counts = [len(found & joining), len(joining), len(found & every), len(every), len(found - every)]
        totals += counts
        yield _found(name, *counts)
    yield _found("All of these", *totals, at_least=95)
    yield Figure("Invented links in all of these", float(totals[-1]), "", at_most=0)


def _found(name: str, *counts: int, at_least: float | None = None) -> Figure:
    found, joining, found_of_all, every, invented = counts
    dangling = f"; {found_of_all} of {every} with those that mostly dangle" if every > joining else ""
    note = f"{found} of {joining}{dangling}; {invented} invented"
    return Figure(f"Foreign keys found: {name}", 100 * found / joining, "%", at_least, note=note)


def search_seconds(folder: Path) -> float:
    """How long the search takes, once the tables have been read."""
    with closing(DuckDBStore()) as store, staging(store) as tables:
        paths = sorted(folder.glob("*.csv"))
        found = [SourceTable(path.stem, {"file": str(path)}, read=tables.get) for path in paths]
        assert all(table.staged.n_rows for table in found)
        return timed(lambda: infer(tables, found, Catalog({}, {})), 1).seconds


def cost(folder: Path) -> Figure:
    def load() -> None:
        with relsql.connect() as db:
            db.load(folder)

    search, whole = search_seconds(folder), timed(load, 1).seconds
    what = "The search for keys, over the rest of loading TPC-H at scale 1"
    return Figure(what, search / (whole - search), at_most=0.5, seconds=search)


def growth(scratch: Path) -> Figure:
    steps = []
    for n_tables in (50, 10):
        (folder := scratch / f"tables_{n_tables}").mkdir()
        tables, _ = random_schema(np.random.default_rng(0), n_tables, rows=(30_000, 50_000), renamed=0.2)
        for name, frame in tables.items():
            frame.to_csv(folder / f"{name}.csv", index=False)
        steps.append(Step(min(search_seconds(folder) for _ in range(2)), None))
    return slower("The search for keys in 50 synthetic tables, over that in 10", *steps, at_most=5)


def figures() -> Iterator[Figure]:
    logging.getLogger("relsql").setLevel(logging.ERROR)
    with TemporaryDirectory() as name:
        scratch, data = Path(name), os.environ.get("RELSQL_TEST_DATA")
        if not (data and shutil.which("tpchgen-cli")):
            yield failed("Foreign keys found", OSError("it needs RELSQL_TEST_DATA, and tpchgen-cli"))
        else:
            small = {"TPC-H": (tpch(scratch / "small", 0.05), {})}
            yield from accuracy(real_folders(Path(data), scratch) | small)
            yield cost(tpch(scratch / "large", 1))
        yield growth(scratch)
