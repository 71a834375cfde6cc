"""What a sample of each table's rows shows of its columns. Only uniqueness is checked on all the rows."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse

from relsql.load.discover.names import ColumnWords, TableWords, column_names
from relsql.load.source_tables import SourceTable
from relsql.load.staged import Column
from relsql.load.text.spellings import MARKERS
from relsql.store.catalog import default_kind
from relsql.store.stored import key_text

_SAMPLE_ROWS, _SAMPLE_CELLS = 3_000, 300_000
# Rows are drawn in runs, because the repeats of a value tend to lie together.
_RUN = 8
# How many of a column's values are looked up in other tables.
_PROBES = 200

WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T].*)?")


@dataclass(eq=False)
class ColumnProfile:
    """A column, with its `cells` in the sampled rows as keys are written. `counts` has its known values."""

    sample: "TableSample" = field(repr=False)
    column: Column
    name: ColumnWords
    cells: Sequence[str | None] = field(repr=False)

    @property
    def table(self) -> SourceTable:
        return self.sample.table

    @cached_property
    def counts(self) -> Counter[str]:
        cells = self.cells
        if not self.sample.is_whole and self.name.is_code and 10 * cells.count(None) > 9 * len(cells):
            # The sample has missed most of a column that is seldom filled.
            found = self.table.staged.store.rows(f"{self.values_sql} LIMIT {_SAMPLE_ROWS}")
            cells = [value for (value,) in found]
        counts = Counter(filter(None, cells))
        for marker in MARKERS:
            del counts[marker]
        return counts

    @cached_property
    def numbers(self) -> list[int]:
        """Its distinct whole numbers, in order."""
        return sorted(map(int, filter(WHOLE.fullmatch, self.counts)))

    @cached_property
    def form(self) -> str:
        """What most of its values are: "whole", "number", "date" or "text". A padded code is text."""
        values = list(self.counts)[:_PROBES]
        if 2 * len(self.numbers) > len(self.counts):
            return "whole"
        for form, pattern in (("date", _DATE), ("number", _NUMBER)):
            if 2 * sum(bool(pattern.fullmatch(value)) and not value.isdigit() for value in values) > len(
                values
            ):
                return form
        return "text"

    @cached_property
    def probes(self) -> frozenset[str]:
        """Values from all over its range, the largest among them."""
        values: list = [*sorted(filterfalse(WHOLE.fullmatch, self.counts)), *self.numbers]
        return frozenset(map(str, values[:: -math.ceil(len(values) / _PROBES) or -1]))

    @cached_property
    def n_probed(self) -> int:
        """How many of the sampled rows have one of its probes."""
        return sum(map(self.counts.__getitem__, self.probes))

    @cached_property
    def whole_probes(self) -> tuple[list[int], list[str]]:
        """The probes that are whole numbers, in order: as numbers, and as text."""
        numbers = sorted(map(int, filter(WHOLE.fullmatch, self.probes)))
        return numbers, list(map(str, numbers))

    @cached_property
    def near_misses(self) -> frozenset[str]:
        """The numbers next to its probes, which join a table as often as unrelated numbers would."""
        numbers = self.whole_probes[0]
        step = math.gcd(1000, *numbers)
        beside = (number + shift for number in numbers for shift in (-step, step))
        return frozenset(str(number) for number in beside if self.numbers[0] <= number <= self.numbers[-1])

    @cached_property
    def seems_unique(self) -> bool:
        return self.sample.seems_unique([self])

    @cached_property
    def is_unique(self) -> bool:
        """Whether every row has a value of its own."""
        return self.seems_unique and self.sample.is_unique([self])

    @cached_property
    def distinct_share(self) -> float:
        """Its distinct values over its rows, in the whole table."""
        staged = self.table.staged
        n_values = staged.store.value(f"SELECT count(DISTINCT {self.column.sql}) FROM {staged.table}")
        return n_values / max(staged.n_rows, 1)

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows from 0 or 1, in any order. A few rows cannot show that."""
        n_rows = self.table.staged.n_rows
        if not (n_rows > 4 and self.seems_unique and self.numbers and self.form == "whole"):
            return False
        return self.numbers[0] >= 0 and self.numbers[-1] <= n_rows

    @property
    def is_scale(self) -> bool:
        """Whether it has each number from 0 or 1 up to some end many times over, as a list of codes does."""
        numbers = self.numbers
        is_run = bool(numbers) and numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers)
        return is_run and self.counts.total() >= 5 * len(numbers)

    @property
    def key_sql(self) -> str:
        value = key_text(self.column.sql, self.column.sql_type)
        if self.column in self.sample.through_float:
            return rf"regexp_replace({value}, '^(-?\d+)\.0$', '\1')"
        return value

    @property
    def values_sql(self) -> str:
        return (
            f"SELECT {self.key_sql} AS value FROM {self.table.staged.table} WHERE {self.key_sql} IS NOT NULL"
        )

    @property
    def is_linked(self) -> bool:
        return any(self.column.name.lower() in map(str.lower, ref.columns) for ref in self.table.references)

    @property
    def is_key(self) -> bool:
        return [self.column.name.lower()] == [name.lower() for name in self.table.key]


