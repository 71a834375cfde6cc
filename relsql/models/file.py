"""The model file: JSON that holds names, numbers and LightGBM's text, and so can run no code."""

import hashlib
import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from relsql.errors import StorageError, UsageError
from relsql.features.aggregates.feature_set import FeatureSet
from relsql.files import PathLike, written_whole
from relsql.models.boosting import Trees
from relsql.models.design import Curve
from relsql.models.evaluation import Evaluation
from relsql.models.inputs import Input
from relsql.models.intervals import Interval
from relsql.models.leak_check import Suspect
from relsql.models.learners import Blend
from relsql.models.linear import Line
from relsql.models.predictor import Predictor
from relsql.models.response import Response
from relsql.models.staleness import Gap, Pace
from relsql.models.state import ModelState
from relsql.tasks.question import Question

FORMAT = "relsql model"
# Raise it for any change that an earlier release would misread, and keep a file in tests/models/formats.
VERSION = 1
_TABLES = ("scores", "gains", "by_cutoff", "calibration")


def write(model: ModelState, path: PathLike) -> None:
    predictor = model.predictor
    if not predictor.blend.is_built_in:
        raise UsageError(
            f"A model file holds only data, and a fitted {predictor.blend.name} would need a pickle. "
            "Fit with the built-in learners to save it; or, for your own use, pickle the model."
        )
    found = {each.name: getattr(model.evaluation, each.name) for each in fields(Evaluation)}
    found |= {name: _columns(found[name]) for name in _TABLES}
    content = {
        "label": model.label,
        "timed": model.timed,
        "last_cutoff": model.last_cutoff,
        "include": model.include,
        "exclude": model.exclude,
        "question": model.question.to_dict(),
        "features": model.feature_set.to_dict(),
        "response": asdict(predictor.response),
        "inputs": [asdict(each) for each in predictor.inputs],
        "blends": [_saved_blend(each) for each in predictor.blends],
        "hub_labels": predictor.hub_labels,
        "gap": asdict(model.gap),
        "paces": [asdict(each) for each in model.paces],
        "evaluation": found | {"suspects": [asdict(each) for each in found["suspects"]]},
    }
    saved = {"format": FORMAT, "version": VERSION, "sha256": _digest(content), "model": content}
    with written_whole(path) as draft:
        draft.write_text(json.dumps(saved), encoding="utf-8")


def read(path: PathLike) -> ModelState:
    file = Path(path).expanduser()
    damaged = f"{file} is damaged, or is not a relsql model. Copy it again, or fit the model again."
    try:
        with file.open("rb") as opened:
            # A database that was named by mistake may be too large to read.
            start = opened.read(64)
            saved = json.loads(start + opened.read()) if b"{" in start[:8] else {}
        if saved["format"] != FORMAT:
            raise StorageError(damaged)
        if saved["version"] > VERSION:
            raise StorageError(
                f"{file} has model format {saved['version']}, which is newer than this relsql reads "
                f"({VERSION}). Upgrade relsql."
            )
        # LightGBM may crash on damaged text, so nothing is read until the checksum agrees.
        if saved["sha256"] != _digest(saved["model"]):
            raise StorageError(damaged)
        return _restored(saved["model"])
    except OSError as error:
        raise StorageError(f"Cannot read the model {file}: {error.strerror or error}.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise StorageError(damaged) from error


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _restored(content: dict[str, Any]) -> ModelState:
    response = Response(content["response"]["metric"], tuple(content["response"]["classes"]))
    inputs = [
        Input(each["name"], None if each["levels"] is None else tuple(each["levels"]))
        for each in content["inputs"]
    ]
    blend, *second = (_restored_blend(response, each) for each in content["blends"])
    found = content["evaluation"]
    found |= {name: _frame(found[name]) for name in _TABLES}
    found["over"] = {name: Interval(*each) for name, each in found["over"].items()}
    found["suspects"] = tuple(Suspect(**each) for each in found["suspects"])
    return ModelState(
        label=content["label"],
        timed=content["timed"],
        last_cutoff=content.get("last_cutoff"),
        include=tuple(content["include"]),
        exclude=tuple(content["exclude"]),
        question=Question.from_dict(content["question"]),
        feature_set=FeatureSet.from_dict(content["features"]),
        predictor=Predictor(inputs, blend, second[0] if second else None, content["hub_labels"]),
        gap=Gap(**content["gap"]),
        paces=tuple(Pace(**each) for each in content["paces"]),
        evaluation=Evaluation(**found),
    )


def _saved_blend(blend: Blend) -> dict[str, Any]:
    parts = [{"kind": "trees" if isinstance(each, Trees) else "line", **asdict(each)} for each in blend.parts]
    return {"columns": blend.columns.tolist(), "parts": parts, "never_negative": blend.never_negative}


def _restored_blend(response: Response, saved: dict[str, Any]) -> Blend:
    parts = [
        Trees(each["text"], each["centre"], each["scale"])
        if each["kind"] == "trees"
        else Line(
            [Curve(**term) for term in each["terms"]], each["weights"], each["intercept"], each["spread"]
        )
        for each in saved["parts"]
    ]
    return Blend(response, parts, np.array(saved["columns"], int), saved["never_negative"])


def _columns(table: pd.DataFrame) -> list[dict[str, Any]]:
    """JSON has neither dates nor NaN."""
    columns = []
    for name, values in table.items():
        dated = values.dtype.kind == "M"
        plain = (values.astype(str) if dated else values).astype(object).where(values.notna(), None)
        kind = str(values.dtype) if values.dtype.kind in "Mfi" else None
        columns.append({"name": name, "dtype": kind, "values": plain.tolist()})
    return columns


def _frame(columns: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame({each["name"]: pd.Series(each["values"], dtype=each["dtype"]) for each in columns})
