"""Weigh the evidence that a column refers to a key. Every weight is a natural logarithm of odds."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Set
from dataclasses import dataclass, field

from relsql.load.discover import names
from relsql.load.discover.names import ColumnWords, Match
from relsql.load.discover.profiles import WHOLE, ColumnProfile
from relsql.load.discover.schema import Schema

# A name with this weight points to the table: half of the values must join, where otherwise nine in ten must.
NAMED = 0.0
# Numbers that join so far beyond chance are a reference even if most dangle, as they do in an extract.
_BEYOND_CHANCE = 15.0
# By how well the name matches: for an id, for a code such as `order_no`, and for other numbers.
_NAME_WEIGHTS = {
    Match.WHOLE: (8, 5, 2.5),
    Match.ROLE: (6, 5, -2),
    Match.SHORT: (4, 2, -12),
    Match.HINT: (0.5, -3, -12),
    Match.NONE: (-2, -6, -12),
}
# The largest value of an unrelated column of whole numbers is spread over about this many powers of e.
_SCALES = 8
# And this is the chance that it is any one round number, such as 50 or 1000.
_ROUND = 0.015
# With fewer keys than this, two unrelated tables often have equally many.
_FEW_KEYS = 20
_ROLES = names.PARENTS | names.PERSON_ROLES | names.ENDS


@dataclass(eq=False)
class TargetKey:
    """A unique column that others may refer to. That of a stored type may have no `profile`.

    `present` holds all of its values that any column has among its probes and near misses, unless its values
    are the whole numbers of a `run`.
    """

    table: str
    name: ColumnWords
    profile: ColumnProfile | None
    is_primary: bool = True
    present: Set[str] = field(default=frozenset(), repr=False)
    run: range | None = None

    def among(self, values: Set[str]) -> Set[str]:
        """Those of some probes or near misses that it has."""
        if self.run is None:
            return values & self.present
        return {value for value in values if WHOLE.fullmatch(value) and int(value) in self.run}

    def joined(self, source: ColumnProfile) -> Set[str]:
        """The probes of a column that it has."""
        if self.run is None:
            return self.among(source.probes)
        numbers, texts = source.whole_probes
        start, stop = bisect_left(numbers, self.run.start), bisect_left(numbers, self.run.stop)
        return source.probes if stop - start == len(source.probes) else frozenset(texts[start:stop])

    def __str__(self) -> str:
        return f"{self.table}.{self.profile.column.name if self.profile else 'key'}"


def name_weight(source: ColumnProfile, target: TargetKey, schema: Schema) -> float:
    """The odds of a reference, before any value is looked at."""
    name, is_text = source.name, source.form == "text"
    match = schema.matches(source)[target.table]
    is_own = target.table == source.table.name
    # In their own tables, `rating` and `track_number` describe the row; only `comment_id` may name another.
    if (is_own and match == Match.WHOLE and not name.is_id) or (name.is_count and not is_text):
        match = Match.NONE
    weight = _NAME_WEIGHTS[match][0 if name.is_id else 1 if name.is_code or is_text else 2]
    if is_text:
        weight = max(weight, -3)
    elif match == Match.NONE and name.has(names.CATEGORIES | names.SEQUENCES | names.PERIODS):
        weight -= 4
    weights = [weight]
    if not (target.name.is_generic or is_own) and name.plain == target.name.plain:
        weights.append(weight if _is_side_counter(target, schema) else 8 if name.is_id else 4)
    elif not target.name.is_generic and name.ends_with(target.name) and not _is_side_counter(target, schema):
        weights.append(6 if name.is_id else 2 if source.form == "date" or is_text else -2)
    if schema.best_match(source) < Match.ROLE:
        weights.append(_role_weight(source, target, schema))
    elif match < Match.ROLE:
        weights[0] -= 4
    is_borrowed = match < Match.ROLE and target.profile and not schema.owns(target.profile)
    return max(weights) - (2.5 if is_borrowed else 0)


def _is_side_counter(target: TargetKey, schema: Schema) -> bool:
    """Whether a key just numbers its rows, and neither leads its table nor is called after it.

    Another column of the same name is then as likely to count something else, as `line_no` does.
    """
    key = target.profile
    return bool(key and key.is_counter and key is not key.sample.first and schema.own_match(key) < Match.HINT)


def _role_weight(source: ColumnProfile, target: TargetKey, schema: Schema) -> float:
    """For a column that is called after no table, but after a part that a table's rows play."""
    name, table = source.name, schema.table_names[target.table]
    if target.table == source.table.name and (
        name.has(names.PARENTS)
        or (name.has(names.SUPERIORS) and (table.is_one_of(names.PERSONS) or not schema.has_persons))
    ):
        return 6 if name.is_code else 1
    if name.has(names.STAFF) and table.is_one_of(names.STAFF):
        return 3.5 if name.is_code else 0
    if name.has(names.PERSON_ROLES) and table.is_one_of(names.PERSONS):
        return 1.5 if name.is_code else -2
    if target.profile and _is_lookup(source, target.profile):
        return 2
    if (
        _is_end(source)
        and target.table != source.table.name
        and sum(map(_is_end, source.sample.profiles)) == 2
    ):
        return 0
    return -math.inf


