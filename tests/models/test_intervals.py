import numpy as np
import pytest
from sklearn import metrics

from relsql.models.intervals import HeldOut
from relsql.models.metrics import jackknife


def by_library(metric, y, p):
    if metric == "auc":
        return metrics.roc_auc_score(y, p[:, 1] if p.shape[1] == 2 else p, multi_class="ovr")
    if metric == "accuracy":
        return metrics.accuracy_score(y, p.argmax(axis=1))
    functions = {"log_loss": "log_loss", "mae": "mean_absolute_error", "rmse": "root_mean_squared_error"}
    return getattr(metrics, functions[metric])(y, p)


@pytest.mark.parametrize(
    ("metric", "classes"), [("auc", 2), ("auc", 3), ("log_loss", 3), ("accuracy", 3), ("mae", 0), ("rmse", 0)]
)
def test_the_jackknife_equals_scoring_again_without_each_group(metric, classes):
    rng = np.random.default_rng(0)
    y, groups = rng.integers(classes or 9, size=60), rng.integers(5, size=60)
    tied = rng.integers(1, 4, size=(60, classes or 1))
    p = tied / tied.sum(axis=1, keepdims=True) if classes else tied[:, 0] * 2.5
    value, [without] = jackknife(metric, y, p, [groups])
    assert value == pytest.approx(by_library(metric, y, p))
    assert without == pytest.approx([by_library(metric, y[groups != g], p[groups != g]) for g in range(5)])


@pytest.mark.parametrize("alike", ["hubs", "periods"])
def test_intervals_hold_where_whole_hubs_or_periods_move_together(alike):
    rng, runs = np.random.default_rng(0), 200
    shared, alone = np.repeat(np.arange(8), 25), np.arange(200)
    covered = np.zeros(2)
    for _ in range(runs):
        y, guess = rng.normal(size=(2, 8))[:, shared] + rng.normal(size=(2, 200))
        p = 1 / (1 + np.exp(np.outer(guess, [1, -1])))
        right = HeldOut((y > 0) * 1, *((shared,) if alike == "hubs" else (alone, shared)))
        intervals = [held.score("auc", p) for held in (right, HeldOut(right.y, alone))]
        covered += [each.low <= 0.5 <= each.high for each in intervals]
    assert covered[0] / runs > 0.95 - 3 * np.sqrt(0.05 * 0.95 / runs)
    assert covered[1] / runs < 0.75


def test_a_perfect_score_on_few_rows_is_not_certain():
    y = np.array([0] * 30 + [1] * 3)
    value, low, high = HeldOut(y, np.arange(33)).score("auc", np.eye(2)[y])
    assert value == high == 1 and low < 0.5


def test_a_gain_is_positive_when_the_error_falls():
    y = np.arange(50.0)
    assert HeldOut(y, np.arange(50)).gain("mae", y + 1, y + 3) == pytest.approx((2, 2, 2))
