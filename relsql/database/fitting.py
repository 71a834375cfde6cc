"""The method of `Database` that fits a model."""

from typing import TYPE_CHECKING, Any

from relsql.arguments import Names, Rng
from relsql.database.base import Base
from relsql.database.stated_task import StatedTask, label_question

if TYPE_CHECKING:
    from relsql.database.model import Model


class Fitting(Base):
    def fit(
        self,
        label: str | StatedTask,
        *,
        where: str | None = None,
        test_from: Any = None,
        test: str | None = None,
        metric: str | None = None,
        learner: Any = None,
        gap: Any = None,
        features: Names = None,
        depth: int | None = None,
        window: Any = None,
        include: Names = None,
        exclude: Names = None,
        allow: Names = None,
        neighbor_labels: bool = True,
        max_features: int | None = None,
        paths: Names = None,
        hubs: Names = None,
        rng: Rng = 0,
    ) -> "Model":
        """Fit a model to a task, score it on rows that it has not seen, and fit it again on all rows.

        A timed task is tested on its latest fifth, and trained on the labels known before that starts. An
        untimed one is tested on a quarter made of whole hubs. Every choice is made inside the training rows.

        Parameters
        ----------
        label : str or task
            What to predict: a label, or a task from `task`.
        where : str, optional
            With a label, a condition that keeps some of the rows.
        test_from : date or number, optional
            Test on the rows from this time on.
        test : str, optional
            Test on the objects that meet this condition, such as ``"split = 'test'"``.
        metric : str, optional
            What to aim at. By default `auc` for two classes, `accuracy` for more, and `mae` for a number,
            which predicts its median. `rmse` predicts its mean, and `log_loss` suits any classes.
        learner : str or scikit-learn estimator, optional
            `boosting` or `linear`. By default both are tuned, and averaged unless one is clearly better.
        gap : length of time, or a pair of them, optional
            How old the data will be at a row's time, such as ``"7 days"``, or from ``(0, "2 years")``.
        features : list of str, optional
            Features by name, in place of the enumerated ones or, with `depth`, beside them.
        depth : int, optional
            How many links away to enumerate features. By default 2, but a forecast then leaves out what other
            objects did at its hubs, such as all the sales of a customer's products, which is slow to compute.
        window, include, exclude, allow : optional
            As for `features`.
        neighbor_labels : bool
            Whether the model may read other rows' labels, where that helps on validation rows.
        max_features : int, optional
            How many features to keep, the most promising first. By default 500 beyond own attributes.
        paths, hubs : list of str, optional
            The hub paths, and the attributes whose values are hubs, to hold out whole. By default
            both are found. `hubs=[]` takes no attribute.
        rng : int or Generator
            The seed of the split and of the learners.

        Returns
        -------
        Model
            With `scores`, `gains`, `features`, `predict` and `save`.

        Examples
        --------
        >>> model = db.fit("movie.receipts", depth=1)
        >>> model.scores.query("metric == 'auc'")["model"].tolist()
        ['constant', 'own attributes', 'relsql']
        >>> model.evaluation.tested_on
        'whole held-out hubs of made'
        """
        import numpy as np

        from relsql.database.model import Model
        from relsql.features.aggregates.request import FeatureRequest
        from relsql.models.fitting import FitRequest

        seed = int(np.random.default_rng(rng).integers(2**31))
        wanted = FeatureRequest(
            features,
            depth=depth,
            window=window,
            include=include,
            exclude=exclude,
            allow=allow,
            neighbor_labels=neighbor_labels,
            rng=seed,
        )
        request = FitRequest(
            features=wanted,
            max_features=max_features,
            seed=seed,
            metric=metric,
            learner=learner,
            test_from=test_from,
            test=test,
            paths=paths,
            hubs=hubs,
            gap=gap,
        )
        return Model(**vars(request.fit(self._store, label_question(label, where))))
