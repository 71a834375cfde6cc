"""The model that `Database.fit` returns."""

from html import escape
from numbers import Integral
from os import PathLike as Path
from typing import Any

import pandas as pd
import pyarrow as pa

from relsql.database.base import Base
from relsql.errors import UsageError
from relsql.files import PathLike
from relsql.load.listed_rows import as_table, named_rows
from relsql.models import file, predicting, summary
from relsql.models.metrics import figure
from relsql.models.state import ModelState
from relsql.report.wording import counted
from relsql.store.frames import to_array

_FEATURES_SHOWN = 5


class Model(ModelState):
    """A fitted model, with the results of its test. `Database.fit` and `relsql.load_model` make one.

    Attributes
    ----------
    label : str
        What it predicts.
    held_out : DataFrame or None
        The test rows: `key`, any `cutoff`, `label`, and what was predicted for them before the model was
        fitted on all rows. A model file does not keep them.
    evaluation : Evaluation
        All that the test showed, as plain data. The properties below are its main parts.
    """

    @property
    def metric(self) -> str:
        """What the model aims at."""
        return self.predictor.response.metric

    @property
    def learner(self) -> str:
        """`boosting`, `linear`, `boosting and linear` for their average, or an estimator's class."""
        return self.predictor.blend.name

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each `model` and `metric`: its `value`, a 95% interval `low` to `high`, and `n_test`."""
        return self.evaluation.scores.copy()

    @property
    def features(self) -> pd.DataFrame:
        """Each `feature` that the model reads, and its `importance`: a share of 1, the largest first."""
        used = self.predictor.used()
        names = [self.predictor.inputs[place].name for place in used]
        return pd.DataFrame({"feature": names, "importance": self.predictor.importance()[used]})

    @property
    def gains(self) -> pd.DataFrame:
        """What each `link` adds to own attributes alone: its `gain` in the metric, from `low` to `high`.

        Above 0 is better. A feature counts for the farthest link that it follows; `n_features` counts them,
        and `importance` is their share of the model. Only the ten links with the largest shares get a gain.
        """
        return self.evaluation.gains.copy()

    @property
    def scores_by_cutoff(self) -> pd.DataFrame:
        """Each `model`'s `value` on the `n_test` rows from each `cutoff` to the next; empty if untimed."""
        return self.evaluation.by_cutoff.copy()

    @property
    def calibration(self) -> pd.DataFrame:
        """The test rows in up to ten bins by prediction: the means `predicted` and `observed`, and `n_test`.

        For classes, that is the probability of the predicted class and how often it was right. A number adds
        the observed `lower_quartile`, `median` and `upper_quartile`.
        """
        return self.evaluation.calibration.copy()

    @property
    def leaks(self) -> pd.DataFrame:
        """What the leak check named: its `kind` and `name`, what to `exclude`, and the `message`."""
        return pd.DataFrame(
            map(vars, self.evaluation.suspects), columns=["kind", "name", "exclude", "message"]
        )

    def summary(self) -> list[str]:
        """The test in a few sentences: its rows, the score, and whether the links helped."""
        return summary.sentences(self.evaluation, self.metric)

    def predict(self, db: Base, *, at: Any = None, rows: Any = None, reasons: int = 0) -> pd.DataFrame:
        """Predict rows of any database that has the model's types.

        By default a forecast predicts the rows that its `where` admits at the end of the data, and any other
        model the objects that have no label.

        Parameters
        ----------
        db : Database
            The data that the features are computed from.
        at : date, number, or a list of them, optional
            The cutoffs at which to predict.
        rows : DataFrame, list of keys or Path, optional
            The rows to predict, with the columns key and, for a timed task, time, in that order. Or
            rows of the type's own table, of which only the keys are read.
        reasons : int
            How many of the features that moved each prediction most to give with it.

        Returns
        -------
        DataFrame
            Indexed by key, or by key and cutoff, in the order of `rows`. `prediction` is the probability of
            true (or 1), the number, or else the class, with a column `probability_CLASS` for each. Reasons
            add `reason_1` (a feature), `value_1` and `effect_1` (on the log odds, or the number), and so on.

        Examples
        --------
        >>> model = db.fit("movie.receipts", depth=0)
        >>> model.predict(db, rows=[1, 2], reasons=1).columns.tolist()
        ['prediction', 'reason_1', 'value_1', 'effect_1']
        """
        if not isinstance(db, Base):
            raise UsageError(f"`db` is an open database, not {type(db).__name__}. Give rows as rows=....")
        if not isinstance(reasons, Integral) or reasons < 0:
            raise UsageError(f"`reasons` is how many to give for each row, such as 3, not {reasons!r}.")
        count = 3 if reasons is True else min(reasons, len(self.predictor.inputs))
        stored = db.catalog.object_types.get(self.feature_set.type)
        listed = None if rows is None else _listed(rows, stored and stored.key_column)
        return predicting.predict(self, db._store, at, listed, count)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, with no pickle, no path and none of the rows it was fitted on.

        Parameters
        ----------
        path : str or Path
            The file, which `relsql.load_model` reads.

        Examples
        --------
        >>> db.fit("movie.receipts", depth=0).save("movies.model")
        >>> relsql.load_model("movies.model").label
        'movie.receipts'
        """
        file.write(self, path)

    def __repr__(self) -> str:
        found, n_features = self.evaluation, len(self.feature_set.names)
        return (
            f"<relsql.Model of {self.label}: {summary.headline(found, self.metric)} on {found.n_test:,} "
            f"held-out rows; {self.learner} on {counted(n_features, 'feature')}>"
        )

    def _repr_html_(self) -> str:
        said = [*self.summary(), *self.leaks["message"]]
        tables = self.scores.query("metric == @self.metric"), self.features.head(_FEATURES_SHOWN)
        return "".join(
            [
                f"<p>Model of <code>{escape(self.label)}</code></p>",
                *(f"<p>{escape(each)}</p>" for each in said),
                *(each.to_html(index=False, float_format=figure) for each in tables),
            ]
        )


def load_model(path: PathLike) -> Model:
    """Read a model that `Model.save` or `relsql fit` wrote. The file is data, and runs no code.

    Parameters
    ----------
    path : str or Path
        The model file.

    Returns
    -------
    Model
        It predicts as the saved one did. A damaged file, or one of a newer format, raises `StorageError`.
    """
    return Model(**vars(file.read(path)))


def _listed(rows: Any, key_column: str | None) -> pa.Table:
    if isinstance(rows, pd.MultiIndex):
        rows = rows.to_frame(index=False)
    elif isinstance(rows, list | tuple) and rows and isinstance(rows[0], list | tuple):
        rows = pd.DataFrame(rows)
    if isinstance(rows, str | Path) or hasattr(rows, "columns"):
        table = as_table(rows)
        if table.num_columns > 2 and key_column in table.column_names:
            table = table.select([key_column])
        return named_rows(table, ["key"], ["key", "cutoff"], what="`rows`")
    return pa.table({"key": to_array(rows if hasattr(rows, "__len__") else [rows])})
