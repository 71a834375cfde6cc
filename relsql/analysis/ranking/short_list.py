"""The few features that each add something, chosen one at a time, and those that only repeat them.

At step k of m families, the best is accepted if its p-value, given those before it, is at most
`k q / (m + 1 - k (1 - q))`, which keeps the share of false ones near q.
"""

import heapq
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from relsql.analysis.ranking.dependence import Dependence
from relsql.analysis.ranking.family import Family
from relsql.analysis.ranking.scoring import Scored, retest
from relsql.stats import workspace
from relsql.stats.mixed.controls import Control
from relsql.stats.standardised import Standardised

MAX_STEPS = 10

# A family with a greater p-value of its own is not considered, and at most so many are.
_CONSIDERED = 0.2
_MAX_POOL = 300
# The variances are fitted again once the listed features explain this share of the label at their level.
_REFIT_SHARE = 0.1
# A feature that is not listed repeats the list when that leaves it less than this share of its z.
_REPEATS = 0.7
# With less than this it is a near copy, and is not listed however significant the remainder may be.
_NEAR_COPY = 0.3


@dataclass(order=True)
class _Entry:
    """A family, narrowed to its best member.

    `search` is what the search within it added to the log p-value.
    """

    strength: float
    row: dict = field(compare=False)
    family: Family = field(compare=False)
    search: float = field(compare=False)
    share: float = field(compare=False)
    # Its z under the model: alone, and then after each step.
    z: list[float] = field(compare=False)

    @property
    def left(self) -> float:
        """The share of its z that the list has left it, which is negative if the list has turned it."""
        return self.z[-1] / self.z[0]


class ShortList:
    """Keeps the strongest families' columns as they pass, as far as memory allows."""

    def __init__(self, dependence: Dependence) -> None:
        self._dependence, self._pool = dependence, list[_Entry]()

    def consider(self, scored: Scored) -> None:
        row, family = scored.row, scored.family
        if row["log_p"] < np.log(_CONSIDERED) and not np.isnan(row["z"]) and family.modelled:
            search = max(row["log_p"] - scored.log_p, 0)
            entry = _Entry(-row["log_p"], row, family, search, scored.share, [scored.model_z])
            heapq.heappush(self._pool, entry)
            while len(self._pool) > _MAX_POOL or (
                len(self._pool) > 2 and self._bytes() > workspace.block_bytes()
            ):
                heapq.heappop(self._pool)

    def mark(self, n_families: int, alpha: float) -> None:
        """Set `step` in the rows of the listed families, and `like` in those that repeat one of them."""
        pool = sorted(self._pool, key=lambda each: (-round(each.strength, 3), each.row["feature"]))
        rest, log_p = list(pool), -np.array([each.strength for each in pool])
        dependence, listed, controls, explained = self._dependence, list[str](), tuple[Control, ...](), 0.0
        for step in range(1, MAX_STEPS + 1):
            if not rest or log_p.min() > np.log(step * alpha / (n_families + 1 - step * (1 - alpha))):
                break
            best = rest.pop(int(np.isclose(log_p, log_p.min(), rtol=1e-3).argmax()))
            best.row["step"] = step
            listed.append(best.row["feature"])
            if not rest:
                break
            controls += (Control(Standardised.of(best.family.members[0].values()[:, None]).values),)
            explained += best.share
            dependence = dependence.adjusted_for(controls, refit=explained > _REFIT_SHARE)
            explained *= explained <= _REFIT_SHARE
            scores = retest(dependence, [each.family for each in rest])
            for entry, z, share in zip(rest, scores.model_z, np.nan_to_num(scores.share), strict=True):
                entry.z.append(np.nan_to_num(z))
                entry.share = share
            log_p = np.nan_to_num(scores.log_p) + [each.search for each in rest]
            kept = np.array([each.left > _NEAR_COPY for each in rest])
            rest, log_p = list(compress(rest, kept)), log_p[kept]
        for entry in pool:
            if "step" not in entry.row and entry.strength > -np.log(alpha) and entry.left < _REPEATS:
                entry.row["like"] = listed[(np.diff(entry.z) / entry.z[0]).argmin()]

    def _bytes(self) -> int:
        controls = {control for each in self._pool for control in each.family.controls}
        return 12 * len(self._dependence.study) * len(self._pool) + sum(
            each.columns.nbytes for each in controls
        )
