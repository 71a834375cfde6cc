"""The methods of `Database` for the further analyses of Jensen & Neville (2002)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.database.base import Base

if TYPE_CHECKING:
    import pandas as pd


class Paper(Base):
    def effective_size(
        self,
        label: str,
        *,
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        trials: int = 2000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Effective sample size by both of the paper's rules: a row for each path, `self` too, and rule.

        `effective_n_low` and `effective_n_high` are the 95% interval that the finite number of `trials`
        leaves. They do not cover the sampling error of the data itself.
        """
        from relsql.analysis.paper.noise_scores import effective_sizes

        return effective_sizes(*self._study(label, where, paths, hubs), trials, rng)

    def random_scores(
        self,
        label: str,
        *,
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        trials: int = 1000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Signed chi-square of random `Mode` features: a row for each path and trial (the paper's Figure 5).

        The sign is that of the correlation with the label. A label with over two classes gives no sign.
        """
        from relsql.analysis.paper.noise_scores import random_scores

        return random_scores(*self._study(label, where, paths, hubs), trials, rng)

    def search_bias(
        self,
        label: str,
        *,
        members: Sequence[int] = (1, 2, 5, 10, 20, 50),
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        trials: int = 2000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """What searching a family of pure noise adds to its score: a row for each path and family size.

        `variance` is that of the path's signed scores, `mean_score` the chi-square to expect from one random
        feature, `best_score` that from the best of `members`, and `bias` their difference.
        """
        from relsql.analysis.paper.noise_scores import search_bias

        return search_bias(*self._study(label, where, paths, hubs), members, trials, rng)

    def permutation_test(
        self,
        label: str,
        paths: Names = None,
        *,
        where: str | None = None,
        hubs: Names = None,
        permutations: int = 999,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Test whether a label is autocorrelated at all: a row for each hub path, or for each of `paths`.

        The null hypothesis is that the labels were dealt to X at random. `p_value` is the share of
        permutations, the real one included, whose C' is at least as far from 0. `null_mean` is their mean C',
        and 95% of them lie within `null_95` of 0.
        """
        from relsql.analysis.paper.permutation import permutation_test

        return permutation_test(*self._study(label, where, paths, hubs), permutations, rng)
