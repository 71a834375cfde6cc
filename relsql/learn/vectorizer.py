"""The feature languages as a scikit-learn transformer."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from relsql.arguments import Names
from relsql.database import Database
from relsql.features.languages.result import Extraction
from relsql.features.languages.translation import Generators
from relsql.learn.labels import has_wildcard, stored_label


class DescriptionVectorizer(TransformerMixin, BaseEstimator):
    """Turn keys into the features that some descriptions or RGFs generate.

    X is a list or a column of keys, two columns of key and cutoff or, with `pairs=True`, rows of two keys.
    `fit` fixes the columns, as `lexicon_`. Name the `label`, so that no example's features show its own; it
    need not be known for the keys that are transformed. `rgf.attributes()` needs it, or else `label=False`,
    which says that the database does not hold it. The other parameters are those of `Database.extract`.
    """

    def __init__(
        self,
        db: Database,
        type: str,
        generators: Generators,
        *,
        label: Names | Literal[False] = None,
        cutoff: Any = None,
        pairs: bool = False,
        within: str | None = None,
        roles: str = "some",
        values: str | None = None,
        weights: Mapping[str, str] | None = None,
        hide: Names = None,
        min_count: int = 1,
    ) -> None:
        self.db = db
        self.type = type
        self.generators = generators
        self.label = label
        self.cutoff = cutoff
        self.pairs = pairs
        self.within = within
        self.roles = roles
        self.values = values
        self.weights = weights
        self.hide = hide
        self.min_count = min_count

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> csr_matrix:
        result = self._extract(X, min_count=self.min_count)
        self.lexicon_ = result.lexicon
        return result.matrix

    def transform(self, X: Any) -> csr_matrix:
        check_is_fitted(self)
        return self._extract(X, lexicon=self.lexicon_).matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.lexicon_.names, dtype=object)

    def _extract(self, X: Any, **options: Any) -> Extraction:
        width = X.shape[1] if len(getattr(X, "shape", ())) == 2 else None
        if self.pairs:
            options |= {"pairs": X, "cutoff": self.cutoff}
        elif width == 2 and self.cutoff is None:
            options["cutoff"] = X if hasattr(X, "columns") else pd.DataFrame(X).infer_objects()
        else:
            options |= {"keys": np.asarray(X)[:, 0] if width == 1 else X, "cutoff": self.cutoff}
        options["label"] = stored_label(
            self.label, automatic=not self.pairs and has_wildcard(self.generators)
        )
        for name in ("within", "roles", "values", "weights", "hide"):
            options[name] = getattr(self, name)
        return self.db.extract(self.type, self.generators, **options)
