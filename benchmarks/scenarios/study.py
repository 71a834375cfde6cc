"""What the scenarios share: their data sets, noise attributes, and the rates that they report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import relsql
from relsql import synthetic
from relsql.arguments import listed

LABEL = "movie.receipts"
CREDITS = ("directed", "produced", "acted_in")

# Gives attribute number i for each object of a type, in order of key.
Draw = Callable[[int], np.ndarray]


@dataclass(frozen=True)
class Rate:
    """`value` should be at most `limit`.

    `naive` is the same figure for chi-square, and `strict` the rate at a level of 0.001.
    """

    what: str
    value: float
    naive: float
    trials: int
    limit: float
    strict: float = np.nan


@dataclass
class Study:
    """Without `data`, the folder of real data sets, synthetic movies stand in for the box-office ones."""

    trials: int
    rng: np.random.Generator
    data: Path | None

    def movies(self) -> relsql.Database:
        db = relsql.connect()
        if self.data:
            db.load(self.data / "boxoffice" / "movies.toml")
            return db
        tables = synthetic.movies(600)
        people = tables["people"].assign(gender=lambda t: t["gender"].where(t["awards"] > 1))
        derived = {"receipts": "opening_weekend > 2000000"}
        db.add_objects(
            "movie", tables["movies"], key="movie_id", derive=derived, outcomes=["opening_weekend"]
        )
        db.add_objects("person", people, key="person_id")
        link(db, "made", tables["movies"]["studio_id"], tables["movies"]["movie_id"], "studio", "movie")
        for name in CREDITS:
            link(db, name, tables[name]["person_id"], tables[name]["movie_id"], "person", "movie")
        return db

    def cora(self) -> relsql.Database:
        db, folder = relsql.connect(), Path(self.data or "", "cora")
        papers = pd.read_csv(folder / "cora.content.gz", sep="\t", usecols=[0, 1434], header=None)
        cites = pd.read_csv(folder / "cora.cites", sep="\t", names=["cited", "citing"])
        db.add_objects("paper", papers.set_axis(["id", "topic"], axis=1), key="id")
        link(db, "cites", cites["citing"], cites["cited"], "paper", "paper")
        return db

    def noise(self, n: int, kinds: str = "nbc") -> Draw:
        """In turn: a normal number with a mean of 3 (n), a fair coin (b), one of four categories (c)."""
        draws = {
            "n": lambda: self.rng.normal(3, 1, n),
            "b": lambda: self.rng.random(n) < 0.5,
            "c": lambda: self.rng.choice(list("abcd"), n),
        }
        return lambda i: draws[kinds[i % len(kinds)]]()

    def ranked(self, db: relsql.Database, label: str, draws: dict[str, Draw], **options) -> pd.DataFrame:
        """The rows of `rank` for `trials` drawn attributes of each of some types."""
        for owner, draw in draws.items():
            store(db, owner, {f"noise_{i}": draw(i) for i in range(self.trials)})
        names = [f"{owner}.noise_{i}" for owner in draws for i in range(self.trials)]
        return rank_only(db, label, names, rng=self.rng, **options)

    def everywhere(self, db: relsql.Database, kinds: str = "nbc") -> dict[str, Draw]:
        """Plain noise on every type."""
        return {name: self.noise(each.n_objects, kinds) for name, each in db.catalog.object_types.items()}


def rank_only(db: relsql.Database, label, names: list[str], exclude=None, **options) -> pd.DataFrame:
    """Rank these attributes, each given as `type.attribute`, and no others."""
    types = db.catalog.object_types.values()
    others = {f"{each.name}.{name}" for each in types for name in each.attributes} - set(names)
    return db.rank(label, exclude=[*others, "(count)", *listed(exclude)], **options)


def rate(what: str, rows: pd.DataFrame, limit: float) -> Rate:
    """The share of these families that are significant."""
    p_values = rows[["p_value", "p_naive"]]
    return Rate(what, *(p_values < 0.05).mean(), len(rows), limit, (rows["p_value"] < 0.001).mean())


def rates(what: str, rows: pd.DataFrame, limit: float) -> Iterator[Rate]:
    """For each path, the share of its families that are significant."""
    rows = rows[~rows["attribute"].str.startswith("missing(")]
    return (rate(f"{what}: {path}", found, limit) for path, found in rows.groupby("path"))


def column(db: relsql.Database, owner: str, sql: str = "__key") -> np.ndarray:
    """A value of each object of a type, in order of key. `db.sql` would first rebuild the wide views."""
    return db._store.frame(f"SELECT {sql} AS value FROM objects_{owner} ORDER BY __key")["value"].to_numpy()


def store(db: relsql.Database, owner: str, attributes: dict[str, np.ndarray]) -> None:
    """Set attributes, whose values are in order of key."""
    db.add_attributes(owner, pd.DataFrame({"id": column(db, owner), **attributes}), key="id", replace=True)


def link(db: relsql.Database, name: str, sources, targets, source: str, target: str) -> None:
    pairs = pd.DataFrame({"a": np.asarray(sources), "b": np.asarray(targets)})
    db.add_links(name, pairs, source={source: "a"}, target={target: "b"})


def incidence(db: relsql.Database, name: str) -> sparse.csr_array:
    """A link as a sparse matrix of targets by sources, both in order of key."""
    kind = db.catalog.link_type(name)
    rows, columns = (pd.Index(column(db, owner, "__id")) for owner in (kind.target_type, kind.source_type))
    pairs = db._store.frame(f"SELECT DISTINCT __target, __source FROM links_{name}")
    cells = rows.get_indexer(pairs["__target"]), columns.get_indexer(pairs["__source"])
    return sparse.csr_array((np.ones(len(pairs)), cells), shape=(len(rows), len(columns)))
