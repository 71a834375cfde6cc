"""The mapping for a LINQS citation network, such as Cora: NAME.content and NAME.cites."""

import re
from pathlib import Path

from relsql.errors import DataError
from relsql.load.mapping import Document
from relsql.load.text.layout import opened

_NAME = re.compile(r"(.+)\.(content|cites)(\.gz)?")


def files(source: Path) -> dict[str, Path]:
    """The "content" and "cites" files in a folder, or beside one of them. Empty if there are none."""
    named = [
        match
        for path in (source.iterdir() if source.is_dir() else [source])
        if (match := _NAME.fullmatch(path.name))
    ]
    stems = sorted({match[1] for match in named})
    if len(stems) > 1:
        raise DataError(
            f"{source} holds several networks ({', '.join(stems)}). Name the .content file of one."
        )
    folder = source if source.is_dir() else source.parent
    paths = (
        (part, folder / f"{stem}.{part}{end}")
        for stem in stems
        for part in ("content", "cites")
        for end in (".gz", "")
    )
    return {part: path for part, path in paths if path.is_file()}


def mapping(found: dict[str, Path], encoding: str | None) -> Document:
    if "content" not in found:
        raise DataError(f"{found['cites']} needs its .content file beside it.")
    delimiter, width = _first_row(found["content"], encoding)
    columns = ["paper_id", *(f"word_{number}" for number in range(1, width - 1)), "class_label"]
    paper = {
        "file": str(found["content"]),
        "delimiter": delimiter,
        "columns": columns,
        "key": "paper_id",
        "trim": False,
    }
    document: Document = {"objects": {"paper": paper | {"kinds": {"class_label": "categorical"}}}}
    if cites := found.get("cites"):
        read = {
            "file": str(cites),
            "delimiter": _first_row(cites, encoding)[0],
            "columns": ["cited", "citing"],
        }
        document["links"] = {"cites": read | {"source": {"paper": "citing"}, "target": {"paper": "cited"}}}
    return document


def _first_row(path: Path, encoding: str | None) -> tuple[str, int]:
    with opened(path, encoding, path.name) as file:
        line = next((line.strip() for line in file if line.strip()), "")
    delimiter = "\t" if "\t" in line or not line else " "
    return delimiter, len(line.split(delimiter))
