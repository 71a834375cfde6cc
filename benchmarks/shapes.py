"""Synthetic databases of awkward shapes. In each, `item.label` is a boolean label and `link` the main path.

with shapes.database("overlapping hubs", 20_000) as db: ...
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import relsql
from benchmarks.movies import skewed

Ends = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Shape:
    """Tables keyed by `id`, and link tables from a `source` of type `source_type` to a `target` item."""

    objects: dict[str, pd.DataFrame]
    links: dict[str, pd.DataFrame]

    @property
    def source_type(self) -> str:
        return "hub" if "hub" in self.objects else "item"


def _objects(n: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {"id": np.arange(n), "size": rng.normal(100, 15, n).round(1), "kind": rng.choice(list("abcde"), n)}
    )


def _shape(n: int, hubs: int | None, links: list[Ends], rng: np.random.Generator) -> Shape:
    """With no `hubs`, the links join items. The label follows the sources of the first link type."""
    source, target = links[0]
    pull = np.bincount(target, rng.normal(size=hubs or n)[source], n) / np.bincount(target, None, n).clip(1)
    items = _objects(n, rng).assign(label=pull + rng.normal(size=n) > 0)
    tables = [pd.DataFrame({"source": a, "target": b}).drop_duplicates(ignore_index=True) for a, b in links]
    return Shape(
        {"item": items} | ({"hub": _objects(hubs, rng)} if hubs else {}),
        {f"link{i or ''}": table for i, table in enumerate(tables)},
    )


def giant_hub(n: int, rng: np.random.Generator) -> Shape:
    """One hub holds nine items in ten, and each item is also in one hub of about five."""
    inside = np.flatnonzero(rng.random(n) < 0.9)
    source = np.r_[np.zeros_like(inside), rng.integers(1, n // 5, n)]
    return _shape(n, n // 5, [(source, np.r_[inside, np.arange(n)])], rng)


def overlapping_hubs(n: int, rng: np.random.Generator) -> Shape:
    """Each item is in about four of 200 hubs of skewed sizes, as with tags, so nearly all sets differ."""
    return _shape(n, 200, [(skewed(200, 4 * n, 0.5, rng), rng.integers(n, size=4 * n))], rng)


def power_law(n: int, rng: np.random.Generator) -> Shape:
    """Five links an item among the items, with a power law in the degrees at both ends."""
    source, target = skewed(n, 5 * n, 0.7, rng), rng.permutation(n)[skewed(n, 5 * n, 0.5, rng)]
    return _shape(n, None, [(source[source != target], target[source != target])], rng)


def many_link_types(n: int, rng: np.random.Generator) -> Shape:
    """30 link types, each with a link for every other item."""
    ends = [(skewed(n // 10, n // 2, 0.4, rng), rng.integers(n, size=n // 2)) for _ in range(30)]
    return _shape(n, n // 10, ends, rng)


def many_attributes(n: int, rng: np.random.Generator) -> Shape:
    """Like Cora: two links an item among the items, which have 1,500 flags that are seldom set."""
    source, target = rng.integers(n, size=2 * n), skewed(n, 2 * n, 0.5, rng)
    shape = _shape(n, None, [(source[source != target], target[source != target])], rng)
    words = pd.DataFrame(rng.integers(80, size=(n, 1500), dtype=np.uint8) == 0).add_prefix("word")
    return Shape({"item": shape.objects["item"].join(words)}, shape.links)


def long_keys(n: int, rng: np.random.Generator) -> Shape:
    """Three hubs an item, with keys of 200 characters that differ only at their ends."""
    shape = _shape(n, n // 2, [(skewed(n // 2, 3 * n, 0.4, rng), rng.integers(n, size=3 * n))], rng)
    prefix = "urn:example:" + "a/long/path/" * 15
    for table in [*shape.objects.values(), *shape.links.values()]:
        for column in table.columns.intersection(["id", "source", "target"]):
            table[column] = prefix + table[column].astype(str).str.zfill(8)
    return shape


SHAPES: dict[str, Callable[[int, np.random.Generator], Shape]] = {
    "giant hub": giant_hub,
    "overlapping hubs": overlapping_hubs,
    "power law": power_law,
    "30 link types": many_link_types,
    "1,500 attributes": many_attributes,
    "long keys": long_keys,
}


def tables(name: str, n: int) -> Shape:
    return SHAPES[name](n, np.random.default_rng(0))


def database(name: str, n: int, path: Path | None = None) -> relsql.Database:
    """The shape with `n` items, in memory or in a new file."""
    shape, db = tables(name, n), relsql.connect(path)
    for kind, table in shape.objects.items():
        db.add_objects(kind, table, key="id")
    for kind, table in shape.links.items():
        db.add_links(kind, table, source={shape.source_type: "source"}, target={"item": "target"})
    return db


def write(name: str, n: int, folder: Path) -> Path:
    """Write the shape as Parquet files, and return the mapping that loads them."""
    shape, entries = tables(name, n), []
    for kind, table in (shape.objects | shape.links).items():
        table.to_parquet(folder / f"{kind}.parquet")
        ends = f'source = {{ {shape.source_type} = "source" }}\ntarget = {{ item = "target" }}'
        section, rest = ("objects", 'key = "id"') if kind in shape.objects else ("links", ends)
        entries.append(f'[{section}.{kind}]\nfile = "{kind}.parquet"\n{rest}\n')
    (mapping := folder / "shape.toml").write_text("\n".join(entries))
    return mapping
