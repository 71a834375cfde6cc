"""Pose a question to a database: find its rows, their times and their labels."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from relsql.arguments import Names
from relsql.errors import DataError, UsageError
from relsql.features.aggregates.builder import Builder
from relsql.features.targets import Target, admitted, scalar_or_none, sql_and_feature
from relsql.sql.expressions import Expression
from relsql.store.catalog import Catalog, ObjectType
from relsql.store.connection import Store
from relsql.store.expressions import on_type
from relsql.tasks.clock import THE_CUTOFF
from relsql.tasks.cutoffs import Moment, common_type, cutoff_clock, cutoff_time
from relsql.tasks.labels import Label, check_label_type, parse_label, where_sql
from relsql.tasks.leaks import Leaks, known_at
from relsql.tasks.listed import Listed
from relsql.tasks.question import Question
from relsql.tasks.schedule import Period, cutoffs_back, scheduled_rows
from relsql.tasks.task import RowTime, Task
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window, read_window

# Why rows are left out.
NOT_ADMITTED, TOO_LATE, NO_LABEL = "do not meet `where`", "look past the end of the data", "have no label"


@contextmanager
def posed(
    store: Store, question: Question, allow: Names = None, *, standalone: bool = False
) -> Iterator[Task]:
    """The task. Unless it is `standalone`, it may read temporary tables, which end with this block."""
    with ExitStack() as stack:
        yield _Posing(store, stack, question, allow, standalone).task()


@contextmanager
def unanswered(
    store: Store, question: Question, at: Any = None, rows: pa.Table | None = None, allow: Names = None
) -> Iterator[Task]:
    """The rows to predict, with no label: the `rows` listed by key and perhaps cutoff, or those of `at`.

    With neither, a question that is asked on a schedule is asked at the end of the data, and any other of the
    objects whose label is not known. The question must have its `type`, as its label may not be stored.
    """
    if at is not None and rows is not None:
        raise UsageError("`rows` already have their times, so leave out `at`.")
    with ExitStack() as stack:
        asked = _Posing(store, stack, question, allow)
        bare = replace(question, label=None, label_name=None, rows=None, every=None, all_rows=True)
        repeated = question.scheduled or question.by_cutoff or (asked.looks_ahead and question.cutoff is None)
        if rows is not None:
            bare = replace(bare, by_cutoff=bool(repeated)).of_rows(rows)
        elif at is not None or repeated:
            moments = Question.of(at=asked.end_of_data() if at is None else at).at
            bare = replace(bare, at=moments, cutoff=None)
        task = replace(_Posing(store, stack, bare, allow).task(), horizon=asked.horizon)
        if rows is None and not bare.at and (answered := asked.answered()):
            task = task.only(f"id NOT IN (SELECT id FROM ({answered.sql}) AS answered)")
        yield task


@dataclass(frozen=True)
class _Posing:
    store: Store
    stack: ExitStack
    question: Question
    allow: Names = None
    standalone: bool = False

    def task(self) -> Task:
        question, task = self.question, self._admitted()
        if isinstance(self._label, Target):
            task = self._labelled(self._stored(task), self._label)
        if (
            task.label
            and not question.all_rows
            and (task.left_out or not task.label.stored or self._scheduled)
        ):
            task = self._with_rows(task)
        return task

    def _admitted(self) -> Task:
        """The rows that meet `where`, which is SQL on one row, a feature, or both joined by `and`."""
        question, sql, feature = self.question, self.question.where, None
        if sql and not scalar_or_none(sql, lambda: where_sql(self.store, self._root, question.where)):
            scalar, feature = sql_and_feature(sql)
            sql = scalar or None
        where = where_sql(self.store, self._root, sql)
        # Rows that have cutoffs of their own must not be chosen by what became known later.
        own_cutoffs = self._scheduled or self.looks_ahead or (question.by_cutoff and not question.all_rows)
        reads = on_type(self.store, sql, self._root).reads if sql and own_cutoffs else ()
        waits = known_at(self._root, reads)
        task = self._rows("TRUE" if waits else where)
        if waits and task.clock:
            task = self._counted(task, task.as_known(where, reads), NOT_ADMITTED)
        if feature:
            task = self._stored(task)
            rules = Visibility.of(self.store, replace(task, label=None), self.allow, snapshot=False)
            kept = admitted(Builder(rules, self.standalone), feature)
            if task.label:
                kept = task.only(f"position IN (SELECT position FROM ({kept.sql}) AS admitted)")
            task = self._counted(task, kept, NOT_ADMITTED)
        return task

    @cached_property
    def horizon(self) -> Window | None:
        if self.question.horizon:
            return replace(read_window(self.question.horizon), forward=True)
        return (
            Target(self.question.label, self._root, self.question.label).horizon
            if self.question.label
            else None
        )

    @property
    def looks_ahead(self) -> bool:
        return self.question.label is not None and self.horizon is not None

    def end_of_data(self) -> Moment:
        period = Period.of_events(self._whole_data)
        return period.moment(period.last)

    def answered(self) -> Task | None:
        """The rows that have a label, unless this database does not hold it."""
        try:
            return self.task() if self.question.label or self.question.rows is not None else None
        except (UsageError, DataError):
            return None

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog.read(self.store)

    @cached_property
    def _label(self) -> Label | Target | None:
        if not (text := self.question.label):
            return None
        label = scalar_or_none(text, lambda: parse_label(self.store, self._catalog, text))
        found = label or Target.of(self._catalog, text)
        if self.question.type and found.type != self._catalog.object_type(self.question.type):
            raise UsageError(f"The label {text} is about {found.type.name}, not {self.question.type}.")
        return found

    @cached_property
    def _root(self) -> ObjectType:
        if self.question.type is None and self._label:
            return self._label.type
        return self._catalog.object_type(self.question.type or "")

    @property
    def _scheduled(self) -> bool:
        question = self.question
        return question.scheduled or (self.looks_ahead and question.cutoff is None and question.rows is None)

    @cached_property
    def _whole_data(self) -> Visibility:
        """All the data, with its times, for what must be known of it before there are rows."""
        question, length = (
            self.question,
            self.horizon or (self.question.every and read_window(self.question.every)),
        )
        if question.at:
            sql_type = common_type(question.at)
        elif length:
            sql_type = "TIMESTAMP" if length.unit else "BIGINT"
        else:
            times = [each.attribute(each.time) for each in self._catalog.owners if each.time]
            sql_type = times[0].sql_type if times else "TIMESTAMP"
        time = RowTime(f"CAST(NULL AS {sql_type})", cutoff_clock(self._root, THE_CUTOFF, sql_type))
        return Visibility.for_labels(self.store, Task.of(self._root, "FALSE", time=time))

    def _rows(self, where: str) -> Task:
        """The rows that meet a checked condition and, if the label is stored or listed, have it."""
        question, root = self.question, self._root
        label = self._label if isinstance(self._label, Label) else None
        time, relation, repeats = None, None, False
        if question.cutoff is not None:
            time = cutoff_time(self.store, root, Leaks.of(self._catalog, label, self.allow), question.cutoff)
        if self._scheduled:
            cutoffs = question.at or self._cutoffs()
            time, repeats = self._listed_time(common_type(cutoffs)), len(cutoffs) > 1
            relation = scheduled_rows(self._whole_data, cutoffs)
        elif question.rows is not None:
            listed = Listed.of(self.store, self.stack, root, question.rows, inline=self.standalone)
            relation, repeats = listed.relation, listed.repeats
            time = self._listed_time(listed.types["__cutoff"]) if "__cutoff" in listed.types else time
            if sql_type := listed.types.get("__label"):
                name = question.label_name or "label"
                check_label_type(name, sql_type)
                label = Label(name, root, Expression(name, "__label", sql_type, ()), None, stored=False)
        if label:
            label = replace(label, where=where)
            where = label.known if label.stored and not question.all_rows else where
        horizon = self.horizon if question.horizon else None
        task = Task.of(root, where, label=label, time=time, listed=relation, horizon=horizon)
        by_cutoff = question.by_cutoff or self._scheduled
        return replace(task, repeats=repeats, index=("key", "cutoff") if by_cutoff else ("key",))

    def _listed_time(self, sql_type: str) -> RowTime:
        return RowTime("__cutoff", cutoff_clock(self._root, THE_CUTOFF, sql_type))

    def _cutoffs(self) -> Sequence[Moment]:
        rules, every = (
            self._whole_data,
            read_window(self.question.every) if self.question.every else self.horizon,
        )
        assert every and rules.clock
        rules.clock.check_window(every)
        period = self._period_of_label if self.looks_ahead else Period.of_events(rules)
        return cutoffs_back(rules, period, every, self.horizon)

    @cached_property
    def _period_of_label(self) -> Period:
        assert isinstance(self._label, Target)
        return Period.shared_by(self._whole_data, self._label.hops_ahead(self._whole_data))

    def _labelled(self, task: Task, target: Target) -> Task:
        if self.looks_ahead and not task.clock:
            raise UsageError(
                "The rows of a forecast are objects at times, and these have only keys. Give a key and a "
                "time for each, as the index of db.labels(task) does."
            )
        builder = Builder(Visibility.for_labels(self.store, task), self.standalone)
        labelled = target.labelled(builder, values=not (self.looks_ahead and self.question.all_rows))
        if self.question.all_rows or not self.looks_ahead:
            return labelled
        labelled = self._stored(labelled)
        return self._counted(labelled, labelled.only(f"known <= {self._period_of_label.last}"), TOO_LATE)

    def _with_rows(self, task: Task) -> Task:
        """The rows that have a label, of which there must be some."""
        assert task.label
        task = self._stored(task)
        known = "isfinite(label)" if task.label and task.label.is_floating else "label IS NOT NULL"
        task = self._counted(task, task.only(known), NO_LABEL)
        if not self._count(task):
            reasons = "; ".join(f"{count:,} {why}" for why, count in task.left_out.items())
            span = f" The data runs from {self._period_of_label}." if self.looks_ahead else ""
            if not reasons and self.question.where:
                reasons = f"none meets `where` ({self.question.where}) by the cutoffs"
            elif not reasons:
                listed = self.question.rows is not None
                reasons = "the table is empty" if listed else f"no {self._root.name} exists by the cutoffs"
            raise DataError(f"No row is left: {reasons}.{span}")
        return task

    def _counted(self, before: Task, after: Task, why: str) -> Task:
        after = self._stored(after)
        lost = 0 if self.standalone else self._count(before) - self._count(after)
        counts = {**before.left_out, why: before.left_out.get(why, 0) + lost}
        return replace(after, left_out=counts) if lost else after

    def _count(self, task: Task) -> int:
        return self.store.value(f"SELECT count(*) FROM ({task.sql}) AS task")

    def _stored(self, task: Task) -> Task:
        """The task with its rows in a temporary table, as each later query reads them several times."""
        if self.standalone or task.sql.startswith("FROM "):
            return task
        return replace(task, sql=f"FROM {self.stack.enter_context(self.store.temporary(task.sql))}")
