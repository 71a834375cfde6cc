"""Iterated classification (Cumby and Roth, section 6): predictions become data for the next stage."""

import logging
from typing import Any, Self

import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from relsql.database import Database
from relsql.errors import DataError, UsageError, at_least
from relsql.features.languages.lexicon import Lexicon
from relsql.features.languages.result import Extraction
from relsql.features.languages.translation import Generators

logger = logging.getLogger("relsql")


class IteratedClassifier(BaseEstimator):
    """Predict a label, write the predictions as `into`, and predict again from them until nothing changes.

    `label` is an attribute, as `type.attribute`, or with `pairs` a link. `generators` read neighbours' labels
    through `into`, an attribute or link that does not exist yet, and never through the label itself. Training
    fills `into` with the true labels of the training examples alone; no example sees its own.

    Links start from none. Attributes start from a first classifier, which is trained with `into` empty.
    """

    def __init__(
        self,
        estimator: Any,
        type: str,
        generators: Generators,
        *,
        label: str,
        into: str,
        pairs: Any = None,
        values: str | None = None,
        min_count: int = 1,
        max_rounds: int = 100,
    ) -> None:
        self.estimator = estimator
        self.type = type
        self.generators = generators
        self.label = label
        self.into = into
        self.pairs = pairs
        self.values = values
        self.min_count = min_count
        self.max_rounds = max_rounds

    def fit(self, db: Database, where: str | None = None) -> Self:
        """Learn from the labelled examples that meet `where`. The database is left as it was."""
        truth = db.extract(self.type, "*", label=self.label, where=where, pairs=self.pairs)
        if not truth.keys:
            raise DataError(f"No example has a known {self.label}, so there is nothing to learn from.")
        link = None if self.pairs is None else db.catalog.link_type(self.label)
        self.link_types_ = link and (link.source_type, link.target_type)
        self._check_free(db)
        labels = _series(truth, truth.labels)
        self._write(db, labels)
        try:
            self.stages_ = [self._stage(db, where)]
            if link is None:
                self._write(db, labels.iloc[:0])
                self.stages_.insert(0, self._stage(db, where))
        finally:
            db.drop(self._place(db))
        return self

    def predict(
        self,
        db: Database,
        where: str | None = None,
        *,
        pairs: Any = None,
        known: str | None = None,
        replace: bool = False,
    ) -> pd.Series:
        """Predictions by key for the examples that meet `where`. They stay in the database as `into`.

        `pairs` are the candidates, if not those given before. Examples that meet the condition `known` lend
        their true labels, and are not predicted. `replace` overwrites an `into` that exists. Afterwards,
        `n_rounds_` and `converged_` say how it ended.
        """
        check_is_fitted(self)
        at_least("max_rounds", self.max_rounds, 1)
        if not replace:
            self._check_free(db)
        pairs = self.pairs if pairs is None else pairs
        lent = db.extract(self.type, "*", label=self.label, where=known, pairs=pairs) if known else None
        evidence = (
            _series(lent, lent.labels) if lent else pd.Series([], dtype=self.stages_[0][1].classes_.dtype)
        )
        self._write(db, evidence.iloc[:0] if self.pairs is None else evidence)
        rounds: list[pd.Series] = []
        while len(rounds) < self.max_rounds and not any(rounds[-1].equals(each) for each in rounds[:-1]):
            lexicon, estimator = self.stages_[-1 if rounds else 0]
            features = self._extract(db, where=where, pairs=pairs, lexicon=lexicon)
            if not features.keys:
                raise DataError("There are no examples to predict.")
            predicted = _series(features, estimator.predict(features.matrix))
            rounds.append(predicted[~predicted.index.isin(evidence.index)])
            self._write(db, pd.concat([evidence, rounds[-1]]) if known else rounds[-1])
        self.n_rounds_, self.converged_ = len(rounds), len(rounds) > 1 and rounds[-1].equals(rounds[-2])
        if not self.converged_ and len(rounds) > 1:
            logger.warning(
                f"After {len(rounds)} rounds, {(rounds[-1] != rounds[-2]).sum():,} of {len(rounds[-1]):,} "
                "predictions still change. These are the last round's."
            )
        return rounds[-1].rename(self.into)

    def _extract(self, db: Database, **options: Any) -> Extraction:
        return db.extract(self.type, self.generators, hide=self.into, values=self.values, **options)

    def _stage(self, db: Database, where: str | None) -> tuple[Lexicon, Any]:
        features = self._extract(
            db, label=self.label, where=where, pairs=self.pairs, min_count=self.min_count
        )
        if features.reads_labels:
            raise UsageError(
                f"The generators read {self.label}, which would show the answers. Read {self.into} instead."
            )
        # A stage with no features yet can still learn how common each class is.
        lexicon = features.lexicon if features.names else Lexicon(["*"])
        matrix = features.matrix if features.names else sparse.csr_matrix((len(features.keys), 1))
        return lexicon, clone(self.estimator).fit(matrix, features.labels)

    def _place(self, db: Database) -> str:
        return (
            f"links.{self.into}"
            if self.link_types_
            else f"{db.catalog.object_type(self.type).name}.{self.into}"
        )

    def _check_free(self, db: Database) -> None:
        names = db.catalog.link_types if self.link_types_ else db.catalog.object_type(self.type).attributes
        if self.into.lower() in map(str.lower, names):
            raise UsageError(
                f"{self.into} exists, and predictions would overwrite it. Drop it, or choose another `into`. "
                "predict also takes replace=True."
            )

    def _write(self, db: Database, labels: pd.Series) -> None:
        if not self.link_types_:
            frame = pa.table(
                {"__of": pa.array(labels.index.astype(str), pa.string()), self.into: pa.array(labels)}
            )
            # It holds the label or a guess at it, so no automatic feature may read it.
            db.add_attributes(self.type, frame, key="__of", replace=True, outcomes=[self.into])
            return
        source, target = self.link_types_
        linked = labels.index[labels.to_numpy(bool)]
        ends = [pa.array([pair[end] for pair in linked], pa.string()) for end in (0, 1)]
        frame = pa.table(ends if source.lower() == self.type.lower() else ends[::-1], ["x", "y"])
        db.add_links(self.into, frame, source={source: "x"}, target={target: "y"}, replace=True)


def _series(examples: Extraction, labels: Any) -> pd.Series:
    return pd.Series(labels, pd.Index(examples.keys))
