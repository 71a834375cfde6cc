"""The results that a report shows, each with the command that repeats it."""

import shlex
from dataclasses import dataclass

import pandas as pd

from relsql.arguments import Names, listed


@dataclass(frozen=True)
class ReportOptions:
    """The arguments of `Database.report`."""

    label: str
    depth: int
    where: str | None
    given: Names
    include: Names
    exclude: Names
    hubs: Names
    trials: int
    seed: int

    @property
    def study(self) -> dict:
        """What every analysis of the label takes."""
        return {"where": self.where, "hubs": listed(self.hubs)}

    @property
    def search(self) -> dict:
        """What `rank` takes besides."""
        names = {"given": self.given, "include": self.include, "exclude": self.exclude}
        return {"depth": self.depth} | {option: listed(value) for option, value in names.items()}

    def command(self, name: str, database: str, **options: object) -> str:
        words = ["relsql", name, database]
        for option, value in {"label": self.label, **self.study, **options, "seed": self.seed}.items():
            for each in value if isinstance(value, list) else [value]:
                words += [] if each is None else [f"--{option}", str(each)]
        return shlex.join(words)

    def call(self, method: str, **options: object) -> str:
        arguments = (
            f", {name}={value!r}" for name, value in (self.study | options).items() if value not in (None, [])
        )
        return f"db.{method}({self.label!r}{''.join(arguments)})"


@dataclass(frozen=True)
class Findings:
    """Where the data is too little to rank features, `ranking` is the reason."""

    options: ReportOptions
    info: pd.DataFrame
    degrees: pd.DataFrame
    diagnosis: pd.DataFrame
    bias: pd.DataFrame
    random_scores: pd.DataFrame
    ranking: pd.DataFrame | str
