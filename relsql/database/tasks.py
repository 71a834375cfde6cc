"""The methods of `Database` that state a question, and give its labels."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relsql.database.base import Base
from relsql.database.stated_task import StatedTask, cutoffs_by_key, table_question
from relsql.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

# With a `type`, a label that ends so is the path of a table of labels.
_FILES = (".csv", ".tsv", ".gz", ".parquet", ".xlsx")


class Tasks(Base):
    def task(
        self,
        label: Any,
        *,
        where: str | None = None,
        at: Any = None,
        every: Any = None,
        cutoff: Any = None,
        type: str | None = None,
        horizon: Any = None,
    ) -> StatedTask:
        """State a question once, for `labels`, `features`, `diagnose`, `rank`, `report` and `fit` to share.

        Parameters
        ----------
        label : str, DataFrame, Series or Path
            A type and then an attribute, an expression or any feature name. A window such as
            ``[next 30 days]`` makes it a forecast: ``"customer.count(bought[next 30 days]) = 0"``. Or a ready
            table of labels, with the columns key, time (if there is one) and label, in that order.
        where : str, optional
            A condition that keeps some rows. It may be a feature name, which reads only the past.
        at : date, number or list, optional
            The cutoffs. Each object has a row at each of them, once it exists.
        every : str or number, optional
            In place of `at`, the gap between cutoffs, which go back from the end of the data. For a forecast
            it is by default the label's horizon.
        cutoff : str, date, number, Series or DataFrame, optional
            In place of both, one row for each object, at this moment or at its own value of this expression.
            Or the rows themselves: times by key, or a frame of keys and times.
        type : str, optional
            For a table of labels, the type that its keys belong to.
        horizon : str or number, optional
            For a timed table of labels, how long after its row's time each label became known.

        Returns
        -------
        StatedTask
            It prints its rows, its cutoffs, the label by cutoff, and what was left out: rows whose window
            ends after the data does, and rows with no label. Its `sql` is the label table as one query.

        Examples
        --------
        >>> db.task("movie.runtime > 120", where="count(acted_in) > 0")
        Task: movie.runtime > 120
        ... rows of movie.
        The label is true for ...%...
        """
        from relsql.tasks.question import Question

        if (rows := cutoffs_by_key(cutoff)) is not None:
            if at is not None or every is not None or not isinstance(label, str):
                raise UsageError("`cutoff` lists the rows, so give no `at`, `every` or table of labels.")
            cutoff = None
        question = Question.of(where=where, at=at, every=every, cutoff=cutoff, type=type, horizon=horizon)
        if isinstance(label, str) and type is not None and label.lower().endswith(_FILES):
            label = Path(label)
        if not isinstance(label, str):
            question = table_question(question, label, self.catalog)
        elif horizon is not None:
            raise UsageError("`horizon` is for a table of labels. In a label, write it as [next 30 days].")
        else:
            question = replace(question, label=label, rows=rows, by_cutoff=rows is not None)
        return StatedTask.of(self._store, question, Path(label).name if isinstance(label, PathLike) else None)

    def labels(self, label: str | StatedTask, *, where: str | None = None) -> "pd.Series":
        """Get the label of every row that has one.

        Parameters
        ----------
        label : str or task
            Such as ``"movie.receipts"``, or a task from `task`.
        where : str, optional
            A condition that keeps some rows.

        Returns
        -------
        Series
            Indexed by key, as text, and in order of key; or by key and cutoff, where an object may have
            several rows. `features` gives the same index for a task.

        Examples
        --------
        >>> db.labels("movie.runtime > 500").head(2)
        key
        0    False
        1    False
        Name: movie.runtime > 500, dtype: bool
        """
        with self._task(label, where) as task:
            assert task.label
            return (
                self._store.frame(task.label_table)
                .set_index(list(task.index))["label"]
                .rename(task.label.text)
            )
