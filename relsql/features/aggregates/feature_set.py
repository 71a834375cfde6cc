"""Features that were chosen once, and can be computed again on any database with the same types."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pyarrow as pa

from relsql.errors import UsageError
from relsql.features.aggregates.enumeration.profile import COMMON_LEVELS
from relsql.features.aggregates.registered import as_saved, registered
from relsql.features.aggregates.request import FeaturePlan, FeatureRequest
from relsql.features.aggregates.traversal import picked
from relsql.features.aggregates.tree import Constant
from relsql.store.connection import Store
from relsql.tasks.task import Task


@dataclass(frozen=True, kw_only=True)
class FeatureSet:
    """The `names` of features of one `type`, and the commonest `levels` of those that are categories.

    The other fields are the options of `Database.features` that their values depend on, and the SQL of the
    aggregates that were `registered`.
    """

    type: str
    names: tuple[str, ...]
    levels: Mapping[str, tuple[Constant, ...]] = field(default_factory=dict)
    allow: tuple[str, ...] = ()
    neighbor_labels: bool | str = False
    folds: int = 5
    seed: int = 0
    registered: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, request: FeatureRequest, plan: FeaturePlan, max_categories: int = COMMON_LEVELS
    ) -> "FeatureSet":
        """What a request came to. Its `rng` must be a seed, so that the folds can be drawn again."""
        if not isinstance(request.rng, int):
            raise UsageError(
                f"Features that are kept need a whole number as their seed, not {request.rng!r}."
            )
        categories = (
            each for each in plan.features if each.categorical and each.sort not in ("boolean", "date")
        )
        levels = {
            str(each): tuple(plan.builder.levels(source, max_categories))
            for each in categories
            if (source := picked(each))
        }
        return cls(
            type=plan.builder.task.type.name,
            names=tuple(map(str, plan.features)),
            levels=levels,
            allow=plan.builder.rules.leaks.allowed_names,
            neighbor_labels=request.neighbor_labels,
            folds=request.folds,
            seed=request.rng,
            registered={name: each.sql for name, each in registered(plan.builder.store).items()},
        )

    def only(self, names: Iterable[str]) -> "FeatureSet":
        """The set with just these features, in this order."""
        kept = tuple(names)
        return replace(
            self, names=kept, levels={name: self.levels[name] for name in kept if name in self.levels}
        )

    @contextmanager
    def plan(self, store: Store, task: Task, training: pa.Table | None = None) -> Iterator[FeaturePlan]:
        """The features of a task's rows. `training` has the keys, and perhaps labels, that they may read."""
        if task.type.name.lower() != self.type.lower():
            raise UsageError(f"These features are of {self.type}, but the rows are of {task.type.name}.")
        request = FeatureRequest(
            self.names,
            allow=self.allow,
            neighbor_labels=self.neighbor_labels,
            folds=self.folds,
            max_features=max(len(self.names), 1),
            rng=self.seed,
            training=training,
            settled=True,
        )
        with as_saved(store, self.registered), request.plan(store, task) as plan:
            yield plan

    def table(self, store: Store, task: Task, training: pa.Table | None = None) -> pa.Table:
        """A column for each feature, and a row for each of the task's."""
        with self.plan(store, task, training) as plan:
            plan.builder.check_room(len(plan.features))
            return plan.builder.table(plan.features)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "FeatureSet":
        levels = {name: tuple(values) for name, values in saved["levels"].items()}
        return cls(
            **{**saved, "names": tuple(saved["names"]), "allow": tuple(saved["allow"]), "levels": levels}
        )

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> "FeatureSet":
        return cls.from_dict(json.loads(text))
