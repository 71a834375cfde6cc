"""The results that a report shows, each with the command that repeats it."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from relsql.analysis.ranking.dependence import TooLittleData
from relsql.analysis.ranking.search import NoFeatures
from relsql.arguments import Names, listed

if TYPE_CHECKING:
    from relsql.database import Database


@dataclass(frozen=True)
class Request:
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
            for each in value if isinstance(value, list) else [value] * (value is not None):
                words += [f"--{option}", str(each)]
        return shlex.join(words)

    def call(self, method: str, **options: object) -> str:
        arguments = (
            f", {name}={value!r}" for name, value in (self.study | options).items() if value not in (None, [])
        )
        return f"db.{method}({self.label!r}{''.join(arguments)})"


@dataclass(frozen=True)
class Findings:
    """Where the data is too little to rank features, `ranking` is the reason."""

    request: Request
    info: pd.DataFrame
    degrees: pd.DataFrame
    diagnosis: pd.DataFrame
    bias: pd.DataFrame
    random_scores: pd.DataFrame
    ranking: pd.DataFrame | str


@contextmanager
def _each_notice_once() -> Iterator[None]:
    """Several analyses fit the same model, and would each say the same of it."""
    logger, told = logging.getLogger("relsql"), set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in told
        told.add(record.getMessage())
        return new

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


@_each_notice_once()
def gather(db: "Database", request: Request) -> Findings:
    label, study, seed = request.label, request.study, request.seed
    ranking: pd.DataFrame | str
    try:
        ranking = db.rank(label, **study, **request.search, rng=seed)
    except (NoFeatures, TooLittleData) as error:
        ranking = str(error)
    return Findings(
        request,
        db.info(),
        db.degrees(label, **study),
        db.diagnose(label, **study, rng=seed),
        db.selection_bias(label, **study, trials=request.trials, rng=seed),
        db.random_scores(label, **study, trials=request.trials, rng=seed),
        ranking,
    )
