"""The methods of `Database` that judge paths as Jensen & Neville (2002) do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.database.base import Base
from relsql.database.stated_task import StatedTask

if TYPE_CHECKING:
    import pandas as pd


class PaperPaths(Base):
    def effective_size(
        self,
        label: str | StatedTask,
        *,
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        trials: int = 2000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Estimate the effective sample size by both of the paper's rules.

        Parameters
        ----------
        label, where, paths, hubs, trials, rng
            As in `diagnose`.

        Returns
        -------
        DataFrame
            A row for each path, `self` too, and rule. `effective_n_low` and `effective_n_high` are the 95%
            interval that the finite number of `trials` leaves, without the sampling error of the data.

        Examples
        --------
        >>> sizes = db.effective_size("movie.receipts", paths="made", trials=200)
        >>> sizes.groupby("path")["effective_n"].max().lt(200).to_dict()
        {'made': True, 'self': False}
        """
        from relsql.analysis.paper.noise_scores import effective_sizes

        with self._study(label, where, paths, hubs) as studied:
            return effective_sizes(*studied, trials, rng)

    def random_scores(
        self,
        label: str | StatedTask,
        *,
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        trials: int = 1000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Score random `Mode` features by signed chi-square: the paper's Figure 5.

        Parameters
        ----------
        label, where, paths, hubs, trials, rng
            As in `diagnose`.

        Returns
        -------
        DataFrame
            A row for each path and trial. The sign is that of the correlation with the label; a label
            with over two classes gives none.

        Examples
        --------
        >>> db.random_scores("movie.receipts", paths="made", trials=50)["path"].value_counts().to_dict()
        {'made': 50, 'self': 50}
        """
        from relsql.analysis.paper.noise_scores import random_scores

        with self._study(label, where, paths, hubs) as studied:
            return random_scores(*studied, trials, rng)

    def search_bias(
        self,
        label: str | StatedTask,
        *,
        members: Sequence[int] = (1, 2, 5, 10, 20, 50),
        where: str | None = None,
        paths: Names = None,
        hubs: Names = None,
        trials: int = 2000,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Measure what searching a family of pure noise adds to its score.

        Parameters
        ----------
        members : sequence of int
            The sizes of family to try.
        label, where, paths, hubs, trials, rng
            As in `diagnose`.

        Returns
        -------
        DataFrame
            A row for each path and size. `variance` is that of the path's signed scores, `mean_score` the
            chi-square to expect of one random feature, `best_score` that of the best of `members`, and
            `bias` their difference.

        Examples
        --------
        >>> found = db.search_bias("movie.receipts", members=[10], paths="made", trials=200)
        >>> found["bias"].gt(0).tolist()
        [True, True]
        """
        from relsql.analysis.paper.noise_scores import search_bias

        with self._study(label, where, paths, hubs) as studied:
            return search_bias(*studied, members, trials, rng)

    def permutation_test(
        self,
        label: str | StatedTask,
        paths: Names = None,
        *,
        where: str | None = None,
        hubs: Names = None,
        permutations: int = 999,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Test whether a label is autocorrelated at all, against labels that are dealt at random.

        Parameters
        ----------
        permutations : int
            How many times to deal them.
        label, paths, where, hubs, rng
            As in `diagnose`.

        Returns
        -------
        DataFrame
            A row for each hub path. `p_value` is the share of permutations, the real one included, whose
            C' is at least as far from 0. `null_mean` is their mean C', and 95% lie within `null_95` of 0.

        Examples
        --------
        No permutation of 19 comes near the studios' own autocorrelation:

        >>> db.permutation_test("movie.receipts", "made", permutations=19)["p_value"].tolist()
        [0.05]
        """
        from relsql.analysis.paper.permutation import permutation_test

        with self._study(label, where, paths, hubs) as studied:
            return permutation_test(*studied, permutations, rng)

    def check_pseudosamples(
        self,
        label: str | StatedTask,
        paths: Names = None,
        *,
        method: str = "hubs",
        samples: int = 20,
        where: str | None = None,
        hubs: Names = None,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Check whether the bootstrap's pseudosamples resemble the data.

        Parameters
        ----------
        method, samples
            As in `bootstrap`.
        label, paths, where, hubs, rng
            As in `diagnose`.

        Returns
        -------
        DataFrame
            A row for each hub path and quantity: the counts of linked objects, L, C', and each attribute's
            mean or the share of its commonest value. `mean`, `low` and `high` are their mean, least and
            greatest over the pseudosamples.

        Examples
        --------
        >>> found = db.check_pseudosamples("movie.receipts", "made", samples=2).set_index("quantity")
        >>> int(found.loc["n_y", "original"])
        128
        """
        from relsql.analysis.paper.pseudosamples import check_pseudosamples

        with self._study(label, where, paths, hubs) as studied:
            return check_pseudosamples(*studied, method, samples, rng)
