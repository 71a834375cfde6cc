"""Ground facts in Prolog's notation. Constants are objects of one type.

`p(a)` is an attribute. `r(a, b)` is a link, or an attribute where b is a plain value. A fact with more
arguments is an object of its own, with a link or an attribute for each.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from relsql.errors import DataError
from relsql.features.syntax import unquote
from relsql.load.mapping import Document
from relsql.load.text.lines import ending, expanded, files_in, refuse_options, whole_text

logger = logging.getLogger("relsql")

# Aleph keeps background knowledge in .b, positive examples in .f and negative ones in .n.
ENDINGS = (".facts", ".pl", ".pro", ".b", ".f", ".n")
TYPE = "object"

_QUOTED = r"""'(?:[^'\\\n]|''|\\.)*'|"(?:[^"\\\n]|""|\\.)*\""""
_CONSTANT = rf"""(?:{_QUOTED}|[^\s,()\[\]'"%|]+)"""
_FACT = rf"(?P<name>[^\W\d][\w-]*|{_QUOTED}) *\((?P<arguments>\s*{_CONSTANT}\s*(?:,\s*{_CONSTANT}\s*)*)\)"
_STATEMENT = re.compile(
    rf"\s*(?:[%#].*|/\*(?s:.*?)\*/|:-(?s:.*?)\.(?=\s|\Z)|{_FACT}(?!\s*:-)[ \t]*\.?|(?P<wrong>\S.*)|\Z)"
)
_ARGUMENT = re.compile(_CONSTANT)
_NUMBER = r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?(?:[eE][-+]?\d{1,2})?"
# These can only be values: text in double quotes, and numbers that are not whole.
_LITERAL = r'".*"|-?\d+\.\d+(?:[eE][-+]?\d+)?'

Predicate = tuple[str, int]


def _fits(lines: Sequence[str]) -> bool:
    """Whether a good part of a file's first lines, comments aside, start as facts do."""
    starts = [bool(re.match(_FACT, line)) for line in lines if line and line[0] not in "%#:"]
    return bool(starts) and (starts[0] or sum(starts) >= len(starts) / 2)


def files(path: Path, encoding: str | None) -> list[Path]:
    return files_in(path, encoding, ENDINGS, _fits)


def read(paths: Sequence[Path], encoding: str | None = None, type: str = TYPE, **options: object) -> Document:
    refuse_options(options, "fact")
    facts = _facts(expanded(paths, encoding, files, "fact"), encoding)
    arguments = _object_arguments(facts)
    document: Document = {"objects": {}, "links": {}}
    attributes: dict[str, pd.Series] = {}
    keys: list[pd.Series] = []
    for predicate, rows in facts.items():
        name, arity = predicate
        # Where a name has several arities, the binary one keeps it.
        if arity != 2 and any(other == name and n != arity for other, n in facts):
            name += f"_{arity}"
        ends = {i: _constants(rows[i]) for i in range(arity) if (predicate, i) in arguments}
        keys += ends.values()
        if arity == 1:
            attributes[name] = rows["true"].set_axis(pd.Index(ends[0])).groupby(level=0).first()
        elif arity > 2:
            _add_reified(document, name, type, rows, ends)
        elif len(ends) == 2:
            document["links"][name] = _link(type, ends[0], type, ends[1])
        else:
            values = _values(rows[1]).set_axis(pd.Index(ends[0]))
            attributes[name] = values if values.index.is_unique else values.groupby(level=0).agg(list)
    index = pd.concat(keys).unique()
    columns = {
        name: pa.array(values.convert_dtypes().reindex(index), from_pandas=True)
        for name, values in attributes.items()
    }
    key = "key_" if "key" in map(str.lower, columns) else "key"
    document["objects"] = {
        type: {"data": pa.table({key: pa.array(index), **columns}), "key": key}
    } | document["objects"]
    logger.info(
        f"Links: {', '.join(document['links']) or 'none'}. "
        f"Attributes of {type}: {', '.join(columns) or 'none'}."
    )
    return document


