"""The list of commands in `relsql --help`, in the order that a user meets them."""

from typing import Any

from typer.core import TyperGroup

_SECTIONS = {
    "From tables to predictions": ("demo", "load", "info", "task", "rank", "fit", "predict", "report"),
    "Looking closer": ("diagnose", "bias", "features", "extract", "sql"),
    "Changing a database": ("declare", "map", "drop", "export", "upgrade"),
    "Jensen and Neville's analyses": ("effective-size", "permute", "bootstrap", "compare", "reproduce"),
}


class CommandsByUse(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each command has its whole first sentence, which Typer would cut short."""
        placed = {name for names in _SECTIONS.values() for name in names}
        others = tuple(name for name in self.commands if name not in placed)
        width = max(map(len, self.commands))
        for title, names in (_SECTIONS | ({"Other commands": others} if others else {})).items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names]
                )
