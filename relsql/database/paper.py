"""The methods of `Database` that score features as Jensen & Neville (2002) do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from relsql.arguments import Names, Rng, names_unknown_options
from relsql.database.paper_paths import PaperPaths
from relsql.database.stated_task import StatedTask
from relsql.store.hubs import HubPath
from relsql.store.paths import parse_path

if TYPE_CHECKING:
    import pandas as pd

    from relsql.analysis.paper.subjects import Subjects
    from relsql.analysis.ranking.search import Search


class Paper(PaperPaths):
    @names_unknown_options
    def local_search(
        self,
        label: str | StatedTask,
        *,
        where: str | None = None,
        features: Any = None,
        depth: int = 1,
        include: Names = None,
        exclude: Names = None,
        allow: Names = None,
        paths: Names = None,
        hubs: Names = None,
    ) -> "pd.DataFrame":
        """Find the member of each family that has the highest chi-square, as the paper's search does.

        Parameters
        ----------
        label, where, features, depth, include, exclude, allow, paths, hubs
            As in `rank`.

        Returns
        -------
        DataFrame
            A row for each family. `score` is that chi-square with its sign, and `mean_chi_square` the mean
            over all `n_members`.

        Examples
        --------
        >>> db.local_search("movie.receipts", include="movie.runtime", depth=0)["feature"].tolist()
        ['runtime...']
        """
        from relsql.analysis.paper.search import local_search

        search = _search(features, depth, include, exclude, allow, paths, hubs)
        with self._task(label, where, allow) as task, search.candidates(self._store, task) as candidates:
            return local_search(candidates)

    @names_unknown_options
    def split_scores(
        self,
        label: str | StatedTask,
        *,
        splits: int = 100,
        test_share: float = 0.5,
        by: str = "self",
        where: str | None = None,
        rng: Rng = 0,
        features: Any = None,
        depth: int = 1,
        include: Names = None,
        exclude: Names = None,
        allow: Names = None,
        paths: Names = None,
        hubs: Names = None,
    ) -> "pd.DataFrame":
        """Pick each family's best member on one part of the data, and score it on the rest (Figure 7).

        Parameters
        ----------
        splits : int
            How many splits to draw.
        test_share : float
            The share of the objects that each holds out.
        by : str
            A path whose hubs stay whole. By default objects are dealt one by one, as in the paper, which
            leaves each hub on both sides.
        label, where, features, depth, include, exclude, allow, paths, hubs, rng
            As in `rank`.

        Returns
        -------
        DataFrame
            A row for each family and split. `test_score` is the member's chi-square on the held-out part,
            negative where the association turns round.

        Examples
        --------
        >>> len(db.split_scores("movie.receipts", include="movie.runtime", depth=0, splits=3))
        3
        """
        from relsql.analysis.paper.search import split_scores

        search = _search(features, depth, include, exclude, allow, paths, hubs)
        with self._task(label, where, allow) as task, search.candidates(self._store, task) as candidates:
            hub = HubPath(parse_path(candidates.study.rules.catalog, candidates.study.rules.root, by))
            return split_scores(candidates, hub, splits, test_share, rng)

    @names_unknown_options
    def signed_chi_square(
        self,
        label: str | StatedTask,
        features: Any = None,
        *,
        where: str | None = None,
        depth: int = 1,
        include: Names = None,
        exclude: Names = None,
        allow: Names = None,
        paths: Names = None,
        hubs: Names = None,
    ) -> "pd.DataFrame":
        """Score features by chi-square, signed by their correlation with the label.

        Parameters
        ----------
        features : list of str or DataFrame, optional
            Names, or columns indexed by key. By default, the members that `local_search` finds.
        label, where, depth, include, exclude, allow, paths, hubs
            As in `rank`.

        Returns
        -------
        DataFrame
            A row for each feature, scored where it is known. Where either side is numeric the score is
            n r^2, and with over two classes it has no sign.

        Examples
        --------
        >>> db.signed_chi_square("movie.receipts", ["runtime"]).round(1)
           feature  n_known  score
        0  runtime     1383   31.8
        """
        search = _search(features, depth, include, exclude, allow, paths, hubs)
        with self._subjects(label, where, search) as subjects:
            return subjects.scored()

    @names_unknown_options
    def bootstrap(
        self,
        label: str | StatedTask,
        features: Any = None,
        *,
        method: str = "hubs",
        samples: int = 500,
        confidence: float = 0.95,
        where: str | None = None,
        rng: Rng = 0,
        depth: int = 1,
        include: Names = None,
        exclude: Names = None,
        allow: Names = None,
        paths: Names = None,
        hubs: Names = None,
    ) -> "pd.DataFrame":
        """Give features' scores a variance and a percentile interval.

        Parameters
        ----------
        method : {"hubs", "links"}
            "hubs" resamples whole hubs along every hub path. "links" is the paper's method, which draws a
            feature's first links one by one, and badly understates the variance from large hubs.
        samples : int
            How many pseudosamples to draw.
        confidence : float
            The coverage of the interval.
        label, features, where, depth, include, exclude, allow, paths, hubs
            As in `signed_chi_square`.
        rng : int or Generator
            The seed.

        Returns
        -------
        DataFrame
            The rows of `signed_chi_square`, with `variance`, `score_low`, `score_high`, and the path
            `resampled`: that on which the score varies most.

        Examples
        --------
        >>> found = db.bootstrap("movie.receipts", ["runtime"], samples=50)
        >>> found.eval("0 < score_low < score < score_high").tolist()
        [True]
        """
        from relsql.analysis.paper.bootstrap import bootstrap

        search = _search(features, depth, include, exclude, allow, paths, hubs)
        with self._subjects(label, where, search) as subjects:
            return bootstrap(subjects, method, samples, confidence, rng)

    def attribute_permutation(
        self,
        label: str | StatedTask,
        features: Names,
        *,
        permutations: int = 999,
        where: str | None = None,
        allow: Names = None,
        rng: Rng = 0,
    ) -> "pd.DataFrame":
        """Test features by dealing their attribute afresh among the objects, or links, that they reach.

        This is a check on `rank`, not a substitute: it calls noise significant where the attribute follows
        its hubs' size, or is itself clustered.

        Parameters
        ----------
        features : str or list of str
            Their names.
        permutations : int
            How many times to deal the attribute.
        label, where, allow, rng
            As in `rank`.

        Returns
        -------
        DataFrame
            The rows of `signed_chi_square`, with `p_value`, and `null_95`, which 95% of the permuted scores
            stay within.

        Examples
        --------
        >>> db.attribute_permutation("movie.receipts", "runtime", permutations=19)["p_value"].tolist()
        [0.05]
        """
        from relsql.analysis.paper.attribute_permutation import attribute_permutation

        with self._subjects(label, where, _search(features, allow=allow)) as subjects:
            return attribute_permutation(subjects, permutations, rng)

    @names_unknown_options
    def compare_rankings(
        self,
        label: str | StatedTask,
        *,
        share: float = 0.5,
        subsets: int = 20,
        where: str | None = None,
        rng: Rng = 0,
        features: Any = None,
        depth: int = 1,
        include: Names = None,
        exclude: Names = None,
        allow: Names = None,
        paths: Names = None,
        hubs: Names = None,
    ) -> "pd.DataFrame":
        """Evaluate each method of `rank` by its agreement with itself on subsets, as the paper does.

        Parameters
        ----------
        share : float
            The share of the objects in a subset.
        subsets : int
            How many to draw.
        label, where, features, depth, include, exclude, allow, paths, hubs, rng
            As in `rank`.

        Returns
        -------
        DataFrame
            A row for each method and subset. `spearman` correlates the order of the families on the subset
            with the same method's on all the data, and `spearman_chi_square` with chi-square's.
            `same_first` says whether the method's first family stayed first.

        Examples
        --------
        >>> db.compare_rankings("movie.receipts", subsets=1, depth=0)["method"].tolist()
        ['p_value', 'chi_square', 'lower_bound', 'equivalence']
        """
        from relsql.analysis.paper.schemes import compare_rankings

        search = _search(features, depth, include, exclude, allow, paths, hubs)
        with self._task(label, where, allow) as task:
            return compare_rankings(self._store, task, search, share, subsets, rng)

    @contextmanager
    def _subjects(self, label: str | StatedTask, where: str | None, search: "Search") -> Iterator["Subjects"]:
        from relsql.analysis.paper.subjects import subjects

        with self._task(label, where, search.allow) as task, subjects(self._store, task, search) as found:
            yield found


def _search(
    features: Any,
    depth: int = 1,
    include: Names = None,
    exclude: Names = None,
    allow: Names = None,
    paths: Names = None,
    hubs: Names = None,
) -> "Search":
    from relsql.analysis.ranking.search import Search

    return Search(
        depth=depth, features=features, include=include, exclude=exclude, allow=allow, paths=paths, hubs=hubs
    )