class TableSample:
    """Rows from all over a table, and a profile of each column that could be a key or part of one."""

    def __init__(self, table: SourceTable, name: TableWords) -> None:
        self.table, self.name = table, name
        staged = table.staged
        named = [column for column in staged.columns if column.name]
        names = dict(zip(named, column_names([column.name for column in named]), strict=True))
        columns = list(filter(_may_be_key, named))
        size = max(200, min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(len(columns), 1)))
        self.is_whole = staged.n_rows <= size
        # Multiples of the golden ratio spread evenly, and fall in step with no period of the data.
        drawn = f"(rowid // {_RUN}) * 2654435769 % {2**32} < {2**32 * size // max(staged.n_rows, 1)}"
        self.rows_sql = f"FROM {staged.table}" + ("" if self.is_whole else f" WHERE {drawn}")
        listed = ", ".join(key_text(column.sql, column.sql_type) for column in columns)
        rows = staged.store.rows(f"SELECT {listed} {self.rows_sql}") if columns else []
        self.through_float: set[Column] = set()
        self.profiles: list[ColumnProfile] = []
        for column, cells in zip(columns, list(zip(*rows, strict=True)) or [()] * len(columns), strict=True):
            values = list(filter(None, cells[:_PROBES]))
            if values and all(value.endswith(".0") or value in MARKERS for value in values):
                self.through_float.add(column)
                cells = tuple(cell and cell.removesuffix(".0") for cell in cells)
            self.profiles.append(ColumnProfile(self, column, names[column], cells))

    @cached_property
    def first(self) -> ColumnProfile | None:
        """The first column, past any that is called a row counter, if it could be a key."""
        counters = [profile.column for profile in self.profiles if profile.name.is_row_counter]
        first = next((c for c in self.table.staged.columns if c.name and c not in counters), None)
        return next((profile for profile in self.profiles if profile.column is first), None)

    def seems_unique(self, parts: Sequence[ColumnProfile]) -> bool:
        """Whether the sampled rows have no gaps and no repeats in some columns."""
        if any(None in part.cells for part in parts):
            return False
        return len(set(zip(*(part.cells for part in parts), strict=True))) == len(parts[0].cells)

    def is_unique(self, parts: Sequence[ColumnProfile]) -> bool:
        """Whether columns that seem unique are."""
        names = tuple(part.column.name for part in parts)
        return self.is_whole or not (self.table.has_gaps(names) or self.table.repeats(names))


def _may_be_key(column: Column) -> bool:
    is_single = column.sql_type != "BOOLEAN" and not column.sql_type.endswith("]")
    return is_single and default_kind(column.sql_type) != "text"
