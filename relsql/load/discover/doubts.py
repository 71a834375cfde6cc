"""What the search for keys leaves to the user, with the line that settles each."""

import json
import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from relsql.files import PathLike
from relsql.load.discover.evidence import TargetKey
from relsql.load.mapping import Document

logger = logging.getLogger("relsql")


@dataclass(frozen=True)
class Doubt:
    """A column that stays an attribute, though it could refer to any of `targets`. The likeliest is first."""

    table: str
    column: str
    targets: tuple[TargetKey, ...]

    def __str__(self) -> str:
        return f"{self.table}.{self.column} could refer to {' or '.join(sorted(map(str, self.targets)))}"

    def way_out(self, document: Document, database: PathLike | None = None) -> str:
        """How to link it to the likeliest: in a `database` that is loaded, or else in the printed mapping."""
        target = self.targets[0]
        if self.table not in document["objects"] or not target.is_primary:
            return "To link it, add an entry under `links` to the mapping that `relsql map` prints."
        if database:
            command = [
                "relsql",
                "declare",
                str(database),
                self.table,
                "--entity",
                f"{self.column}={target.table}",
            ]
            return f"To link it: {shlex.join(command)}"
        column, table = (json.dumps(name, ensure_ascii=False) for name in (self.column, target.table))
        return f"To link it, add to [objects.{self.table}]: entities = {{ {column} = {table} }}"


@dataclass(frozen=True)
class Unsettled:
    """`repeating` has the columns of a lone table by which its rows could be linked."""

    doubts: Sequence[Doubt] = ()
    repeating: Sequence[str] = ()

    def report(self, document: Document, database: PathLike) -> None:
        """Tell the user, once the mapping `document` has been loaded."""
        for doubt in self.doubts:
            logger.warning(f"{doubt}, and stays an attribute. {doubt.way_out(document, database)}")
        for name, entry in document["objects"].items() if self.repeating else ():
            if "entities" not in entry:
                command = ["relsql", "declare", str(database), name, "--entity", self.repeating[0]]
                logger.info(
                    f"Values repeat in {', '.join(self.repeating)}. "
                    f"To link the rows that share one: {shlex.join(command)}"
                )
