"""Give a column of text a type only when every value in it has that type, and refuse to guess."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from relsql.errors import DataError
from relsql.load.staged import Column, Staged
from relsql.load.text import notices, spellings
from relsql.load.text.spellings import MARKERS, Spelling
from relsql.sql.text import literal

logger = logging.getLogger("relsql")

# The spellings that each value of `types` allows.
TYPES = {
    "text": (),
    "integer": ("integer",),
    "number": ("integer", "number"),
    "boolean": ("boolean",),
    "date": ("date",),
}
# And what other options imply: `time`, `kinds`, and appending to a column of text.
_ALLOWED = {**TYPES, "time": ("integer", "number", "date"), "numeric": ("integer", "number"), "words": ()}
# New values beside stored numbers must be numbers as they stand: 01234 is a code, and would lose its zero.
_ALLOWED |= {"plain number": _ALLOWED["numeric"]}
_SAMPLE_ROWS = 500


def among(sql: str, texts: Sequence[str]) -> str:
    return f"{sql} IN ({', '.join(map(literal, texts))})"


@dataclass
class _Trial:
    """A column, the spellings that it may still have, and those found to fit all of it."""

    column: Column
    wanted: str | None
    untried: list[Spelling]
    sample: list[str]
    fitting: list[Spelling] = field(default_factory=list)
    marker: str | None = None

    def value(self, spelling: Spelling) -> str:
        text = self.column.sql
        return spelling.read(f"if({among(text, MARKERS)}, NULL, {text})" if self.marker else text)


def typed_values(staged: Staged, wanted: Mapping[Column, str | None]) -> dict[Column, str]:
    """SQL for each column's values. With a type `wanted`, a value that does not have it is an error."""
    new = [column for column, kind in wanted.items() if (column, kind) not in staged.known]
    sample = _sample(staged, new)
    trials = [_trial(staged, column, wanted[column], sample[column]) for column in new]
    while pending := [trial for trial in trials if trial.untried]:
        _try_next(staged, pending)
    # What one column shows of the file's habits settles the doubts of another.
    for trial in trials:
        if trial.fitting and trial.marker:
            staged.known.setdefault("markers", set()).add(trial.marker)
        sides = {spelling.side for spelling in trial.fitting if spelling.rivalry == "decimal"}
        if len(sides) == 1:
            staged.known.setdefault("decimal", set()).update(sides)
    for trial in trials:
        staged.known[trial.column, trial.wanted] = _settle(staged, trial)
    return {column: staged.known[column, kind] for column, kind in wanted.items()}


def markers_in(staged: Staged, column: Column) -> list[str]:
    """The spellings of "missing" that a column has, unless `null` says which ones the file uses."""
    if not column.from_text or staged.dialect.null is not None:
        return []
    if ("markers", column) not in staged.known:
        sql = (
            f"SELECT DISTINCT {column.sql} FROM {staged.table} WHERE {among(column.sql, MARKERS)} ORDER BY 1"
        )
        staged.known["markers", column] = [marker for (marker,) in staged.store.rows(sql)]
    return staged.known["markers", column]


def text_value(staged: Staged, column: Column, *, is_key: bool = False) -> str:
    """SQL for a column that stays text, less the markers that surely mean "missing" in it."""
    found, shown = markers_in(staged, column), staged.known.get("markers", ())
    missing = [marker for marker in found if marker in spellings.MISSING or marker in shown]
    if "NA" in found and "NA" not in column.missing_before:
        # Among other codes, or as a key, it may well be Namibia or North America.
        codes = not _first(staged, column, f"NOT regexp_full_match({column.sql}, '[A-Z]{{2,5}}')")
        codes = codes and ("NA" not in shown or bool(_first(staged, column, "true")))
        if codes or (is_key and "NA" not in shown):
            missing = [marker for marker in missing if marker != "NA"]
            staged.note(column, "kept 'NA' as a value. If it means missing, set null = \"NA\".")
        elif "NA" not in missing:
            missing.append("NA")
    new = [marker for marker in missing if marker not in column.missing_before]
    column.is_missing = {marker: marker in missing for marker in found} | column.missing_before
    if not (missing := [marker for marker in found if column.is_missing[marker]]):
        return column.sql
    if doubtful := [marker for marker in new if marker in spellings.DOUBTFUL or marker.islower()]:
        staged.note(column, f"read {', '.join(map(repr, doubtful))} as missing. To keep it, set null = [].")
    return f"if({among(column.sql, missing)}, NULL, {column.sql})"


