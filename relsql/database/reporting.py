"""The methods of `Database` that write results out for people to read."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from relsql.arguments import Names, Rng
from relsql.database.base import Base
from relsql.files import PathLike, written_whole

if TYPE_CHECKING:
    import pandas as pd

    from relsql.database import Database


class Reporting(Base):
    def report(
        self,
        label: str,
        path: PathLike,
        *,
        depth: int = 1,
        where: str | None = None,
        given: Names = None,
        include: Names = None,
        exclude: Names = None,
        hubs: Names = None,
        trials: int = 1000,
        rng: int = 0,
    ) -> Path:
        """Write one self-contained HTML page on a label, and return its path.

        It gives the findings in plain sentences, then the schema, `diagnose`, `selection_bias` and `rank`
        with their plots, and the command that repeats each. `rng` is a seed, which the page prints.
        """
        from relsql.report import findings, page

        request = findings.Request(label, depth, where, given, include, exclude, hubs, trials, rng)
        with written_whole(path) as draft:
            found = findings.gather(cast("Database", self), request)
            draft.write_text(page.render(found, self._store.path), encoding="utf-8")
        return Path(path)

    def reproduce(
        self,
        label: str,
        folder: PathLike | None = None,
        *,
        where: str | None = None,
        trials: int = 1000,
        rng: Rng = 0,
    ) -> "dict[str, pd.DataFrame]":
        """Tables 1 to 4 of Jensen & Neville (2002), and the data of Figures 3, 4, 5 and 7, for this label.

        The keys are "table_1", ..., "figure_7". With `folder`, each is written there as CSV, and each figure
        as PNG too.
        """
        from relsql.report import reproduction

        results = reproduction.results(cast("Database", self), label, where, trials, rng)
        if folder is not None:
            reproduction.write(results, folder)
        return results
