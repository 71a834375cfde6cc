"""The methods of `Database` that write results out for people to read."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.database.features import Features
from relsql.database.inspecting import Inspecting
from relsql.database.measuring import Measuring
from relsql.database.paper import Paper
from relsql.database.ranking import Ranking
from relsql.database.stated_task import StatedTask, label_question
from relsql.errors import RelsqlError, UsageError
from relsql.files import PathLike, written_whole

if TYPE_CHECKING:
    import pandas as pd

    from relsql.analysis.label_bins import Bin
    from relsql.database.model import Model
    from relsql.report.commands import ReportOptions
    from relsql.report.findings import Analyses, ModelResults


class Reporting(Inspecting, Measuring, Ranking, Paper, Features):
    """Its methods run the analyses, and hand their results to `relsql.report`."""

    def report(
        self,
        label: "str | StatedTask | Model",
        path: PathLike,
        *,
        model: "Model | None" = None,
        depth: int = 1,
        where: str | None = None,
        given: Names = None,
        include: Names = None,
        exclude: Names = None,
        allow: Names = None,
        hubs: Names = None,
        ignore: Names = None,
        trials: int = 1000,
        rng: int = 0,
    ) -> Path:
        """Write one self-contained HTML page on a label, a task or a model.

        It gives the question, the findings with their sizes and plots, what only looked important, and then
        the evidence from `rank`, `diagnose` and `selection_bias`, with the command that repeats each.

        Parameters
        ----------
        label : str, task or Model
            What to predict, such as ``"movie.receipts"``. A model gives the page on its own task, with its
            scores, its calibration or residuals, and what it relies on.
        path : str or Path
            The page to write.
        model : Model, optional
            A model of `label`. This is for a ready table of labels, which a model does not keep.
        depth, where, given, include, exclude, allow, hubs, ignore
            As in `rank`. For a model, `include`, `exclude` and `allow` default to those of its fit.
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
        from relsql.database.model import Model
        from relsql.report import page
        from relsql.report.commands import ReportOptions
        from relsql.report.findings import Findings

        if not isinstance(label, Model):
            question = label_question(label, where)
        elif where is None and model is None:
            model, question = label, label.question
        else:
            raise UsageError("A model already says what it predicts, so leave out `where` and `model`.")
        if model:
            include, exclude = include or model.include, exclude or model.exclude
            allow = allow or model.feature_set.allow
        options = ReportOptions(
            question=question,
            labels_file=label.file_name if isinstance(label, StatedTask) else None,
            depth=depth,
            given=given,
            include=include,
            exclude=exclude,
            allow=allow,
            hubs=hubs,
            ignore=ignore,
            trials=trials,
            seed=rng,
        )
        with written_whole(path) as draft:
            if isinstance(label, Model):
                name, analyses = label.label, self._analyses_of_model(options)
            else:
                task = StatedTask.of(self._store, question)
                if model and model.label != task.summary.label:
                    raise UsageError(f"The model predicts {model.label}, not {task.summary.label}.")
                name, analyses = task.summary.label, self._analyses(task, options)
            results = _results(model) if model else None
            found = Findings(label=name, catalog=self.catalog, analyses=analyses, model=results)
            draft.write_text(page.render(found, options, self._store.path), encoding="utf-8")
        return Path(path)

    def reproduce(
        self,
        label: str | StatedTask,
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

    def _analyses_of_model(self, options: "ReportOptions") -> "Analyses | str":
        """A model may be reported beside a database that has only the rows to predict."""
        if options.question.label is None:
            return "A model does not keep its table of labels. For findings, give both: --labels and --model."
        try:
            task = StatedTask.of(self._store, options.question)
        except RelsqlError as error:
            return str(error)
        return self._analyses(task, options) if task.summary.n_rows else "No row here has the label."

    def _analyses(self, task: StatedTask, options: "ReportOptions") -> "Analyses":
        from relsql.analysis.ranking.dependence import TooLittleData
        from relsql.analysis.ranking.search import NoFeatures
        from relsql.report.findings import Analyses

        study, hubs, trials, seed = options.study, options.hubs, options.trials, options.seed
        ranking: pd.DataFrame | str
        try:
            ranking = self.rank(task, **study, **options.search, rng=seed)
        except (NoFeatures, TooLittleData) as error:
            ranking = str(error)
        return Analyses(
            task=task.summary,
            ranking=ranking,
            bins={} if isinstance(ranking, str) else self._bins(task, ranking, options.allow),
            diagnosis=self.diagnose(task, **study, rng=seed),
            degrees=self.degrees(task, hubs=hubs),
            bias=self.selection_bias(task, **study, trials=trials, rng=seed),
            random_scores=self.random_scores(task, hubs=hubs, trials=trials, rng=seed),
        )

    def _bins(self, task: StatedTask, ranking: "pd.DataFrame", allow: Names) -> "dict[str, list[Bin]]":
        from relsql.analysis.label_bins import has_values, label_bins, two_sides
        from relsql.report.memo import plotted

        rows = [row for _, row in plotted(ranking).iterrows()]
        bins = {row["feature"]: two_sides(row) for row in rows}
        if rows := list(filter(has_values, rows)):
            names = list(dict.fromkeys(row["input"] for row in rows))
            values, labels = self.features(task, names, allow=allow), self.labels(task)
            bins |= {row["feature"]: label_bins(row, values[row["input"]], labels) for row in rows}
        return bins


def _results(model: "Model") -> "ModelResults":
    from relsql.models.metrics import NAMES
    from relsql.report.findings import ModelResults

    return ModelResults(
        sentences=model.summary(),
        leaks=model.leaks["message"].tolist(),
        metric=NAMES[model.metric],
        learner=model.learner,
        scores=model.scores[model.scores["metric"] == model.metric],
        by_cutoff=model.scores_by_cutoff,
        calibration=model.calibration,
        features=model.features,
        gains=model.gains,
    )
