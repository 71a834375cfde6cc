"""The two ranking schemes of the paper's section 4.2, and its evaluation of rankings on subsets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from relsql import progress
from relsql.analysis.paper.bootstrap import HubBootstrap
from relsql.analysis.paper.search import scores
from relsql.analysis.ranking import table
from relsql.analysis.ranking.family import in_blocks
from relsql.analysis.ranking.search import Candidates, Search
from relsql.analysis.ranking.table import Options, Ordering
from relsql.arguments import Rng
from relsql.errors import UsageError, at_least
from relsql.stats.resampling import equivalence_classes
from relsql.store.connection import Store
from relsql.tasks.task import Task

SCHEMES = {
    "lower_bound": Ordering({"lower_bound": False}),
    "equivalence": Ordering({"equivalence_class": True, "variance": True}),
}

_SAMPLES = 400
_COMPARED = {"p_value": Ordering({"p_value": True}), "chi_square": table.METHODS["chi_square"], **SCHEMES}


def rank_by_scheme(candidates: Candidates, options: Options, rng: Rng) -> pd.DataFrame:
    """`rank` by one of `SCHEMES`, which reorders the members that chi-square picks."""
    frame = _with_variances(candidates, options, rng)
    frame.attrs["method"] = options.method
    return table.ordered(frame, SCHEMES[options.method])


def compare_rankings(
    store: Store, task: Task, search: Search, share: float, subsets: int, rng: Rng
) -> pd.DataFrame:
    at_least("subsets", subsets, 1)
    if not 0 < share < 1:
        raise UsageError(f"share must be between 0 and 1, not {share}.")
    seed, *salts = np.random.default_rng(rng).integers(2**62, size=1 + subsets).tolist()
    rows = []

    def places(where: str) -> pd.DataFrame:
        with search.candidates(store, task.only(where)) as candidates:
            return _places(_with_variances(candidates, Options(), seed))

    whole = places("TRUE")
    with progress.task("Ranking subsets", subsets) as advance:
        for subset, salt in enumerate(salts):
            part = places(f"md5_number(key || ':{salt}') % 1000000 < {round(share * 1e6)}")
            for method, order in part.items():
                same_first = order.idxmin() == whole[method].idxmin()
                agreements = (_spearman(order, whole[each]) for each in (method, "chi_square"))
                rows.append((method, subset, *agreements, same_first))
            advance(1)
    columns = ["method", "subset", "spearman", "spearman_chi_square", "same_first"]
    return pd.DataFrame(rows, columns=columns)


def _spearman(left: pd.Series, right: pd.Series) -> float:
    """A frame's method, since that of a series imports scipy.stats, which takes a second."""
    return pd.DataFrame({"left": left, "right": right}).corr("spearman").to_numpy()[0, 1]


def _places(frame: pd.DataFrame) -> pd.DataFrame:
    """Each testable family's place under each method."""
    frame = frame[frame["chi_square"].notna()]
    orders = {name: table.ordered(frame, ordering) for name, ordering in _COMPARED.items()}
    return pd.DataFrame(
        {
            name: order.reset_index().set_index(["path", "attribute"])["index"]
            for name, order in orders.items()
        }
    )


def _with_variances(candidates: Candidates, options: Options, rng: Rng) -> pd.DataFrame:
    """The ranking by chi-square, with what the hub bootstrap says of each family's best score."""
    frame = table.rank(candidates, replace(options, method="chi_square"), rng)
    bootstrap, shown = HubBootstrap(candidates.study, candidates.hubs, _SAMPLES, rng), set(frame["feature"])
    parts: dict[str, np.ndarray] = {}
    for block in in_blocks(candidates.families()):
        columns = {name: position for position, name in enumerate(block.names) if name in shown}
        values = block.values(columns.values())
        # A pseudosample that turns the association round counts against the feature.
        draws = bootstrap.draws(values)[0] * np.sign(scores(candidates.study, values))
        parts |= dict(zip(columns, draws.T, strict=True))
    spread = pd.DataFrame(parts)[frame["feature"]]
    frame["variance"], frame["lower_bound"] = spread.var().to_numpy(), spread.quantile(0.05).to_numpy()
    frame["equivalence_class"] = equivalence_classes(
        frame["chi_square"].fillna(-1).to_numpy(), spread.fillna(-np.inf).to_numpy()
    )
    return frame
