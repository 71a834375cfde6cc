"""A TU graph set, NAME_A.txt and its companions: `graph` and `node`, with the links `edge` and `in_graph`."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from relsql.errors import DataError
from relsql.load.mapping import Document
from relsql.load.text.lines import Lines, expanded, refuse_options

_PARTS = r"A|graph_indicator|(?:graph|node|edge)_(?:labels|attributes)"
_NAME = re.compile(rf"(.+?)_({_PARTS})\.txt(?:\.gz)?", re.IGNORECASE)
_SEPARATOR = r"[ \t]*[,; \t][ \t]*"
_WHOLE, _REAL = r"-?\d{1,18}", r"(?i:[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf))"


def files(path: Path, encoding: str | None) -> list[Path]:
    return [file for file in (path.iterdir() if path.is_dir() else [path]) if _NAME.fullmatch(file.name)]


def read(paths: Sequence[Path], encoding: str | None = None, **options: object) -> Document:
    """Any file of the set stands for all of it. Graphs and nodes have their line numbers as keys."""
    refuse_options(options, "TU")
    found = _whole_set(expanded(paths, encoding, files, "TU"))
    parts = {part: _lines(path, encoding) for part, path in found.items()}
    [graph_of] = _numbers(parts["graph_indicator"], _WHOLE, 1)
    sources, targets = _numbers(parts["a"], _WHOLE, 2)
    listed = [len(parts[part]) for part in ("graph_labels", "graph_attributes") if part in parts]
    n_nodes, n_graphs = len(graph_of), listed[0] if listed else min(graph_of.max(initial=0), len(graph_of))
    parts["graph_indicator"].refuse(
        (graph_of < 1) | (graph_of > n_graphs), f"graphs count from 1 to {n_graphs}"
    )
    unknown = (np.minimum(sources, targets) < 1) | (np.maximum(sources, targets) > n_nodes)
    parts["a"].refuse(unknown, f"nodes count from 1 to {n_nodes}")
    parts["a"].refuse(graph_of[sources - 1] != graph_of[targets - 1], "this edge joins two graphs")
    nodes, membership = np.arange(1, n_nodes + 1), {"source": {"node": "from"}, "target": {"graph": "to"}}
    edges = _described(parts, "edge", {"from": sources, "to": targets})
    return {
        "objects": {
            "graph": _described(parts, "graph", {"key": np.arange(1, n_graphs + 1)}) | {"key": "key"},
            "node": _described(parts, "node", {"key": nodes}) | {"key": "key"},
        },
        "links": {
            "edge": edges | {"source": {"node": "from"}, "target": {"node": "to"}},
            "in_graph": {"data": pa.table({"from": nodes, "to": graph_of}), **membership},
        },
    }


def _whole_set(paths: Sequence[Path]) -> dict[str, Path]:
    sets = sorted({(path.parent, match[1]) for path in paths if (match := _NAME.fullmatch(path.name))})
    if len(sets) != 1:
        raise DataError(f"Name the file NAME_A.txt of one graph set. These are of {len(sets)} sets.")
    [(folder, name)] = sets
    matches = ((path, _NAME.fullmatch(path.name)) for path in folder.iterdir())
    found = {match[2].lower(): path for path, match in matches if match and match[1] == name}
    for part in ("A", "graph_indicator"):
        if part.lower() not in found:
            raise DataError(f"The graph set {name} needs {name}_{part}.txt in {folder}.")
    return found


def _lines(path: Path, encoding: str | None) -> Lines:
    lines = Lines.read(path, encoding)
    return lines.where(~lines.matching("^$"))


def _numbers(lines: Lines, pattern: str, width: int | None = None) -> list[np.ndarray]:
    whole = pattern == _WHOLE
    wrong = ~lines.matching(rf"^{pattern}({_SEPARATOR}{pattern})*$")
    lines.refuse(wrong, "expected whole numbers" if whole else "expected numbers")
    return [
        each.cast(pa.int64() if whole else pa.float64()).to_numpy()
        for each in lines.columns(_SEPARATOR, width)
    ]


def _described(parts: dict[str, Lines], what: str, columns: dict[str, np.ndarray]) -> Document:
    """An entry with these columns, a categorical `label` and a numeric `attribute`, numbered if several."""
    count = len(next(iter(columns.values())))
    kinds: dict[str, str] = {}
    for name, pattern in [("label", _WHOLE), ("attribute", _REAL)]:
        if (lines := parts.get(f"{what}_{name}s")) is None:
            continue
        if len(lines) != count:
            raise DataError(f"{lines.name} has {len(lines):,} lines, but there are {count:,} {what}s.")
        found = _numbers(lines, pattern)
        named = {(f"{name}_{i + 1}" if len(found) > 1 else name): values for i, values in enumerate(found)}
        columns |= named
        kinds |= dict.fromkeys(named, "categorical" if name == "label" else "numeric")
    return {"data": pa.table(columns), "kinds": kinds}
