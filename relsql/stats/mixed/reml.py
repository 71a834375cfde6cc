"""Fit the variances t by restricted maximum likelihood, with average-information steps."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import lsq_linear

from relsql.stats import workspace
from relsql.stats.chunked import inner, subtract
from relsql.stats.mixed.covariance import Covariance, Term
from relsql.stats.mixed.solver import Precision, not_converged, solve_time

MAX_STEPS = 100

# The fit ends when a step promises less log-likelihood than this: about a fifth of a standard error.
_LEAST_GAIN = 0.02
# A rough fit, which serves only to choose the next terms, ends at this gain or after so many steps.
_ROUGH_GAIN, _ROUGH_STEPS = 3.0, 2
# On large data it ends sooner, when no step changes the variance of a hub's mean by more than this share.
_LEAST_CHANGE = 0.03
# The most that one step may divide a variance by. Unchecked steps overshoot where a path has few hubs.
_MAX_SHRINK = 5.0
# The share of the label's variance that is always private, which keeps S invertible.
_LEAST_PRIVATE = 0.01
# The label and its simulations are solved alike, so a loose solve leaves their difference unbiased.
_TOLERANCE = 0.01
_USUAL_STEPS = 8


def fit_covariance(
    label: np.ndarray,
    terms: Sequence[Term],
    covariates: np.ndarray,
    simulations: int,
    seed: int,
    start: np.ndarray | None = None,
    *,
    roughly: bool = False,
) -> Covariance:
    """The covariance at which each `|Z_k' P y|^2` equals its expectation, which is REML's condition.

    The expectations are means over labels simulated from the same draws at every step. That adds one part in
    `simulations` to the variance of the estimates, whatever the size of the data. `start` is a guess at them.
    """
    residual = label.astype(np.float64)
    subtract(residual[:, None], covariates, inner(covariates, residual[:, None]))
    total = residual @ residual / (len(label) - covariates.shape[1])
    if len(terms) == 1:
        return Covariance(terms, np.array([total]))
    variances = (
        np.array([0.5, *[0.5 / (len(terms) - 1)] * (len(terms) - 1)]) if start is None else start / total
    )
    pace, last_step = np.ones(len(terms)), np.zeros(len(terms))
    largest = np.array([term.largest for term in terms])
    for steps in range(1, MAX_STEPS + 1):
        precision = Precision(Covariance(terms, variances), covariates, _TOLERANCE)
        slope, information = _derivatives(precision, residual / total**0.5, simulations, seed)
        del precision
        step = _bounded_step(variances, slope, information)
        # A variance that turns back has overshot, so from then on it takes shorter steps.
        pace = np.where(step * last_step < 0, pace * 0.6, np.minimum(pace * 1.2, 1))
        variances, last_step = variances + pace * step, step
        gain = slope @ step - step @ information @ step / 2
        enough = (gain < _ROUGH_GAIN or steps == _ROUGH_STEPS) if roughly else gain < _LEAST_GAIN
        if enough or (np.abs(step) < _LEAST_CHANGE * (variances + variances[0] / largest)).all():
            return Covariance(terms, variances * total)
    raise not_converged(f"its variances did not converge in {MAX_STEPS} steps")


def check_fit(terms: Sequence[Term], covariates: np.ndarray, simulations: int, labels: int = 1) -> None:
    """Refuse to fit and keep the models of so many labels, if that would not fit or would take hours."""
    n, links = len(covariates), sum(term.shared.nnz for term in terms)
    what = f"Fitting {len(terms):,} kinds of dependence among {n:,} objects, through {links:,} links,"
    size = (16 + 8 * labels) * links + (8 * len(terms) + 48 * labels) * n
    workspace.check_memory(what, size, workspace.FEWER_OBJECTS)
    solves = labels * _USUAL_STEPS * (1 + simulations + len(terms))
    workspace.check_time(what, solves * solve_time(links, *covariates.shape), workspace.FEWER_OBJECTS)


def null_residuals(
    covariance: Covariance, covariates: np.ndarray, label: np.ndarray, simulations: int, seed: int
) -> np.ndarray:
    """P times the label, and then times labels simulated from the covariance."""
    return _residuals(Precision(covariance, covariates, _TOLERANCE), label, simulations, seed)


def average_information(precision: Precision, residual: np.ndarray) -> np.ndarray:
    """How well the label, whose `P y` is given, determines the variances: the inverse of their covariance."""
    terms, residual = precision.covariance.terms, residual.astype(np.float64)
    spread, weighted = (workspace.array((len(residual), len(terms)), np.float32) for _ in range(2))
    for position, term in enumerate(terms):
        spread[:, position] = term.times(residual)
    information = inner(spread, precision.loosely().times(spread, out=weighted))
    return (information + information.T) / 4


def _residuals(precision: Precision, label: np.ndarray, simulations: int, seed: int) -> np.ndarray:
    simulated = precision.covariance.simulate(simulations, np.random.default_rng(seed))
    simulated = np.column_stack([label.astype(np.float32), simulated])
    return precision.times(simulated, out=simulated)


def _derivatives(
    precision: Precision, label: np.ndarray, simulations: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The restricted log-likelihood's gradient, and the average information."""
    solved = _residuals(precision, label, simulations, seed)
    squares = np.array(
        workspace.each(lambda term: term.squares(solved), precision.covariance.terms, len(label))
    )
    return (squares[:, 0] - squares[:, 1:].mean(axis=1)) / 2, average_information(precision, solved[:, 0])


def _bounded_step(variances: np.ndarray, slope: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The step that maximises the quadratic model of the likelihood, within the variances' bounds."""
    lowest = variances / _MAX_SHRINK
    lowest[0] = max(lowest[0], _LEAST_PRIVATE)
    highest = 2 * variances + 0.1
    # Two paths may share their hubs exactly, and a path's hubs may all be explained by covariates.
    scale = np.sqrt(np.maximum(np.diag(information), 0) + 1e-6)
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    roots = np.sqrt(np.maximum(values, 1e-4))
    bounds = (lowest - variances) * scale, (highest - variances) * scale
    fit = lsq_linear((vectors * roots).T, vectors.T @ (slope / scale) / roots, bounds, method="bvls")
    return fit.x / scale
