"""What a model predicts: one of some classes, or a number."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, softmax

from relsql.errors import DataError, UsageError, one_of

CLASS_METRICS = ("auc", "log_loss", "accuracy")
NUMBER_METRICS = ("mae", "rmse")
MAX_CLASSES = 100
_LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Response:
    """`classes` is empty for a number. Learners see a class as its place among them.

    A learner gives *margins*, rows by `width`: the number itself, the log odds of the second of two
    classes, or the log probabilities of several, up to a constant.
    """

    metric: str
    classes: tuple[Any, ...] = ()

    @classmethod
    def of(cls, labels: pa.ChunkedArray, metric: str | None, *, categorical: bool) -> "Response":
        """Numbers are classes if they are all 0 or 1, are declared so, or `metric` scores classes."""
        metric = None if metric is None else one_of("metric", metric, CLASS_METRICS + NUMBER_METRICS)
        if pa.types.is_temporal(labels.type) or pa.types.is_nested(labels.type):
            raise UsageError(f"A model predicts a class or a number, but this label is a {labels.type}.")
        values, is_text = pc.unique(plain(labels)), not is_number(labels.type)
        if len(values) < 2:
            raise DataError(f"The label is {values[0].as_py()!r} on every row, so there is nothing to learn.")
        if metric in NUMBER_METRICS and is_text:
            raise UsageError(
                f"{metric} scores numbers, but the label is text. Use accuracy, log_loss or auc."
            )
        is_binary = len(values) == 2 and set(values.to_pylist()) == {0, 1}
        if metric in NUMBER_METRICS or not (metric or is_text or is_binary or categorical):
            return cls(metric or "mae")
        if len(values) > MAX_CLASSES:
            way_out = "Group them, in the label's expression" if is_text else "For a number, use mae or rmse"
            raise UsageError(
                f"The label has {len(values):,} classes, and the limit is {MAX_CLASSES}. {way_out}."
            )
        return cls(metric or ("auc" if len(values) == 2 else "accuracy"), tuple(sorted(values.to_pylist())))

    @property
    def is_binary(self) -> bool:
        """Whether the label is false or true, or 0 or 1, so that one probability says it all."""
        return self.classes == (0, 1)

    @property
    def width(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1

    @property
    def metrics(self) -> list[str]:
        """All that suit it, its own first."""
        return list(dict.fromkeys([self.metric, *(CLASS_METRICS if self.classes else NUMBER_METRICS)]))

    @property
    def loss(self) -> str:
        """What learners minimise. AUC and accuracy move in steps, so log loss stands in for them."""
        return "log_loss" if self.classes else self.metric

    def encode(self, labels: pa.ChunkedArray) -> np.ndarray:
        """The `y` of learners."""
        return self.numbers(labels).astype(int if self.classes else float)

    def numbers(self, labels: pa.ChunkedArray) -> np.ndarray:
        """Each number, or the place of each class. NaN stands for any other value."""
        if self.classes:
            labels = pc.index_in(plain(labels), pa.array(self.classes))
        return labels.cast(pa.float64(), safe=False).to_numpy()

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """Predictions as users get them."""
        if self.is_binary or not self.classes:
            return {"prediction": predictions[:, 1] if self.classes else predictions}
        chances = {
            f"probability_{name}": each for name, each in zip(self.classes, predictions.T, strict=True)
        }
        return {"prediction": np.array(self.classes)[predictions.argmax(axis=1)], **chances}

    def predictions(self, margins: np.ndarray) -> np.ndarray:
        """Numbers, or probabilities as rows by classes."""
        if not self.classes:
            return margins[:, 0]
        return expit(np.hstack([-margins, margins])) if self.width == 1 else softmax(margins, axis=1)

    def margins(self, predictions: np.ndarray) -> np.ndarray:
        if not self.classes:
            return predictions.reshape(-1, 1)
        logs = log_probabilities(predictions)
        return logs[:, 1:] - logs[:, :1] if self.width == 1 else logs

    def constant(self, y: np.ndarray) -> np.ndarray:
        """The best prediction that ignores the row."""
        if not self.classes:
            return np.asarray(np.median(y) if self.metric == "mae" else np.mean(y))
        counts = np.bincount(y, minlength=len(self.classes)) + 0.5
        return counts / counts.sum()


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


def is_number(kind: pa.DataType) -> bool:
    checks = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(check(kind) for check in checks)


def plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The values in a type that JSON has."""
    if pa.types.is_decimal(values.type):
        return values.cast(pa.float64() if values.type.scale else pa.int64())
    return values if is_number(values.type) else values.cast(pa.string())
