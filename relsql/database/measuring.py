"""The methods of `Database` that measure dependence among linked objects."""

from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.database.base import Base
from relsql.database.stated_task import StatedTask
from relsql.store.hubs import HubPath
from relsql.store.paths import Path, parse_path

if TYPE_CHECKING:
    import pandas as pd

    from relsql.stats.effective_size import Rule
    from relsql.tasks.task import Task


class Measuring(Base):
    def linkage(self, type: str, path: str, *, where: str | None = None, linked_only: bool = False) -> float:
        """Measure how much objects share their neighbours on a path, from 0 (never) towards 1.

        This is concentrated linkage L, the mean over x of ``sum over linked y of ((D_yX - 1) / D_yX) /
        D_xY^2``, where D_yX counts the objects that reach y, and D_xY the y that x reaches.

        Parameters
        ----------
        type : str
            The objects to measure, such as ``"movie"``.
        path : str
            The links that lead to the neighbours, such as ``"made"``.
        where : str, optional
            A condition that keeps some of the objects.
        linked_only : bool
            Whether to leave out objects with no neighbour, which otherwise count as 0.

        Returns
        -------
        float
            NaN where there are no objects.

        Examples
        --------
        1,383 movies from 128 studios give (1383 - 128) / 1383:

        >>> round(db.linkage("movie", "made"), 3)
        0.907
        """
        from relsql.analysis import measures
        from relsql.tasks.labels import where_sql

        catalog = self.catalog
        start = catalog.object_type(type)
        xs = start.objects(where_sql(self._store, start, where))
        row = measures.linkage(self._store, HubPath(parse_path(catalog, start, path)), xs)
        return row["linkage_linked" if linked_only else "linkage"]

    def autocorrelation(
        self, label: str | StatedTask, path: str, measure: str | None = None, *, where: str | None = None
    ) -> float:
        """Measure how alike a label is on the distinct ordered pairs that a path joins: autocorrelation C'.

        Parameters
        ----------
        label : str or task
            An attribute, such as ``"movie.receipts"``, an expression, or a task. Where an object has several
            rows, the pairs are of rows.
        path : str
            One that does not return to the label's type is walked there and back, so ``made`` stands for
            ``made|studio|made``.
        measure : str, optional
            "contingency" (Pearson's corrected coefficient, the default for categories), "chi_square",
            "information_gain" (in bits) or "pearson" (r, the default for numbers).
        where : str, optional
            A condition that keeps some of the objects.

        Returns
        -------
        float
            NaN where there are no pairs, or one value among them.

        Examples
        --------
        >>> db.autocorrelation("movie.receipts", "made") > 0.3
        True
        """
        from relsql.analysis import measures

        with self._task(label, where) as x:
            return measures.correlation(self._store, x, self._path_of(x, path).pair_path(), x, measure)

    def correlation(
        self,
        x: str | StatedTask,
        path: str,
        y: str | StatedTask,
        measure: str | None = None,
        *,
        where: str | None = None,
    ) -> float:
        """Measure how a value at the start of a path goes with one at its end: relational correlation C.

        Parameters
        ----------
        x, y : str or task
            The values at the start and at the end, written as labels are.
        path : str
            The links between them.
        measure : str, optional
            As in `autocorrelation`. A category against a number gets the correlation ratio by default.
        where : str, optional
            A condition that keeps some of the objects at the start.

        Returns
        -------
        float
            NaN where there are no pairs, or one value among them.

        Examples
        --------
        >>> db.correlation("movie.runtime", "made", "studio.founded") < 0.2
        True
        """
        from relsql.analysis import measures

        with self._task(x, where) as start, self._task(y) as end:
            end = start if (x, where) == (y, None) else end
            return measures.correlation(self._store, start, self._path_of(start, path), end, measure)

    def _path_of(self, task: "Task", path: str) -> Path:
        """A path from a task's rows. Under cutoffs, it has only the links that exist by the last of them."""
        from relsql.tasks.visibility import Visibility

        catalog = self.catalog if task.own_time else Visibility.of(self._store, task).catalog
        return parse_path(catalog, catalog.object_types[task.type.name], path)

    def degrees(
        self, label: str | StatedTask, *, where: str | None = None, paths: Names = None, hubs: Names = None
    ) -> "pd.DataFrame":
        """Count the hubs that have each number of labelled rows, and the rows that have each number of hubs.

        Parameters
        ----------
        label, where, paths, hubs
            As in `diagnose`.

        Returns
        -------
        DataFrame
            A row for each hub `path`, `side` ("hub" or "object") and `degree`, with the `count` that have it.

        Examples
        --------
        >>> db.degrees("movie.receipts", paths="made").query("side == 'object'")["count"].tolist()
        [1383]
        """
        from relsql.analysis.diagnose import degrees

        with self._study(label, where, paths, hubs) as studied:
            return degrees(*studied)

    def diagnose(
        self,
        label: str | StatedTask,
        *,
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        ignore: Names = None,
        trials: int = 2000,
        rule: "Rule" = "percentiles",
        sample: float | None = None,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Show what makes a label's rows depend on each other, and how many independent ones they are worth.

        Parameters
        ----------
        label : str or task
            What to predict.
        where, hubs, ignore, sample, rng
            As in `rank`.
        paths : str or list of str, optional
            The hub paths, in place of the default ones.
        trials : int
            How many random features to draw on each hub path.
        rule : str
            Whether their chi-square scores are matched to theory at all "percentiles", or at the 5%
            "critical_value".

        Returns
        -------
        DataFrame
            A row for each source of dependence, the worst first. `path` names it, and its `kind` is "link",
            "latest" (a path's latest hub), "object" (the rows of one), "column", "time", "season", "place" or
            "drift" (of each hub over time). `variance_share` is its share of the label's variance in the
            model of `rank`, and `effective_n` what its `n_linked` rows are worth against noise that follows
            it. A hub path also has its `n_y` hubs, its `linkage`, and the label's `autocorrelation` over the
            `pairs` that it joins. Where rows have many large hubs each, that is taken on a sample of them,
            and `pairs` is missing.

        Examples
        --------
        >>> db.diagnose("movie.receipts", trials=200).loc[0, ["path", "kind", "n_y"]].tolist()
        ['made', 'link', ...128...]
        """
        from relsql.analysis.diagnose import diagnose

        with self._study(label, where, paths, hubs, sample, rng) as studied:
            return diagnose(*studied, trials, rule, ignore, rng)
