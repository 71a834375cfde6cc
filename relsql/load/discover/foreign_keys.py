"""Choose the columns that refer to a key: first those whose names say so, then the rest in their light."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from relsql.load.discover import evidence
from relsql.load.discover.doubts import Doubt
from relsql.load.discover.evidence import NAMED, TargetKey
from relsql.load.discover.names import Match
from relsql.load.discover.profiles import ColumnProfile
from relsql.load.discover.schema import Schema
from relsql.load.discover.targets import may_mean
from relsql.load.source_tables import ForeignKey

logger = logging.getLogger("relsql")

# The weight of evidence that makes a link, the lead that it needs over any other, and what is worth a word.
ENOUGH, LEAD, DOUBTFUL = 2.0, 2.0, -1.0
# What the links that are already known can add.
_MOST_FROM_OTHERS = 4
# Worth a word, but no link even to a table that has no other.
_MOST_BY_COINCIDENCE = -0.5


@dataclass(frozen=True)
class Candidate:
    target: TargetKey
    by_name: float
    weight: float
    share: float


def link(
    sources: Sequence[ColumnProfile], targets: Sequence[TargetKey], schema: Schema
) -> dict[ColumnProfile, Doubt]:
    """Add the foreign keys among `sources` to their tables, and return the doubts."""
    # A source that declares its foreign keys has seldom left one out.
    handicap = 2 * any(ref.declared for sample in schema.samples for ref in sample.table.references)
    candidates = {source: _candidates(source, targets, schema) for source in sources}
    for source, found in candidates.items():
        if (best := _winner({each: each.weight - handicap for each in found})) and best.by_name > NAMED:
            _add(source, best)
    known = _KnownLinks(schema)
    weighed = {
        source: {each: each.weight - handicap + known.weight(source, each) for each in found}
        for source, found in candidates.items()
        if not source.is_linked
    }
    doubts = {}
    for source, weights in weighed.items():
        if best := _winner(weights):
            _add(source, best)
        elif any(source.name.is_id or each.by_name >= -2 or weights[each] >= ENOUGH for each in weights):
            ranked = sorted(weights, key=weights.__getitem__, reverse=True)
            if likely := [each.target for each in ranked if weights[each] >= DOUBTFUL]:
                doubts[source] = Doubt(source.table.name, source.column.name, tuple(likely[:4]))
    return doubts


def note_dangling(source: ColumnProfile, targets: Sequence[TargetKey], schema: Schema) -> None:
    """Say why a column that is called another table's id is no link to it."""
    if not (source.name.is_id and source.counts) or source.is_linked or source.is_key:
        return
    for target in targets:
        is_named = target.is_primary and schema.matches(source)[target.table] == Match.WHOLE
        if is_named and target.table != source.table.name and evidence.joined_share(source, target) < 0.5:
            logger.warning(
                f"{source.table.name}.{source.column.name} is named like {target.table}, but is no link: "
                "too few of its values join."
            )


def _candidates(source: ColumnProfile, targets: Sequence[TargetKey], schema: Schema) -> list[Candidate]:
    found = []
    # A table's column of the very same name is meant before its key is.
    namesakes = {t.table for t in targets if not t.is_primary and t.name.plain == source.name.plain}
    for target in targets:
        if target.is_primary:
            is_possible = target.profile is not source and target.table not in namesakes
        else:
            is_possible = target.profile is not None and may_mean(source, target.profile, schema)
        if not is_possible or evidence.is_ruled_out(source, target, schema):
            continue
        by_name = evidence.name_weight(source, target, schema)
        share = evidence.joined_share(source, target)
        if source.probes:
            weight = by_name + evidence.value_weight(source, target, share, is_named=by_name >= NAMED)
        else:
            # An empty column has only its name.
            weight, share = by_name - 3 if source.name.is_code and target.is_primary else -99, 1
        if evidence.is_coincidence(source, target, schema, by_name):
            weight = min(weight, _MOST_BY_COINCIDENCE)
        if not target.is_primary:
            weight -= 0 if share >= 0.9 and target.table in namesakes else 3 if share >= 0.9 else 99
        candidate = Candidate(target, by_name, weight, share)
        if weight + _MOST_FROM_OTHERS >= DOUBTFUL and _is_consistent(source, candidate, schema):
            found.append(candidate)
    # A table's key that is called after another table is meant only if that other does not have the values.
    if any(each.target.is_primary and each.by_name > NAMED and each.share >= 0.9 for each in found):
        return [each for each in found if not _is_borrowed(each.target, source, schema)]
    return found


