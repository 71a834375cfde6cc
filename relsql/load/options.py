"""The options that each section of a mapping takes, and the form that each one's value must have."""

import codecs
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from relsql.errors import UsageError, unknown_name

Document = dict[str, Any]


@dataclass(frozen=True)
class End:
    """Columns that name objects of a type: by key, or else `by` the values of these attributes."""

    type: str
    columns: tuple[str, ...]
    by: tuple[str, ...] = ()


def checked(
    options: Document, allowed: Mapping[str, "Check"], required: tuple[str, ...], place: str
) -> Document:
    values = {}
    for option, value in options.items():
        if option not in allowed:
            raise unknown_name("option", option, allowed, place)
        expected, read = allowed[option]
        if value is not None:
            values[option] = read(value)
            if values[option] is None:
                raise UsageError(f"`{option}` {place} must be {expected}, not {value!r}.")
    if missing := [option for option in required if not values.get(option)]:
        raise UsageError(f"`{missing[0]}` is missing {place}. It must be {allowed[missing[0]][0]}.")
    return values


def as_names(value: Any) -> tuple[str, ...] | None:
    items = tuple(value) if isinstance(value, list | tuple | set) else (value,)
    return items if all(isinstance(item, str) for item in items) else None


def _end(value: Any) -> End | None:
    if isinstance(value, dict) and len(value) == 1:
        [(name, columns)] = value.items()
        if isinstance(name, str) and (names := as_names(columns)):
            return End(name, names)
    return None


def _entities(value: Any) -> dict[str, str] | None:
    if isinstance(value, dict):
        pairs = {column: name or "" for column, name in value.items()}
        return pairs if as_names([*pairs, *pairs.values()]) is not None else None
    return None if (columns := as_names(value)) is None else dict.fromkeys(columns, "")


def _encoding(value: Any) -> str | None:
    try:
        "".encode(value)
    except (LookupError, TypeError):
        return None
    return "utf-8-sig" if codecs.lookup(value).name == "utf-8" else value


def _when(test: Callable[[Any], bool]) -> Callable[[Any], Any]:
    return lambda value: value if test(value) else None


# What an option must be, and a function that returns it in its one form, or None if it is not that.
Check = tuple[str, Callable[[Any], Any]]
_TEXT: Check = "text", _when(lambda value: isinstance(value, str))
_NAMES: Check = "a name or a list of names", as_names
_FLAG: Check = "true or false", _when(lambda value: isinstance(value, bool))
_MARK: Check = "one character, or empty", _when(lambda value: isinstance(value, str) and len(value) < 2)
_END: Check = 'one type and its column, as { movie = "movie_id" }', _end
_PAIRS: Check = (
    'a table of text, as { name = "..." }',
    _when(lambda value: isinstance(value, dict) and as_names([*value, *value.values()]) is not None),
)
_LISTS: Check = (
    'a table of lists of names, as { name = ["..."] }',
    _when(
        lambda value: isinstance(value, dict) and all(type(v) is list and as_names(v) for v in value.values())
    ),
)
ANY_ENTRY: dict[str, Check] = {
    "derived_from": _LISTS,
    **dict.fromkeys(("trim", "drop_repeats"), _FLAG),
    "encoding": ('the name of an encoding, such as "cp1252"', _encoding),
    **dict.fromkeys(("url", "table", "date_format", "where"), _TEXT),
    "time": ("text", _when(lambda value: value is False or isinstance(value, str))),
    **dict.fromkeys(("file", "columns", "null", "drop", "keep", "outcomes"), _NAMES),
    **dict.fromkeys(("rename", "split", "types", "compute", "known_at", "kinds", "derive"), _PAIRS),
    **dict.fromkeys(("quote", "escape"), _MARK),
    "delimiter": (
        "one character",
        lambda value: {"\\t": "\t", "tab": "\t"}.get(str(value)) or _MARK[1](value) or None,
    ),
    "decimal": ('"." or ","', _when(lambda value: value in (".", ","))),
    "skip": ("a number of lines", _when(lambda value: type(value) is int and value >= 0)),
    "header_rows": ("a number of lines, from 1", _when(lambda value: type(value) is int and value >= 1)),
    "data": ("an Arrow table", _when(lambda value: hasattr(value, "schema"))),
}
ENTITIES: Check = 'a list of columns, or a table of columns and types, as { origin = "airport" }', _entities
_KEYED = {**ANY_ENTRY, "key": _NAMES, "prefer": _NAMES, "entities": ENTITIES}
SECTIONS = {
    "objects": ({**_KEYED, "implied": _FLAG}, ("key",)),
    "attributes": ({**_KEYED, "type": _TEXT}, ("key",)),
    "links": (
        {
            **ANY_ENTRY,
            "source": _END,
            "target": _END,
            "key": _NAMES,
            "source_by": _NAMES,
            "target_by": _NAMES,
            "distinct": _FLAG,
        },
        ("source", "target"),
    ),
}
DERIVED = {"type": _TEXT, "path": _TEXT, "derive": _PAIRS}
ENTITY_LINKS = {"type": _TEXT, "column": _TEXT, "target": _TEXT}
