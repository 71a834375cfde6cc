"""The methods of `Database` that build aggregate features."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names, Rng
from relsql.database.registering import Registering
from relsql.database.stated_task import StatedTask, rows_question
from relsql.database.tasks import Tasks
from relsql.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

    from relsql.features.aggregates.request import FeaturePlan
    from relsql.tasks.question import Question


class Features(Tasks, Registering):
    def features(
        self,
        type: "str | StatedTask",
        features: Names = None,
        *,
        depth: int | None = None,
        label: "str | StatedTask | None" = None,
        where: str | None = None,
        keys: Iterable[Any] | None = None,
        cutoff: Any = None,
        window: Any = None,
        include: Names = None,
        exclude: Names = None,
        aggregates: Names = None,
        allow: Names = None,
        neighbor_labels: bool | str = False,
        folds: int = 5,
        safe_names: bool = False,
        max_features: int = 5000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Flatten linked data into a row for each object, or each row of a task, and a column a feature.

        Parameters
        ----------
        type : str or task
            The type whose objects are the rows, or a task from `Database.task`.
        features : str or list of str, optional
            Features by name, such as ``"mean(acted_in.age)"``. With none, they are enumerated.
        depth : int, optional
            How many to-many links away to enumerate; by default 1. Give names and a depth to have both.
        label : str, optional
            What will be predicted. No feature gives it away.
        where : str, optional
            A condition that keeps some rows. Their features still see the whole graph.
        keys : list, optional
            The objects wanted, in order.
        cutoff : date, number, str, Series or DataFrame, optional
            Each row sees only what existed by then: one moment, an expression on the type, times by key, or
            a frame of keys and times. By default it is the type's own time, if it has one.
        window : str or list, optional
            How far back timed links count, such as ``"30 days"``. A list gives each feature once for each.
        include, exclude : str or list of str, optional
            Attributes, links, types or paths that enumerated features must use, or must not.
        aggregates : str or list of str, optional
            The functions to enumerate, in place of the default choice.
        allow : str or list of str, optional
            Outcomes that may be read after all.
        neighbor_labels : str or bool
            A condition that says whose labels other objects may read, such as ``"split = 'train'"``. Those
            rows are cross-fitted. On timed rows, True reads every label that is known by the row's time.
        folds : int
            How many folds cross-fitting uses.
        safe_names : bool
            Give names that XGBoost and LightGBM accept, in place of ones that parse back.
        max_features : int
            Past this many, enumeration keeps the most promising.
        rng : int or Generator
            The seed of the folds.

        Returns
        -------
        DataFrame
            Indexed by key, as text; or by key and cutoff, where an object may have several rows. Over no
            neighbours, counts and sums are 0 and the rest are missing.

        Examples
        --------
        >>> db.features("movie", ["count(directed)", "runtime > 500"], keys=[1, 2])
             count(directed)  runtime > 500
        key
        1                  1          False
        2                  1          False
        """
        from relsql.features.aggregates.output import to_frame

        columns = features, depth, window, include, exclude, aggregates, allow, neighbor_labels, folds
        rows = rows_question(type, label, where, keys, cutoff)
        with self._plan(rows, *columns, safe_names, max_features, rng) as plan:
            return to_frame(plan)

    def feature_sql(
        self,
        type: "str | StatedTask",
        features: Names = None,
        *,
        depth: int | None = None,
        label: "str | StatedTask | None" = None,
        where: str | None = None,
        keys: Iterable[Any] | None = None,
        cutoff: Any = None,
        window: Any = None,
        include: Names = None,
        exclude: Names = None,
        aggregates: Names = None,
        allow: Names = None,
        neighbor_labels: bool | str = False,
        folds: int = 5,
        safe_names: bool = False,
        max_features: int = 5000,
        rng: Rng = 0,
    ) -> str:
        """Write the query behind `features`, which any DuckDB client can run on the file.

        Parameters
        ----------
        type, features, depth, label, where, keys, cutoff, window, include, exclude, aggregates, allow, \
neighbor_labels, folds, safe_names, max_features, rng
            As in `features`.

        Returns
        -------
        str
            One query. After a later load it is still right, or stops and asks to be generated again.

        Examples
        --------
        >>> db.sql(db.feature_sql("studio", "count(made)")).columns.tolist()
        ['key', 'count(made)']
        """
        columns = features, depth, window, include, exclude, aggregates, allow, neighbor_labels, folds
        rows = rows_question(type, label, where, keys, cutoff)
        with self._plan(rows, *columns, safe_names, max_features, rng, standalone=True) as plan:
            return plan.builder.sql(plan.features, [*plan.index_names, *plan.names])

    def feature_names(
        self,
        type: "str | StatedTask",
        features: Names = None,
        *,
        depth: int | None = None,
        label: "str | StatedTask | None" = None,
        where: str | None = None,
        keys: Iterable[Any] | None = None,
        cutoff: Any = None,
        window: Any = None,
        include: Names = None,
        exclude: Names = None,
        aggregates: Names = None,
        allow: Names = None,
        neighbor_labels: bool | str = False,
        folds: int = 5,
        safe_names: bool = False,
        max_features: int = 5000,
        rng: Rng = 0,
    ) -> list[str]:
        """List the columns that `features` gives, without computing them.

        Parameters
        ----------
        type, features, depth, label, where, keys, cutoff, window, include, exclude, aggregates, allow, \
neighbor_labels, folds, safe_names, max_features, rng
            As in `features`.

        Returns
        -------
        list of str
            Names that can be asked for again, unless `safe_names` is set.

        Examples
        --------
        >>> db.feature_names("movie", include="acted_in", aggregates="count")
        ['count(acted_in)']
        """
        columns = features, depth, window, include, exclude, aggregates, allow, neighbor_labels, folds
        rows = rows_question(type, label, where, keys, cutoff)
        with self._plan(rows, *columns, safe_names, max_features, rng) as plan:
            return plan.names

    def write_features(
        self,
        path: PathLike,
        type: "str | StatedTask",
        features: Names = None,
        *,
        depth: int | None = None,
        label: "str | StatedTask | None" = None,
        where: str | None = None,
        keys: Iterable[Any] | None = None,
        cutoff: Any = None,
        window: Any = None,
        include: Names = None,
        exclude: Names = None,
        aggregates: Names = None,
        allow: Names = None,
        neighbor_labels: bool | str = False,
        folds: int = 5,
        safe_names: bool = False,
        max_features: int = 5000,
        rng: Rng = 0,
    ) -> tuple[int, int]:
        """Stream `features` to a file, however large, without passing through pandas.

        Parameters
        ----------
        path : path
            A `.parquet`, `.csv` or `.csv.gz` file. Its first column is `key`. In CSV, text that a
            spreadsheet would run as a formula gets an apostrophe before it.
        type, features, depth, label, where, keys, cutoff, window, include, exclude, aggregates, allow, \
neighbor_labels, folds, safe_names, max_features, rng
            As in `features`.

        Returns
        -------
        tuple of int
            The number of rows, and of features.

        Examples
        --------
        >>> db.write_features("features.parquet", "movie", ["runtime", "count(acted_in)"])
        (1383, 2)
        """
        from relsql.features.aggregates.output import write

        columns = features, depth, window, include, exclude, aggregates, allow, neighbor_labels, folds
        rows = rows_question(type, label, where, keys, cutoff)
        with self._plan(rows, *columns, safe_names, max_features, rng) as plan:
            return write(plan, path), len(plan.features)

    @contextmanager
    def _plan(self, rows: "Question", *arguments: Any, standalone: bool = False) -> Iterator["FeaturePlan"]:
        from relsql.features.aggregates.request import FeatureRequest
        from relsql.features.questions import posed

        request = FeatureRequest(*arguments)
        with (
            posed(self._store, rows, request.allow, standalone=standalone) as task,
            request.plan(self._store, task, standalone=standalone) as plan,
        ):
            yield plan