def _is_borrowed(target: TargetKey, source: ColumnProfile, schema: Schema) -> bool:
    is_named = schema.matches(source)[target.table] >= Match.ROLE
    return not (target.is_primary or is_named or (target.profile and schema.owns(target.profile)))


def _is_consistent(source: ColumnProfile, candidate: Candidate, schema: Schema) -> bool:
    """Rule out a copy of a table's own key, and a column that only numbers its own rows."""
    target, key = candidate.target, candidate.target.profile
    match = schema.matches(source)[target.table]
    if key and key.sample is source.sample:
        return 2 * sum(map(lambda a, b: a == b, source.cells, key.cells)) <= source.counts.total()
    if source.form == "text" and candidate.by_name < NAMED and schema.names_another_table(source):
        return False
    if not (source.seems_unique and source.counts and (source.is_key or source.is_counter)):
        return True
    if schema.is_called_key(source) or candidate.by_name < (3 if source.is_key else NAMED):
        return False
    if key is None:
        return True
    if source.is_key and match < Match.SHORT:
        # Of two tables with the same key, one adds to the other. Two counters must end together to show it.
        is_shorter = source.is_counter and source.table.staged.n_rows != key.table.staged.n_rows
        if schema.owns(source) or candidate.share < 0.9 or is_shorter:
            return False
    return not (source.is_counter and source is source.sample.first and _rows_disagree(source, key))


def _rows_disagree(source: ColumnProfile, key: ColumnProfile) -> bool:
    """Whether the rows that a counter would join differ in the ids that both tables have."""
    theirs = {each.name.plain: each for each in key.sample.profiles if each is not key}
    pairs = [
        (ours, theirs[ours.name.plain])
        for ours in source.sample.profiles
        if ours is not source and ours.name.is_id and not ours.name.is_generic and ours.name.plain in theirs
    ]
    agreements = [
        source.table.staged.store.value(
            f"SELECT avg((ours.id = theirs.id)::INTEGER) "
            f"FROM (SELECT {source.key_sql} AS value, {ours.key_sql} AS id {source.sample.rows_sql}) AS ours "
            f"JOIN (SELECT {key.key_sql} AS value, {other.key_sql} AS id FROM {key.table.staged.table}) "
            "AS theirs ON theirs.value = ours.value"
        )
        for ours, other in pairs[:3]
    ]
    return max((each for each in agreements if each is not None), default=1) < 0.9


class _KnownLinks:
    """What the links that are declared, or named, say of a further one."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._pairs = {
            (sample.table.name.lower(), ref.table.lower())
            for sample in schema.samples
            for ref in sample.table.references
        }
        self._linked = {name for pair in self._pairs if pair[0] != pair[1] for name in pair}

    def weight(self, source: ColumnProfile, candidate: Candidate) -> float:
        own, target = source.table.name.lower(), candidate.target.table.lower()
        if candidate.by_name <= NAMED and (own, target) in self._pairs:
            return -2
        if own == target:
            return -2 if candidate.by_name <= NAMED else 0
        # A table that is linked to nothing is there for some column, and columns of one name mean one thing.
        elsewhere = {
            ref.table.lower()
            for other in self._schema.namesakes(source)
            for ref in other.table.references
            if ref.columns == (other.column.name,)
        }
        return 2 * (target not in self._linked) + 2 * (elsewhere == {target})


def _winner(weights: dict[Candidate, float]) -> Candidate | None:
    """The candidate with enough evidence in all, and a clear lead on its own evidence."""
    likely = [each for each in weights if max(each.weight, weights[each]) >= ENOUGH - LEAD]
    likely = [each for each in likely if _is_unique(each.target)]
    best = max(likely, key=weights.__getitem__, default=None)
    if best is None or weights[best] < ENOUGH:
        return None
    rivals = (each for each in likely if each.target.table != best.target.table)
    return best if all(best.weight - each.weight >= LEAD for each in rivals) else None


def _is_unique(target: TargetKey) -> bool:
    return target.is_primary or (target.profile is not None and target.profile.is_unique)


def _add(source: ColumnProfile, candidate: Candidate) -> None:
    target = candidate.target
    by = () if target.is_primary or not target.profile else (target.profile.column.name,)
    ref = ForeignKey((source.column.name,), target.table, by, declared=False, dangles=candidate.share < 0.5)
    source.table.references.append(ref)
