"""The methods of `Database` that measure dependence among linked objects."""

from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.database.base import Base
from relsql.store.hubs import HubPath
from relsql.store.paths import parse_path

if TYPE_CHECKING:
    import pandas as pd

    from relsql.stats.effective_size import Rule


class Measuring(Base):
    def labels(self, label: str, *, where: str | None = None) -> "pd.Series":
        """The label of every object that has one, indexed by key as text and in order of key."""
        with self._task(label, where) as task:
            index = list(task.index)
            rows = self._store.frame(
                f"SELECT {', '.join(index)}, label FROM ({task.sql}) AS task ORDER BY position"
            )
            return rows.set_index(index)["label"].rename(task.label and task.label.text)

    def linkage(self, type: str, path: str, *, where: str | None = None, linked_only: bool = False) -> float:
        """Concentrated linkage L of a type's objects along a path, from 0 (no shared neighbours) towards 1.

        It is the mean over x of `sum over linked y of ((D_yX - 1) / D_yX) / D_xY^2`, where `D_yX` counts the
        objects that reach y and `D_xY` the y that x reaches. An unlinked x counts 0, or is left out with
        `linked_only`. Five movies from two studios have L = (5 - 2) / 5. With no objects it is NaN.
        """
        from relsql.analysis import measures
        from relsql.tasks.labels import where_sql

        catalog = self.catalog
        start = catalog.object_type(type)
        xs = start.objects(where_sql(self._store, start, where))
        row = measures.linkage(self._store, HubPath(parse_path(catalog, start, path)), xs)
        return row["linkage_linked" if linked_only else "linkage"]

    def autocorrelation(
        self, label: str, path: str, measure: str | None = None, *, where: str | None = None
    ) -> float:
        """Relational autocorrelation C' of a label, over the distinct ordered pairs that a path joins.

        A path that does not return to the label's type is walked there and back, so `made` stands for
        `made|studio|made`. `measure` is "contingency" (Pearson's corrected coefficient, the default for
        categories), "chi_square", "information_gain" (in bits) or "pearson" (r, the default for numbers).
        With no pairs, or one value among them, the result is NaN.
        """
        from relsql.analysis import measures

        x = self._label(label, where)
        return measures.correlation(
            self._store, x, parse_path(self.catalog, x.type, path).pair_path(), x, measure
        )

    def correlation(
        self, x: str, path: str, y: str, measure: str | None = None, *, where: str | None = None
    ) -> float:
        """Relational correlation C between `x` at the start of a path and `y` at its end.

        Both are written as labels are, and `where` narrows the objects at the start. The measures are those
        of `autocorrelation`; a category against a number gets the correlation ratio by default.
        """
        from relsql.analysis import measures

        start = self._label(x, where)
        route = parse_path(self.catalog, start.type, path)
        return measures.correlation(self._store, start, route, self._label(y), measure)

    def degrees(
        self, label: str, *, where: str | None = None, paths: Names = None, hubs: Names = None
    ) -> "pd.DataFrame":
        """Degree distributions: a row for each hub path, side and degree, with the `count` that have it.

        On the side "hub" a degree is a number of labelled objects, and on the side "object" a number of hubs.
        """
        from relsql.analysis.diagnose import degrees

        with self._study(label, where, paths, hubs) as studied:
            return degrees(*studied)

    def diagnose(
        self,
        label: str,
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
        """Linkage, autocorrelation and effective sample size of a label: a row a hub path, worst first.

        `effective_n` is the number of independent objects that the `n_linked` ones are worth, judged from the
        chi-square scores of `trials` random features on the path. `rule` matches those to theory at all
        "percentiles", or at the 5% "critical_value". `paths` replaces the default hub paths, and `hubs` adds
        attributes whose values act as hubs. `sample` is as in `rank`.
        """
        from relsql.analysis.diagnose import diagnose

        with self._study(label, where, paths, hubs, sample, rng) as studied:
            return diagnose(*studied, trials, rule, ignore, rng)
