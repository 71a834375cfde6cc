"""What the names of columns and tables say: whether a column is an id, and which table it is called after."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property

from relsql.load.words import words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID_WORDS = _set("id key fk pk sk uuid guid ref")
# These end the names of keys, but also those of shirt numbers and postal codes.
_CODE_WORDS = _set("code cd no nr nbr num number")
_PREPOSITIONS = _set("by to via of from")
_ORDINARY_WORDS = _set(
    "paid unpaid prepaid valid invalid grid bid acid fluid liquid solid rapid hybrid humid void android aid "
    "mid kid lid rid lipid thyroid steroid covid medicaid turkey monkey hockey whiskey"
)
_ROW_COUNTERS = _set(
    "row rowid rownum rownumber rowno rownames index idx unnamed recordid recno sno srno slno"
)
# Words of a table's name that do not say what its rows are.
_TABLE_WORDS = _set("tbl table t d dim fact stg raw data dataset master list lookup")
_LOOKUP_WORDS = _set("type types name names code codes header")
_SINGULARS = {"people": "person", "children": "child", "men": "man", "women": "woman"}

ENDS = _set("source target from to src dst")
CATEGORIES = _set("status state type kind category class level grade priority flag mode gender direction")
PERIODS = _set("year season quarter month week day date hour time timestamp datetime period")
SEQUENCES = _set("seq sequence sequential line linenumber step stint position ordering version")
PARENTS = _set("parent previous prev next of reply")
SUPERIORS = _set("manager mgr boss supervisor reports mother father mentor")
STAFF = _set("employee emp staff worker agent rep representative clerk salesperson") | SUPERIORS
PERSONS = STAFF | _set("user person member customer client author contact")
PERSON_ROLES = PERSONS | _set("by owner creator editor assignee sender recipient buyer seller reviewer")


class Match(IntEnum):
    """How well a column's name points to a table's."""

    NONE = 0
    HINT = 1  # `tid` for trains; `status_id` for order_status
    SHORT = 2  # `custkey` for customer; `deptno` for departments
    ROLE = 3  # `first_movie_id` for movies; `kind_id` for kind_type
    WHOLE = 4  # `movie_id` for movies


@cache
def _forms(*parts: str) -> frozenset[str]:
    """A name, and what its singular may be."""
    name = "".join(parts)
    endings = (name.removesuffix("s"), name.removesuffix("es"), re.sub("ies$", "y", name))
    return frozenset({name, _SINGULARS.get(name, name), *endings} - {""})


@dataclass(frozen=True)
class TableWords:
    """`core` is `words` without those that many tables have, as in olist_orders_dataset."""

    words: tuple[str, ...]
    core: tuple[str, ...]

    @cached_property
    def forms(self) -> frozenset[str]:
        return _forms(*self.words) | _forms(*self.core)

    @cached_property
    def lookup_forms(self) -> frozenset[str]:
        """`kind` for kind_type."""
        return _forms(*self.core[:-1]) if self.core[-1] in _LOOKUP_WORDS else frozenset()

    def is_one_of(self, kinds: frozenset[str]) -> bool:
        return bool(_forms(self.core[-1]) & kinds)

    def is_lookup_of(self, other: "TableWords") -> bool:
        """Whether it lists another table's categories, as comp_cast_type does complete_cast's."""
        return (
            len(self.core) == len(other.core) + 1
            and self.is_one_of(CATEGORIES)
            and all(map(str.startswith, other.core, self.core))
        )


def table_names(names: Sequence[str]) -> dict[str, TableWords]:
    split = {name: words(name.rpartition(".")[2]) or (name,) for name in names}
    ends = Counter(word for each in split.values() for word in {each[0], each[-1]})
    alone = {form for each in split.values() for form in _forms(*each)}
    common = {word for word, n in ends.items() if n >= max(2, 0.75 * len(names)) and word not in alone}
    noise = _TABLE_WORDS | common
    cores = {name: tuple(word for word in each if word not in noise) for name, each in split.items()}
    return {name: TableWords(each, cores[name] or each) for name, each in split.items()}


@dataclass(frozen=True)
class ColumnWords:
    """A column's words, less a prefix that all of its table's columns have."""

    words: tuple[str, ...]

    @cached_property
    def plain(self) -> str:
        return "".join(self.words)

    @cached_property
    def stem(self) -> tuple[str, ...]:
        return tuple(word for word in self.words if word not in _ID_WORDS | _CODE_WORDS)

    @cached_property
    def is_id(self) -> bool:
        return "id" in self.words or bool({*self.words[:1], *self.words[-1:]} & _ID_WORDS)

    @cached_property
    def is_code(self) -> bool:
        """Whether it is called like a key, surely or not: `movie_id`, `order_no`, `created_by`."""
        return self.is_id or bool(set(self.words[-1:]) & (_CODE_WORDS | _PREPOSITIONS | ENDS))

    @cached_property
    def is_generic(self) -> bool:
        """Whether two tables that both have it need have nothing in common."""
        return not self.stem or self.plain == "name" or self.is_row_counter

    @cached_property
    def is_row_counter(self) -> bool:
        return re.sub(r"\d", "", self.plain) in _ROW_COUNTERS

    @cached_property
    def is_count(self) -> bool:
        """Whether, as numbers, it counts things: `movies`, `n_movie`."""
        return not self.is_code and (self.plain.endswith("s") or self.has(_set("n num count total")))

    def has(self, kinds: frozenset[str]) -> bool:
        return not kinds.isdisjoint(self.words)

    def ends_with(self, other: "ColumnWords") -> bool:
        return 0 < len(other.words) < len(self.words) and self.words[-len(other.words) :] == other.words

    def match(self, table: TableWords) -> Match:
        unnumbered = tuple(word for word in self.stem if not word.isdigit())
        return max(_match(stem, table, self.is_code) for stem in {self.stem, unnumbered})


def column_names(names: Sequence[str]) -> list[ColumnWords]:
    split = [words(name) for name in names]
    firsts = {each[0] if len(each) > 1 else "" for each in split}
    prefixed = len(firsts) == 1 and 0 < len(min(firsts)) <= (3 if len(names) > 3 else 2) and len(names) > 1
    return [ColumnWords(_unglued(each[prefixed:])) for each in split]


def _unglued(parts: tuple[str, ...]) -> tuple[str, ...]:
    """`custkey` as two words."""
    if not parts or parts[-1] in _ORDINARY_WORDS | _ID_WORDS:
        return parts
    glued = re.fullmatch(r"(.+?)(id|key)|(.{3,}?)(code|no|num|number)", parts[-1])
    return (*parts[:-1], *filter(None, glued.groups())) if glued else parts


def _match(stem: tuple[str, ...], table: TableWords, is_code: bool) -> Match:
    if not stem:
        return Match.NONE
    if _forms(*stem) & table.forms:
        return Match.WHOLE
    endings = {form for start in range(len(stem)) for form in _forms(*stem[start:])}
    if endings & (table.forms | table.lookup_forms):
        return Match.ROLE
    if not is_code:
        return Match.NONE
    nouns = [word for word in stem if word not in _PREPOSITIONS] or [""]
    if _forms(*nouns) & table.forms:
        return Match.ROLE
    initials = "".join(word[0] for word in table.core)
    # Of several words, all but the last may be cut to a letter: `hdemo` for household_demographics.
    if nouns[-1].startswith(initials[:-1]) and _abbreviates(nouns[-1][len(initials) - 1 :], table.core[-1]):
        return Match.SHORT
    is_last_word = _forms(stem[-1]) & _forms(table.core[-1]) or _abbreviates(stem[-1], table.core[-1])
    return Match.HINT if is_last_word or "".join(stem) == initials or stem[0] in table.forms else Match.NONE


def _abbreviates(short: str, word: str) -> bool:
    """Whether it is a word's start, or that with letters left out after it: `cust`, `dept`, `acct`."""
    if not 3 <= len(short) < len(word):
        return False
    consonants = not set(short[2:]) & set("aeiou")
    return word.startswith(short) or (consonants and bool(re.match(".*".join(map(re.escape, short)), word)))