def _is_end(profile: ColumnProfile) -> bool:
    """Whether it is called as an end in a list of edges is."""
    return len(profile.name.stem) == 1 and profile.name.has(names.ENDS)


def is_ruled_out(source: ColumnProfile, target: TargetKey, schema: Schema) -> bool:
    """A quick test that spares most pairs the weighing: nothing joins, or only as it would any counter."""
    return _is_any_counter(source, target, schema) or bool(source.probes and not target.joined(source))


def _is_any_counter(source: ColumnProfile, target: TargetKey, schema: Schema) -> bool:
    key, name = target.profile, source.name
    if not (key and key.is_counter and source.form == "whole"):
        return False
    if key.table.staged.n_rows / 2 < source.numbers[-1] <= key.table.staged.n_rows and name.is_code:
        return False
    is_like_key = not target.name.is_generic and name.plain.endswith(target.name.plain)
    return not (
        schema.matches(source)[target.table] or is_like_key or name.has(_ROLES) or _is_lookup(source, key)
    )


def is_coincidence(source: ColumnProfile, target: TargetKey, schema: Schema, by_name: float) -> bool:
    """Whether all that speaks for a link is that numbers end at a counter's small or round end.

    Eight carriers and eight warehouses, or fifty agents and fifty products, are too common to rest a link on.
    """
    key = target.profile
    if not (key and key.is_counter) or by_name >= NAMED or schema.matches(source)[target.table]:
        return False
    return key.table.staged.n_rows < _FEW_KEYS or bool(
        re.fullmatch("[1-9]5?0+", str(key.table.staged.n_rows))
    )


def _is_lookup(source: ColumnProfile, key: ColumnProfile) -> bool:
    return source.name.is_id and key.sample.name.is_lookup_of(source.sample.name)


def joined_share(source: ColumnProfile, target: TargetKey) -> float:
    """The share of a column's values that a key has, or of its rows if that is more."""
    joined = target.joined(source)
    if len(joined) in (0, len(source.probes)):
        return float(bool(joined))
    n_joined = sum(map(source.counts.__getitem__, joined))
    return max(n_joined / source.n_probed, len(joined) / len(source.probes))


def value_weight(source: ColumnProfile, target: TargetKey, share: float, *, is_named: bool) -> float:
    """How much likelier a column's values are if it refers to a key, in which a `share` of them are."""
    joined = target.joined(source)
    if len(joined) < (1 if is_named else 2):
        return -math.inf
    are_numbers = source.form == "whole" or all(map(WHOLE.fullmatch, joined))
    if are_numbers:
        unlikely = _against_chance(source, target, len(joined))
    elif source.form == "text":
        unlikely = sum(3 if len(value) > 1 else 0.4 for value in joined)
    else:
        unlikely = 0
    is_extract = are_numbers and source.name.is_id and unlikely >= _BEYOND_CHANCE
    if share < (0.05 if is_extract else 0.5 if is_named else 0.9):
        return -math.inf
    return min(unlikely, 24) + 5 * math.log(share) + (_spread(source, target) if are_numbers else 0)


def _against_chance(source: ColumnProfile, target: TargetKey, n_joined: int) -> float:
    """Whether numbers join more often than those next to them. Against a counter, they never do."""
    if target.profile and target.profile.is_counter:
        return 0
    near = source.near_misses
    chance = (len(target.among(near)) + 0.5) / (len(near) + 0.5)
    share, n_missed = n_joined / len(source.probes), len(source.probes) - n_joined
    if share <= chance:
        return 0
    return n_joined * math.log(share / chance) + (
        n_missed and n_missed * math.log((1 - share) / (1 - chance))
    )


def _spread(source: ColumnProfile, target: TargetKey) -> float:
    """Whether numbers end where the keys do. Those of a reference mostly do, and others only by accident."""
    key = target.profile
    if not (key and key.numbers and source.numbers):
        return 0
    n_keys, n_values, largest = key.table.staged.n_rows, len(source.numbers), source.numbers[-1]
    if not target.among({str(largest)}):
        return -1
    rank = max(1, round(n_keys * bisect_right(key.numbers, largest) / len(key.numbers)))
    if 2 * rank <= n_keys and key.numbers[0] <= 1:
        return -3
    if source.is_scale and rank < n_keys:
        return -2
    # A reference draws its keys evenly, or reaches their last tenth or so, or ends anywhere.
    draws = min(rank, n_values if source.sample.is_whole else min(n_values, 300))
    even = math.exp(_log_choose(rank - 1, draws - 1) - _log_choose(n_keys, draws))
    late = (rank / n_keys) ** 10 - ((rank - 1) / n_keys) ** 10
    if_reference = 0.5 * even + 0.3 * late + 0.2 / n_keys
    if_unrelated = 1 / (_SCALES * (rank + max(key.numbers[0] - 1, 0)))
    if re.fullmatch("[125]0+", str(largest)):
        if_unrelated += _ROUND
    return min(max(math.log(if_reference / if_unrelated), -3), 6)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
