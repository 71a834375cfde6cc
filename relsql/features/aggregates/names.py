"""Column names for tools that cannot take a feature's own: XGBoost and LightGBM refuse `[`, `<`, `"`, `:`."""

import re
from collections.abc import Iterable

_WORDS = {
    "<=": "le",
    ">=": "ge",
    "!=": "ne",
    "<>": "ne",
    "==": "eq",
    "=": "eq",
    "<": "lt",
    ">": "gt",
    "[": "where",
}
_SIGNS = re.compile("|".join(map(re.escape, _WORDS)))


def safe_name(name: str) -> str:
    """The name in letters, digits and underscores.

    >>> safe_name("count(acted_in[age > 65])")
    'count_acted_in_where_age_gt_65'
    """
    worded = _SIGNS.sub(lambda sign: f" {_WORDS[sign[0]]} ", re.sub(r"(?<!\w)-(?=\d)", "minus ", name))
    return "_".join(re.findall(r"[^\W_]+", worded)) or "feature"


def distinct_names(names: Iterable[str], *, fold_case: bool) -> list[str]:
    """The names, with a number after each that repeats an earlier one."""
    taken: dict[str, str] = {}
    for name in names:
        candidate, number = name, 1
        while (identity := candidate.lower() if fold_case else candidate) in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken[identity] = candidate
    return list(taken.values())
