"""Effective sample size over linkage and autocorrelation, for hubs of equal size."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from relsql.arguments import Rng
from relsql.errors import UsageError, at_least, one_of
from relsql.stats.effective_size import RULES, Rule, effective_size_interval
from relsql.stats.linked_labels import equal_hub_sizes, random_scores, variance_inflation

_TENTHS = tuple(step / 10 for step in range(11))


def effective_size_surface(
    linkage: Sequence[float] = _TENTHS[:-1],
    autocorrelation: Sequence[float] = _TENTHS,
    *,
    n: int = 1000,
    sets: int = 10_000,
    rule: Rule = "critical_value",
    rng: Rng = 0,
) -> pd.DataFrame:
    """Effective sample size at each L and C', from `sets` data sets of `n` objects: the paper's Figure 4.

    There is a row for each pair of values, with `n_y` hubs, and `effective_n` with its simulation interval.
    `rule` is as in `Database.diagnose`.
    """
    at_least("n", n, 2)
    at_least("sets", sets, 200)
    one_of("rule", rule, RULES)
    rng, rows = np.random.default_rng(rng), []
    for each_linkage, each_autocorrelation in product(linkage, autocorrelation):
        point = {"linkage": each_linkage, "autocorrelation": each_autocorrelation}
        check_unit_range(**point)
        sizes = equal_hub_sizes(n, each_linkage)
        scores = random_scores(sizes, each_autocorrelation, sets, rng)
        rows.append(point | {"n_x": n, "n_y": len(sizes)} | effective_size_interval(scores, n, 1, rule))
    return pd.DataFrame(rows)


def contour_surface(n: int = 1000) -> pd.DataFrame:
    """What `effective_size_surface` tends to with many sets and hubs, on a grid fine enough to draw."""
    points = product(
        [*np.linspace(0, 0.9, 46), *(1 - np.geomspace(0.09, 0.001, 20))], np.linspace(0, 1, 51) ** 2
    )
    rows = [(x, y, n, n / variance_inflation(equal_hub_sizes(n, x), y)) for x, y in points]
    return pd.DataFrame(rows, columns=["linkage", "autocorrelation", "n_x", "effective_n"])


def check_unit_range(**values: float) -> None:
    for name, value in values.items():
        if not 0 <= value <= 1:
            raise UsageError(f"{name} must be between 0 and 1, not {value}.")
