"""The methods of `Database` for the further analyses of Jensen & Neville (2002)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names, Rng
from relsql.database.base import Base
from relsql.errors import one_of
from relsql.store.hubs import HubPath
from relsql.store.paths import parse_path

if TYPE_CHECKING:
    import pandas as pd

    from relsql.analysis.paper.subjects import Subjects
    from relsql.analysis.ranking.search import Search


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

        with self._study(label, where, paths, hubs) as studied:
            return effective_sizes(*studied, trials, rng)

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

        with self._study(label, where, paths, hubs) as studied:
            return random_scores(*studied, trials, rng)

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

        with self._study(label, where, paths, hubs) as studied:
            return search_bias(*studied, members, trials, rng)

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

        with self._study(label, where, paths, hubs) as studied:
            return permutation_test(*studied, permutations, rng)

    def local_search(self, label: str, *, where: str | None = None, **search: Any) -> "pd.DataFrame":
        """The paper's search: a row for each family, with the member that has the highest chi-square.

        `score` is that chi-square with its sign, and `mean_chi_square` the mean over all `n_members`.
        `search` takes the arguments of `rank` that choose families: `depth`, `include`, `exclude`, `allow`.
        """
        from relsql.analysis.paper.search import local_search

        with self._task(label, where) as task, _search(search).candidates(self._store, task) as candidates:
            return local_search(candidates)

    def split_scores(
        self,
        label: str,
        *,
        splits: int = 100,
        test_share: float = 0.5,
        by: str = "self",
        where: str | None = None,
        rng: Rng = 0,
        **search: Any,
    ) -> "pd.DataFrame":
        """Scores over train and test splits: a row for each family and split (the paper's Figure 7).

        Each split picks a family's best member on its training part. `test_score` is that member's
        chi-square on the rest, negative where the association turns round. Objects are dealt one by one, as
        in the paper, which leaves each hub on both sides; `by` names a path whose hubs stay whole.
        `search` is as in `local_search`.
        """
        from relsql.analysis.paper.search import split_scores

        with self._task(label, where) as task, _search(search).candidates(self._store, task) as candidates:
            hub = HubPath(parse_path(candidates.study.rules.catalog, candidates.study.rules.root, by))
            return split_scores(candidates, hub, splits, test_share, rng)

    def signed_chi_square(
        self, label: str, features: Any = None, *, where: str | None = None, **search: Any
    ) -> "pd.DataFrame":
        """A row for each feature: its chi-square where it is known, signed by its correlation with the label.

        Where either is numeric the score is n r^2, and with over two classes it has no sign. `features` is
        a list of names, a DataFrame indexed by key, or None for the members that `local_search` finds.
        """
        with self._subjects(label, where, features, search) as subjects:
            return subjects.scored()

    def bootstrap(
        self,
        label: str,
        features: Any = None,
        *,
        method: str = "hubs",
        samples: int = 500,
        confidence: float = 0.95,
        where: str | None = None,
        rng: Rng = 0,
        **search: Any,
    ) -> "pd.DataFrame":
        """The rows of `signed_chi_square`, with each score's `variance` and percentile interval.

        "hubs" resamples whole hubs along every hub path and reports the path, `resampled`, on which the score
        varies most; `paths` and `hubs` add to those. "links" is the paper's method, which draws a feature's
        first links one by one and badly understates the variance that comes from large hubs.
        """
        from relsql.analysis.paper.bootstrap import bootstrap

        with self._subjects(label, where, features, search) as subjects:
            return bootstrap(subjects, method, samples, confidence, rng)

    def check_pseudosamples(
        self,
        label: str,
        paths: Names = None,
        *,
        method: str = "hubs",
        samples: int = 20,
        where: str | None = None,
        hubs: Names = None,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Whether pseudosamples resemble the data: a row for each hub path and quantity.

        The quantities are the counts of linked objects, L, C', and each attribute's mean or the share of its
        commonest value. `mean`, `low` and `high` are their mean, least and greatest over the pseudosamples.
        """
        from relsql.analysis.paper.pseudosamples import check_pseudosamples

        with self._study(label, where, paths, hubs) as studied:
            return check_pseudosamples(*studied, method, samples, rng)

    def attribute_permutation(
        self,
        label: str,
        features: Names,
        *,
        permutations: int = 999,
        where: str | None = None,
        allow: Names = None,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """The rows of `signed_chi_square`, each with a p-value from permuting the feature's attribute.

        Known values are dealt afresh among the objects, or links, that the path reaches. This is a check on
        `rank`, not a substitute: it calls noise significant where the attribute follows its hubs' size, or
        is itself clustered.
        """
        from relsql.analysis.paper.attribute_permutation import attribute_permutation

        with self._subjects(label, where, features, {"allow": allow}) as subjects:
            return attribute_permutation(subjects, permutations, rng)

    def compare_rankings(
        self,
        label: str,
        *,
        share: float = 0.5,
        subsets: int = 20,
        where: str | None = None,
        rng: Rng = 0,
        **search: Any,
    ) -> "pd.DataFrame":
        """The paper's evaluation of ranking methods: a row for each method of `rank` and random subset of X.

        `spearman` correlates the order of the families on the subset with the same method's on all the data,
        and `spearman_chi_square` with chi-square's on all the data. `same_first` says whether the method's
        first family stayed first. `search` is as in `local_search`.
        """
        from relsql.analysis.paper.schemes import compare_rankings

        with self._task(label, where) as task:
            return compare_rankings(self._store, task, _search(search), share, subsets, rng)

    @contextmanager
    def _subjects(
        self, label: str, where: str | None, features: Any, search: dict[str, Any]
    ) -> Iterator["Subjects"]:
        from relsql.analysis.paper.subjects import subjects

        chosen = _search(search | {"features": features})
        with self._task(label, where) as task, subjects(self._store, task, chosen) as found:
            yield found


def _search(arguments: dict[str, Any]) -> "Search":
    from relsql.analysis.ranking.search import Search

    for name in arguments:
        one_of("argument", name, ("depth", "features", "include", "exclude", "allow", "paths", "hubs"))
    return Search(**arguments)