def _facts(paths: Sequence[Path], encoding: str | None) -> dict[Predicate, pd.DataFrame]:
    """For each predicate, its distinct facts: a column for each argument as it is written, and `true`."""
    found = defaultdict(list)
    for path in paths:
        true = ending(path) != ".n"
        for name, arguments in _statements(path, encoding):
            if not true and len(arguments) > 1:
                raise DataError(
                    f"{path.name} holds negative examples of the relation {name}, which are no links. "
                    "Leave it out, and give them to extract as `pairs`."
                )
            found[name, len(arguments)].append([*arguments, true])
    if not found:
        raise DataError(f"{', '.join(path.name for path in paths)} holds no facts.")
    facts = {
        p: pd.DataFrame(rows, columns=[*range(p[1]), "true"]).drop_duplicates() for p, rows in found.items()
    }
    for (name, _), rows in facts.items():
        for constant in rows[0][rows.drop(columns="true").duplicated()].head(1):
            raise DataError(f"{name}({constant}) is both a fact and a negative example.")
    return facts


def _statements(path: Path, encoding: str | None) -> Iterator[tuple[str, list[str]]]:
    text = whole_text(path, encoding)
    for match in _STATEMENT.finditer(text):
        if match["name"]:
            yield unquote(match["name"]), _ARGUMENT.findall(match["arguments"])
        elif match["wrong"]:
            line = text.count("\n", 0, match.start("wrong")) + 1
            raise DataError(
                f"{path.name}, line {line}: {match['wrong'][:80]!r} is no ground fact, such as father(john, "
                "jack). Rules, lists and nested terms are not read."
            )


def _constants(written: pd.Series) -> pd.Series:
    """Without their quotes, inside which a quote is doubled or follows a backslash."""
    bare = written
    for mark in "'\"":
        if (quoted := written.str.startswith(mark)).any():
            inner = written.str[1:-1].str.replace(rf"[\\]([\\'\"])|{mark}({mark})", r"\1\2", regex=True)
            bare = bare.mask(quoted, inner)
    return bare


def _object_arguments(facts: dict[Predicate, pd.DataFrame]) -> set[tuple[Predicate, int]]:
    """The arguments that name objects: each first one, and any that shares a constant with one of these."""
    columns = {
        (predicate, i): _constants(rows[i])
        for predicate, rows in facts.items()
        for i in range(predicate[1])
        if i == 0 or not rows[i].str.fullmatch(_LITERAL).any()
    }
    firsts = {(predicate, 0) for predicate in facts}
    # `shape(circle)` beside `shape(car, circle)` declares a value, and makes no link of `shape`.
    found = more = firsts - {((name, 1), 0) for name, arity in facts if arity == 2}
    while more:
        known = pd.concat([columns[place] for place in more]).unique()
        more = {place for place in columns.keys() - found - firsts if columns[place].isin(known).any()}
        found = found | more
    return found | firsts


def _values(written: pd.Series) -> pd.Series:
    return pd.to_numeric(written) if written.str.fullmatch(_NUMBER).all() else _constants(written)


def _link(source: str, sources: Sequence, target: str, targets: Sequence) -> Document:
    data = pa.table({"from": pa.array(sources), "to": pa.array(targets)})
    return {"data": data, "source": {source: "from"}, "target": {target: "to"}, "distinct": True}


def _add_reified(
    document: Document, name: str, type: str, rows: pd.DataFrame, ends: dict[int, pd.Series]
) -> None:
    if name.lower() == type.lower():
        raise DataError(f"The facts {name}(...) need a type of that name, which the constants have.")
    keys = range(1, len(rows) + 1)
    values = {f"arg{i + 1}": pa.array(_values(rows[i])) for i in rows.columns[:-1] if i not in ends}
    document["objects"][name] = {"data": pa.table({"key": pa.array(keys), **values}), "key": "key"}
    for i, constants in ends.items():
        document["links"][f"{name}_arg{i + 1}"] = _link(name, keys, type, constants)
