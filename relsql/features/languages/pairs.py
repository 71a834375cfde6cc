"""Examples about two objects, labelled by the links between them."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from relsql.arguments import listed
from relsql.errors import DataError, UsageError
from relsql.features.languages.examples import Examples, key_array, seen_from
from relsql.features.languages.options import ExtractionOptions
from relsql.sql.text import literal, quote, union_all
from relsql.store.catalog import Catalog, LinkType, ObjectType, default_kind
from relsql.store.connection import Store
from relsql.store.paths import follow
from relsql.tasks.clock import NEVER, Clock, latest
from relsql.tasks.labels import where_sql
from relsql.tasks.listed import Listed
from relsql.tasks.task import RowTime, Task
from relsql.tasks.visibility import NO_OBJECT, Visibility

ALL_PAIRS = "*"


def pair_examples(store: Store, stack: ExitStack, options: ExtractionOptions) -> tuple[Examples, Visibility]:
    """Pairs that are listed, that some links join, or all. The target is `label`, or else those links."""
    catalog, where = Catalog.read(store), options.question.where
    first, pairs = catalog.object_type(options.type or ""), options.pairs
    if not (isinstance(pairs, str) or len(getattr(pairs, "shape", ())) == 2):
        pairs = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    by_name = isinstance(pairs, str | list) and len(pairs) and all(isinstance(each, str) for each in pairs)
    named = [catalog.link_type(name) for name in listed(pairs) if name != ALL_PAIRS] if by_name else []
    targets = [catalog.link_type(name) for name in listed(options.links)] or named
    second = _second_type(catalog, first, [*named, *targets])
    ends = [_ends(store, owner, where if owner == first else None) for owner in (first, second)]
    if not by_name:
        chosen, order = _listed(store, stack, pairs, first, second), "chosen.position"
    else:
        chosen, order = _linked(catalog, first, named) if named else _all(store, ends, options), "x.id, y.id"
    own_time = "time" in store.columns(chosen)
    if not own_time and (timed := [link.name for link in targets if link.time]):
        raise UsageError(
            f"{timed[0]} has a time, so each pair needs one, or it would see the future. "
            "Give `pairs` as rows of (key, key, time), or name only timed links."
        )
    times = ["chosen.time"] if own_time else [f"{s}.time" for s, t in [("x", first), ("y", second)] if t.time]
    time = f", {latest(times)} AS cutoff" if times else ""
    label, joins = _label(catalog, first, targets)
    table = stack.enter_context(
        store.temporary(
            f"SELECT row_number() OVER (ORDER BY {order}) - 1 AS position, x.id, x.key, y.id AS other, "
            f"y.key AS other_key{time}{label} FROM ({chosen}) AS chosen "
            f"JOIN ({ends[0]}) AS x ON x.id = chosen.x_id JOIN ({ends[1]}) AS y ON y.id = chosen.y_id{joins}"
        )
    )
    if len(targets) > 1:
        _check_one_label(store, table)
    task = Task(type=first, sql=f"SELECT * FROM {table}", repeats=True)
    if times:
        clock = Clock("the pairs' time", store.columns(f"FROM {table}")["cutoff"])
        sql = f"SELECT *, coalesce({clock.ticks('cutoff')}, {NEVER}) AS now FROM {table}"
        # The later of two objects' times is written from them, so the pair sees both.
        reads = (first.time,) if first.time and not own_time else ()
        task = replace(task, sql=sql, time=RowTime("cutoff", clock, reads=reads))
    rules = Visibility.of(store, task)
    rows, second = seen_from(rules), rules.catalog.object_types[second.name]
    if own_time and second.time:
        later = f"{Clock.of(second, second.time).ticks(f'y.{quote(second.time)}')} > pairs.now"
        other = f"CASE WHEN y.__id IS NULL OR {later} THEN {NO_OBJECT} ELSE y.__id END"
        rows = (
            f"SELECT pairs.* REPLACE ({other} AS other) FROM ({rows}) AS pairs "
            f"LEFT JOIN {second.table} AS y ON y.__id = pairs.other"
        )
    examples = Examples(
        rules.root,
        f"SELECT position AS e, * FROM ({rows}) AS pairs",
        store.value(f"SELECT count(*) FROM {table}"),
        ("key", "other_key", "label") if targets else ("key", "other_key"),
        timed=bool(times),
        targets=frozenset(link.name for link in [*targets, *map(catalog.link_type, listed(options.hide))]),
        label_links=frozenset(link.name for link in targets),
        other_type=second,
        depth=int(own_time),
    )
    return examples, rules


def _second_type(catalog: Catalog, first: ObjectType, links: Sequence[LinkType]) -> ObjectType:
    ends = {link.target_type if link.source_type == first.name else link.source_type for link in links}
    for link in links:
        if first.name not in (link.source_type, link.target_type) or len(ends) > 1:
            joined = ", ".join(f"{each.name} ({each.source_type} to {each.target_type})" for each in links)
            raise UsageError(f"The links of pairs must all join {first.name} to one type, unlike {joined}.")
    return catalog.object_types[ends.pop()] if ends else first


def _ends(store: Store, owner: ObjectType, where: str | None) -> str:
    time = f", {quote(owner.time)} AS time" if owner.time else ""
    return f"SELECT __id AS id, __key AS key{time} FROM {owner.table} WHERE {where_sql(store, owner, where)}"


def _links(catalog: Catalog, first: ObjectType, link: LinkType, *columns: str) -> str:
    hop = follow(catalog, first, link.name, "out" if link.source_type == first.name else "in")
    return hop.edges(*columns, loops=True)


def _linked(catalog: Catalog, first: ObjectType, links: Sequence[LinkType]) -> str:
    """A pair of timed links dates from the first of them."""
    timed = all(link.time for link in links)
    rows = union_all(
        _links(catalog, first, k, f"{quote(k.time or '') if timed else 0} AS time") for k in links
    )
    return f"SELECT x_id, y_id{', min(time) AS time' if timed else ''} FROM ({rows}) AS links GROUP BY 1, 2"


def _all(store: Store, ends: Sequence[str], options: ExtractionOptions) -> str:
    firsts, seconds = (store.value(f"SELECT count(*) FROM ({end})") for end in ends)
    if firsts * seconds > options.max_size / 10:
        raise UsageError(
            f"There are {firsts * seconds:.1e} pairs, and relsql takes at most {options.max_size / 10:.0e} "
            "(a tenth of max_size). List the pairs, or narrow them with `where`."
        )
    return f"SELECT x.id AS x_id, y.id AS y_id FROM ({ends[0]}) AS x JOIN ({ends[1]}) AS y ON x.id <> y.id"


def _listed(store: Store, stack: ExitStack, pairs: Any, first: ObjectType, second: ObjectType) -> str:
    if isinstance(pairs, list) and not all(isinstance(each, tuple | list | np.ndarray) for each in pairs):
        pairs = [()]
    rows = pairs.to_pandas() if isinstance(pairs, pa.Table) else pairs
    frame = pd.DataFrame(rows if len(rows) else {"x": [], "y": []})
    if frame.shape[1] not in (2, 3):
        raise UsageError("`pairs` is '*', names of links, or rows of (key, key) or (key, key, time).")
    time = {"cutoff": pa.array(frame.iloc[:, 2])} if frame.shape[1] == 3 else {}
    xs, ys = (
        Listed.of(store, stack, owner, pa.table({"key": key_array(frame.iloc[:, i]), **more}), inline=False)
        for i, (owner, more) in enumerate([(first, time), (second, {})])
    )
    if time and default_kind(xs.types["__cutoff"]) not in ("time", "numeric"):
        raise UsageError("A third column of `pairs` is each pair's time: dates or numbers.")
    cutoff = ", __cutoff AS time" if time else ""
    return (
        f"SELECT __position AS position, x.__id AS x_id, y.__id AS y_id{cutoff} "
        f"FROM {xs.relation} AS xs JOIN {ys.relation} AS ys USING (__position) "
        f"JOIN {first.table} AS x ON x.__key = xs.__key JOIN {second.table} AS y ON y.__key = ys.__key"
    )


def _label(catalog: Catalog, first: ObjectType, targets: Sequence[LinkType]) -> tuple[str, str]:
    """The label's column and its join: whether the one target joins the pair, or which of several does."""
    if not targets:
        return "", ""
    rows = union_all(_links(catalog, first, link, f"{literal(link.name)} AS name") for link in targets)
    join = (
        f" LEFT JOIN (SELECT x_id, y_id, min(name) AS name, max(name) AS last FROM ({rows}) GROUP BY 1, 2) "
        "AS target ON target.x_id = chosen.x_id AND target.y_id = chosen.y_id"
    )
    if len(targets) == 1:
        return ", target.name IS NOT NULL AS label", join
    return ", coalesce(target.name, '') AS label, target.last AS last_label", join


def _check_one_label(store: Store, table: str) -> None:
    for x, y, one, another in store.rows(
        f"SELECT key, other_key, label, last_label FROM {table} WHERE label <> last_label "
        "ORDER BY position LIMIT 1"
    ):
        raise DataError(
            f"The pair ({x}, {y}) is joined by both {one} and {another}, so it has no one label. "
            "Learn each link by itself: name it as `label`."
        )