def _sample(staged: Staged, columns: list[Column]) -> dict[Column, list[str]]:
    if not columns:
        return {}
    listed = ", ".join(f"list({column.sql})" for column in columns)
    [lists] = staged.store.rows(f"SELECT {listed} FROM (FROM {staged.table} LIMIT {_SAMPLE_ROWS})")
    skipped = {None, "", *_markers(staged)}
    return {column: list(set(values or ()) - skipped) for column, values in zip(columns, lists, strict=True)}


def _markers(staged: Staged) -> tuple[str, ...]:
    return MARKERS if staged.dialect.null is None else ()


def _candidates(staged: Staged, column: Column, wanted: str | None, sample: list[str]) -> list[Spelling]:
    dialect, forced = staged.dialect, wanted not in (None, "plain number")
    return [
        spelling
        for spelling in spellings.possible(column.name, sample, dialect.date_format, forced=forced)
        if (wanted is None or spelling.type in _ALLOWED[wanted])
        and not (spelling.rivalry == "decimal" and dialect.decimal not in (None, spelling.side))
    ]


def _trial(staged: Staged, column: Column, wanted: str | None, sample: list[str]) -> _Trial:
    possible = [
        spelling
        for spelling in _candidates(staged, column, wanted, sample)
        if all(map(spelling.matches, sample))
    ]
    if wanted is None:
        # A column with no values has no type either.
        is_text = (
            all(map(spellings.NO_NUMBER.fullmatch, sample)) if sample else not _first(staged, column, "true")
        )
        possible = [] if is_text else possible
    return _Trial(column, wanted, possible, sample)


def _try_next(staged: Staged, trials: list[_Trial]) -> None:
    """Test each column's next spelling on all of its rows, in one pass over the table."""
    terms = (f"max(if({t.untried[0].fits(t.column.sql)}, NULL, {t.column.sql}))" for t in trials)
    [misfits] = staged.store.rows(f"SELECT {', '.join(terms)} FROM {staged.table}")
    for trial, misfit in zip(trials, misfits, strict=True):
        spelling = trial.untried.pop(0)
        if misfit and (
            misfit not in _markers(staged)
            or _first(staged, trial.column, f"NOT {spelling.fits(trial.column.sql)}")
        ):
            continue
        trial.fitting.append(spelling)
        trial.marker = misfit
        taken = {fitting.side for fitting in trial.fitting}
        trial.untried = [
            rival
            for rival in trial.untried
            if spelling.rivalry and rival.rivalry == spelling.rivalry and rival.side not in taken
        ]


def _settle(staged: Staged, trial: _Trial) -> str:
    column = trial.column
    if trial.wanted == "text":
        return column.sql
    if not trial.fitting:
        if trial.wanted is None:
            notices.note_units(staged, column, trial.sample)
        if trial.wanted != "words":
            _explain_text(staged, trial)
        return text_value(staged, column)
    spelling = _choose(staged, trial) if len(trial.fitting) > 1 else trial.fitting[0]
    if spelling is spellings.SHORT_YEAR:
        raise _refusal(
            staged,
            column,
            "true",
            "has a two-digit year, so its century and the order of its parts are ambiguous",
            'Set date_format, such as "%d/%m/%y"',
        )
    column.currency = spelling.currency
    if len(trial.fitting) == 1:
        column.written_as = spelling.side
    is_news = not staged.dialect.decimal and "," not in column.written_before
    if spelling.side == "," and staged.delimiter == "," and is_news:
        if "." in staged.known.get("decimal", ()):
            staged.note(column, "stays text: it has commas where the file's other numbers have points.")
            return text_value(staged, column)
        staged.note(
            column,
            f'read with a decimal comma. If it is text, set types = {{ "{column.name}" = "text" }}.',
        )
    value = trial.value(spelling)
    if spelling.type == "date" and not _first(staged, column, f"{value} <> {value}::DATE"):
        return f"{value}::DATE"
    return f"{value}::DOUBLE" if trial.wanted == "number" else value


