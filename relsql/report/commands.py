"""The options of a report, and the command that repeats each of its parts."""

from dataclasses import dataclass
from typing import Any

from relsql.arguments import Names, listed
from relsql.report.wording import shell_word
from relsql.tasks.question import Question


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """The arguments of `Database.report`. `labels_file` names the file of a ready table, if it had one."""

    question: Question
    labels_file: str | None
    depth: int
    given: Names
    include: Names
    exclude: Names
    allow: Names
    hubs: Names
    ignore: Names
    trials: int
    seed: int

    @property
    def study(self) -> dict[str, Any]:
        """What `diagnose`, `selection_bias` and `rank` all take."""
        return {"hubs": listed(self.hubs), "ignore": listed(self.ignore)}

    @property
    def search(self) -> dict[str, Any]:
        """What `rank` takes besides."""
        names = {"given": self.given, "include": self.include, "exclude": self.exclude, "allow": self.allow}
        return {"depth": self.depth} | {option: listed(value) for option, value in names.items()}

    def commands(self, database: str) -> dict[str, str]:
        """By the part of the page. A frame of labels has no command line, so there all are in Python."""
        hubs, trials = listed(self.hubs), self.trials
        return {
            "schema": f"relsql info {shell_word(database)}",
            "degrees": self._call("degrees", hubs=hubs),
            "scores": self._call("random_scores", hubs=hubs, trials=trials, rng=self.seed),
            "diagnose": self._command("diagnose", "diagnose", database, **self.study),
            "bias": self._command("bias", "selection_bias", database, **self.study, trials=trials),
            "rank": self._command("rank", "rank", database, **self.study, **self.search),
        }

    @property
    def _task_options(self) -> dict[str, Any]:
        asked = self.question
        times = {"at": list(asked.at), "every": asked.every, "cutoff": asked.cutoff, "horizon": asked.horizon}
        return _given({"type": None if asked.label else asked.type, "where": asked.where, **times})

    def _command(self, name: str, method: str, database: str, **options: Any) -> str:
        if not (self.question.label or self.labels_file):
            return self._call(method, **options, rng=self.seed)
        source = {"label": self.question.label, "labels": self.labels_file}
        words = ["relsql", name, database]
        for option, value in _given(source | self._task_options | options | {"seed": self.seed}).items():
            for each in value if isinstance(value, list) else [value]:
                words += [f"--{option}", str(each)]
        return " ".join(map(shell_word, words))

    def _call(self, method: str, **options: Any) -> str:
        label, task = self.question.label, self._task_options
        if label and task.keys() <= {"where"}:
            return _written(method, repr(label), task | options)
        source = repr(label) if label else f"Path({self.labels_file!r})" if self.labels_file else "labels"
        return _written(method, _written("task", source, task), options)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, [])}


def _written(method: str, first: str, options: dict[str, Any]) -> str:
    arguments = [first, *(f"{name}={value!r}" for name, value in _given(options).items())]
    return f"db.{method}({', '.join(arguments)})"
