"""The methods of `Database` that write results out for people to read."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.database.inspecting import Inspecting
from relsql.database.measuring import Measuring
from relsql.database.paper import Paper
from relsql.database.ranking import Ranking
from relsql.files import PathLike, written_whole

if TYPE_CHECKING:
    import pandas as pd

    from relsql.report.findings import Findings, ReportOptions


class Reporting(Inspecting, Measuring, Ranking, Paper):
    """Its methods run the analyses, and hand their results to `relsql.report`."""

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
        """Write one self-contained HTML page on a label.

        It gives the findings in plain sentences, then the schema, `diagnose`, `selection_bias` and `rank`
        with their plots, and the command that repeats each.

        Parameters
        ----------
        label : str
            What to predict, such as ``"movie.receipts"``.
        path : str or Path
            The page to write.
        depth, where, given, include, exclude, hubs
            As in `rank`.
        trials : int
            How many random features to draw on each path.
        rng : int
            A seed, which the page prints.

        Returns
        -------
        Path
            The page.

        Examples
        --------
        >>> db.report("movie.receipts", "movies.html", include="runtime", trials=100).name
        'movies.html'
        """
        from relsql.report import findings, page

        options = findings.ReportOptions(label, depth, where, given, include, exclude, hubs, trials, rng)
        with written_whole(path) as draft, _each_notice_once():
            draft.write_text(page.render(self._findings(options), self._store.path), encoding="utf-8")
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
        """Compute Tables 1 to 4 of Jensen & Neville (2002), and Figures 3, 4, 5 and 7, for this label.

        Parameters
        ----------
        label, where, trials, rng
            As in `selection_bias`.
        folder : str or Path, optional
            Where to write each result as CSV, and each figure as PNG too.

        Returns
        -------
        dict of DataFrame
            Under the keys "table_1", ..., "figure_7".

        Examples
        --------
        >>> results = db.reproduce("movie.receipts", where="genre = 'drama'", trials=100)
        >>> results["table_2"].columns.tolist()
        ['path', 'y_type', 'linkage']
        """
        from relsql.analysis.paper.surfaces import effective_size_surface
        from relsql.analysis.ranking.search import NoFeatures
        from relsql.report import reproduction
        from relsql.report.dependence import hub_rows

        results = reproduction.tables(
            hub_rows(self.diagnose(label, where=where, rng=rng)),
            self.selection_bias(label, where=where, trials=trials, rng=rng),
            self.effective_size(label, where=where, rng=rng),
        )
        results["figure_4"] = effective_size_surface(rng=rng)
        results["figure_5"] = self.random_scores(label, where=where, trials=trials, rng=rng)
        try:
            results["figure_7"] = self.split_scores(label, where=where, rng=rng)
        except NoFeatures:
            logging.getLogger("relsql").warning("There is no feature to score, so Figure 7 is left out.")
        if folder is not None:
            reproduction.write(results, folder)
        return results

    def _findings(self, options: "ReportOptions") -> "Findings":
        from relsql.analysis.ranking.dependence import TooLittleData
        from relsql.analysis.ranking.search import NoFeatures
        from relsql.report.dependence import hub_rows
        from relsql.report.findings import Findings

        label, study, seed = options.label, options.study, options.seed
        ranking: pd.DataFrame | str
        try:
            ranking = self.rank(label, **study, **options.search, rng=seed)
        except (NoFeatures, TooLittleData) as error:
            ranking = str(error)
        return Findings(
            options,
            self.info(),
            self.degrees(label, **study),
            hub_rows(self.diagnose(label, **study, rng=seed)),
            self.selection_bias(label, **study, trials=options.trials, rng=seed),
            self.random_scores(label, **study, trials=options.trials, rng=seed),
            ranking,
        )


@contextmanager
def _each_notice_once() -> Iterator[None]:
    """Several analyses fit the same model, and would each say the same of it."""
    logger, told = logging.getLogger("relsql"), set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in told
        told.add(record.getMessage())
        return new

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)
