"""A share of the labelled objects, drawn in the database by whole hubs."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from relsql.analysis.fetching import XS, on_objects
from relsql.arguments import Rng
from relsql.errors import DataError, UsageError
from relsql.stats.mixed.covariates import FEW_HUBS
from relsql.store import measures
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.tasks.task import Task

_HEX_DIGITS = 12

logger = logging.getLogger("relsql")


@dataclass(frozen=True)
class Sample:
    """`share` of the hubs of the main hub path, with their objects. With no share, everything."""

    share: float | None = None
    rng: Rng = 0

    def __post_init__(self) -> None:
        if self.share is not None and not 0 < self.share <= 1:
            raise UsageError(f"sample is a share, above 0 and at most 1, not {self.share}.")

    @contextmanager
    def of(self, store: Store, task: Task, hubs: Sequence[HubPath]) -> Iterator[Task]:
        """The rows of the objects that are drawn."""
        if self.share is None or self.share == 1:
            yield task
            return
        main = _main_path(store, task, hubs, self.share)
        salt = int(np.random.default_rng(self.rng).integers(2**62))
        # Text is compared, since engines agree on md5's digits but not on how to read them as a number.
        limit = f"{int(self.share * 16**_HEX_DIGITS):0{_HEX_DIGITS}x}"
        drawn = f"substr(md5(unit || ':{salt}'), 1, {_HEX_DIGITS}) < '{limit}'"
        with store.temporary(f"SELECT id, {drawn} AS drawn FROM ({_units(task, main)}) AS units") as name:
            [(n, kept)] = store.rows(f"SELECT count(*), count(CASE WHEN drawn THEN 1 END) FROM {name}")
            how = f"by whole hubs of {main.name}" if main else "one by one, as no path has enough shared hubs"
            told = f"{kept:,} of the {n:,} labelled objects, drawn {how}"
            if n and not kept:
                raise DataError(f"The sample has {told}. Take a larger share.")
            logger.warning("The results are for a sample: %s.", told)
            yield task.only(f"id IN (SELECT id FROM {name} WHERE drawn)")


def _main_path(store: Store, task: Task, hubs: Sequence[HubPath], share: float) -> HubPath | None:
    """The path with the highest linkage, of those with hubs enough that the sample should get several."""
    for hub in hubs:
        hub.path.check_size(store, task.objects)
    selects = [
        f"SELECT {i} AS part, n_y, linkage FROM ({measures.linkage(hub.ends(XS), XS)}) AS measured"
        for i, hub in enumerate(hubs)
    ]
    rows = store.rows(on_objects(task, selects)) if hubs else []
    ranked = sorted(
        (-round(linkage, 9), i) for i, n_y, linkage in rows if linkage and n_y * share >= FEW_HUBS
    )
    return hubs[ranked[0][1]] if ranked else None


def _units(task: Task, hub: HubPath | None) -> str:
    """SQL for each object's `id`, and the text that decides for it: its largest hub's key, or else its own.

    Every object thus has the same chance. To keep those with any drawn hub would favour the well linked.
    """
    own = "'object:' || xs.key"
    if hub is None:
        return f"SELECT id, {own} AS unit FROM ({task.objects}) AS xs"
    key = "CAST(y_id AS VARCHAR)" if hub.attribute else "hubs.__key"
    keys = "" if hub.attribute else f"JOIN {hub.path.end.table} AS hubs ON hubs.__id = y_id"
    return f"""
        WITH xs AS MATERIALIZED ({task.objects}),
        ends AS MATERIALIZED ({hub.ends("SELECT id FROM xs")}),
        sizes AS (SELECT y_id, count(*) AS size FROM ends GROUP BY y_id),
        named AS (SELECT y_id, size, {key} AS hub_key FROM sizes {keys}),
        placed AS (
            SELECT x_id, hub_key, row_number() OVER (PARTITION BY x_id ORDER BY size DESC, hub_key) AS place
            FROM ends JOIN named USING (y_id)
        )
        SELECT xs.id, coalesce('hub:' || hub_key, {own}) AS unit
        FROM xs LEFT JOIN (SELECT x_id, hub_key FROM placed WHERE place = 1) AS largest ON x_id = xs.id"""