def _choose(staged: Staged, trial: _Trial) -> Spelling:
    """One of two spellings that both fit, if they agree or earlier loads or the rest of the file decide."""
    first, second = trial.fitting
    differ = f"{trial.value(first)} <> {trial.value(second)}"
    if not _first(staged, trial.column, differ):
        return first
    if len(before := [each for each in trial.fitting if each.side in trial.column.written_before]) == 1:
        return before[0]
    if first.rivalry == "date_format":
        example = _first(staged, trial.column, differ)[0][1]
        mark = next(character for character in example if not character.isdigit())
        day_first, month_first = (str(spelling.side).replace("/", mark) for spelling in trial.fitting)
        way_out = f'Set date_format = "{day_first}" or "{month_first}"'
        raise _refusal(staged, trial.column, differ, "is ambiguous: day first or month first", way_out)
    shown = staged.known.get("decimal", set())
    points = not _first(staged, trial.column, f"contains({trial.column.sql}, ',')")
    if len(shown) != 1 and (staged.delimiter == "," or (points and staged.delimiter != ";")):
        shown = {"."}
    elif shown == {","} and points and staged.delimiter == ",":
        # What looked like decimal commas may have been lists, such as "1,2".
        shown = set()
    if len(shown) == 1:
        [trial.column.written_as] = shown
        return first if first.side in shown else second
    problem = "is ambiguous: the mark may be a decimal mark or a thousands separator"
    raise _refusal(staged, trial.column, differ, problem, 'Set decimal = "." or ","')


def _explain_text(staged: Staged, trial: _Trial) -> None:
    """Name the value that keeps a column from its type: as an error if that type is wanted."""
    candidates = _candidates(staged, trial.column, trial.wanted, trial.sample)
    matched = {spelling: sum(map(spelling.matches, trial.sample)) for spelling in candidates}
    nearest = max(
        reversed(candidates) if trial.wanted else candidates, key=lambda spelling: matched[spelling]
    )
    if not trial.wanted and (matched[nearest] < max(2, 0.6 * len(trial.sample))):
        return
    alike = [spelling for spelling in candidates if matched[spelling] == matched[nearest]]
    misfits = [f"NOT {spelling.fits(trial.column.sql)}" for spelling in alike]
    # The value that no reading fits or, where readings are mixed, one that the nearest does not.
    odd = " AND ".join(misfits)
    mixed = not _first(staged, trial.column, odd)
    what = trial.wanted or {"integer": "number"}.get(nearest.type, nearest.type)
    problem = (
        f"is not {'an' if what == 'integer' else 'a'} {what}{' written as the others are' if mixed else ''}"
    )
    condition = misfits[0] if mixed else odd
    if trial.wanted or (mixed and nearest.type == "date"):
        option = "date_format" if nearest.type == "date" else "decimal"
        raise _refusal(staged, trial.column, condition, problem, f"Mend it, or set `null` or `{option}`")
    for row, value in _first(staged, trial.column, condition):
        # Codes with a leading zero, and long ones, are text on purpose.
        if not re.fullmatch(r"0\d.*|\d+", value):
            logger.warning(
                f"{staged.place(row)}: {value!r} {problem}, so the column {trial.column.name} stays text."
            )


def _first(staged: Staged, column: Column, condition: str) -> list[tuple[int, str]]:
    """The first known value that meets a condition, and its row, if there is one."""
    known = f"NOT {among(column.sql, ['', *_markers(staged)])}"
    return staged.store.rows(
        f"SELECT __row, {column.sql} FROM {staged.rows} WHERE {known} AND {condition} LIMIT 1"
    )


def _refusal(staged: Staged, column: Column, condition: str, problem: str, way_out: str) -> DataError:
    [(row, value)] = _first(staged, column, condition)
    return DataError(
        f"{staged.place(row)}: {value!r} in the column {column.name} {problem}.\n"
        f'{way_out}; or keep it as text with types = {{ "{column.name}" = "text" }}.'
    )
