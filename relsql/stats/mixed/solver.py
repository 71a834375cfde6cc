"""Apply P to many vectors at once, by conjugate gradients that stay orthogonal to the covariates."""

from collections.abc import Callable
from copy import copy
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from relsql.errors import DataError
from relsql.stats import workspace
from relsql.stats.chunked import add_multiples, by_rows, chunks, column_dots, inner, subtract
from relsql.stats.mixed.covariance import Covariance

MAX_ITERATIONS = 1000
# A quadratic form's error is the square of the residual's, so this gives a variance to several digits.
TOLERANCE = 2e-3
_LOOSE_TOLERANCE = 0.02

# A hub slows the iteration once it adds this many times its objects' private variance.
_LARGE_HUB = 2.0
_MAX_CROSSED_HUBS = 300
_MAX_DENSE_CORE = 600
_USUAL_ITERATIONS = 8
_MAX_SINGLE_STRENGTH = 5e4


class Projection:
    """Takes the covariates out of a vector, by least squares under a matrix A. `weighted` is A times them.

    Their product is not made symmetric, so they are removed exactly though `weighted` is approximate.
    """

    def __init__(self, covariates: np.ndarray, weighted: np.ndarray, cutoff: float = 1e-10) -> None:
        self.covariates, self.weighted, self._cutoff = covariates, weighted, cutoff
        self._product = inner(covariates, weighted)
        self._inverse = np.linalg.pinv(self._product, cutoff)

    def within(self, span: np.ndarray) -> "Projection":
        """The same for the covariates `covariates @ span`, which are never formed."""
        fewer = copy(self)
        fewer._inverse = span @ np.linalg.pinv(span.T @ self._product @ span, self._cutoff) @ span.T
        return fewer

    def remove(self, columns: np.ndarray) -> None:
        subtract(columns, self.covariates, self._inverse.T @ inner(self.weighted, columns))


class Precision:
    """P, for a covariance and orthonormal `covariates`. With no covariate it is the inverse of S."""

    def __init__(self, covariance: Covariance, covariates: np.ndarray, tolerance: float = TOLERANCE) -> None:
        self.covariance, self._tolerance = covariance, tolerance
        # Single precision is twice as fast, but its rounding grows with the weight of the largest hub.
        single = tolerance >= TOLERANCE and _strengths(covariance).max(initial=0) < _MAX_SINGLE_STRENGTH
        self._dtype = np.float32 if single else np.float64
        self._rough_inverse = _LargeHubInverse(covariance, self._dtype)
        weighted = self._in_groups(
            self._rough_inverse, covariates, workspace.array(covariates.shape, self._dtype)
        )
        self._rough = Projection(covariates, weighted, 0)

    def within(self, span: np.ndarray) -> "Precision":
        """P for the covariates `covariates @ span`."""
        fewer = copy(self)
        fewer._rough = self._rough.within(span)
        return fewer

    def loosely(self) -> "Precision":
        """The same for solves that serve only a variance, whose error is the square of theirs."""
        loose = copy(self)
        loose._tolerance = max(self._tolerance, _LOOSE_TOLERANCE)
        return loose

    def times(self, columns: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """`P columns`, in the columns' own precision. `out` may be `columns`."""
        return self._in_groups(self._solve, columns, np.empty_like(columns) if out is None else out)

    def times_closely(self, column: np.ndarray) -> np.ndarray:
        """`P column`, as a matrix. What one solve leaves is solved in turn, which squares the tolerance."""
        first = self.times(column[:, None].astype(np.float64))
        terms = zip(self.covariance.variances, self.covariance.terms, strict=True)
        left = column - sum(t * term.times(first[:, 0]) for t, term in terms)
        return first + self.times(left[:, None])

    def _in_groups(
        self, apply: Callable[[np.ndarray], np.ndarray], columns: np.ndarray, out: np.ndarray
    ) -> np.ndarray:
        def fill(group: slice) -> None:
            result = apply(by_rows(columns[:, group], self._dtype))
            for rows in chunks(len(result)):
                out[rows, group] = result[rows]

        workspace.each(fill, workspace.groups(*columns.shape), len(columns))
        return out

    def _precondition(self, residual: np.ndarray) -> np.ndarray:
        """Apply the rough covariance's P, so that every step is orthogonal to the covariates.

        The covariates' part is taken out of the residual itself. Left in, its rounding error would swamp
        the rest as that converges.
        """
        self._rough.remove(residual)
        return self._rough_inverse(residual)

    def _solve(self, residual: np.ndarray) -> np.ndarray:
        solution = np.zeros_like(residual)
        direction = self._precondition(residual)
        error = column_dots(residual, direction)
        goal = self._tolerance**2 * np.abs(error)
        for _ in range(MAX_ITERATIONS):
            # A column that has converged stands still, so its answer does not depend on the other columns.
            moving = ~(np.abs(error) <= goal)
            if not moving.any():
                return solution
            image = self.covariance.times(direction)
            step = np.divide(error, column_dots(direction, image), out=np.zeros(len(error)), where=moving)
            add_multiples(residual, image, -step)
            add_multiples(solution, direction, step)
            del image
            last, direction = direction, self._precondition(residual)
            previous, error = error, column_dots(residual, direction)
            add_multiples(direction, last, np.divide(error, previous, out=np.zeros(len(error)), where=moving))
            del last
        raise not_converged(f"the solver did not converge in {MAX_ITERATIONS:,} iterations")


def solve_time(links: int, n: int, covariates: int) -> float:
    """About how many nanoseconds one column's solve takes."""
    return _USUAL_ITERATIONS * (links + n * (6 + covariates / 10))


def not_converged(cause: str) -> DataError:
    return DataError(
        f"The model of the label cannot be fitted, so no p-value can be given: {cause}. "
        "This can happen when hubs determine the label almost exactly. Try fewer `paths` or `hubs`, "
        "or other objects with `where`."
    )


class _LargeHubInverse:
    """The exact inverse, by Woodbury's identity, of S with all but its large hubs moved to the diagonal."""

    def __init__(self, covariance: Covariance, dtype: type) -> None:
        units, weights = covariance.hubs(_large_hubs(covariance))
        scale = 1 / (covariance.variances.sum() - units.power(2) @ weights.power(2).sum(axis=1))
        scaled = (sparse.diags_array(scale) @ units).tocsr()
        self._solve_core = _solver(
            sparse.eye_array(weights.shape[1]) + weights.T @ ((units.T @ scaled) @ weights)
        )
        self._units, self._weights, self._scaled = units, weights, scaled.astype(dtype)
        self._scale = scale[:, None].astype(dtype)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        result = self._scale * columns
        if self._weights.shape[1] and columns.size:
            # A hub's sum nearly cancels against its objects, so it is always taken in double precision.
            effects = self._weights @ self._solve_core(self._weights.T @ (self._units.T @ result))
            result -= self._scaled @ effects.astype(result.dtype, order="C")
        return result


def _solver(core: sparse.sparray) -> Callable[[np.ndarray], np.ndarray]:
    """What multiplies by the inverse of Woodbury's core. For a small one, the inverse itself is faster."""
    if core.shape[0] <= _MAX_DENSE_CORE:
        return partial(np.matmul, np.linalg.inv(core.toarray()))
    # The hubs that cross the band come last, so in this order the factors fill in only their corner.
    return splu(core.tocsc(), "NATURAL", diag_pivot_thresh=0).solve


def _strengths(covariance: Covariance) -> np.ndarray:
    """The variance that each hub adds to its objects' mean direction, over their private variance."""
    terms = zip(covariance.variances, covariance.terms, strict=True)
    return np.concatenate([t * term.weights for t, term in terms]) / covariance.private.mean()


def _large_hubs(covariance: Covariance) -> np.ndarray:
    """Every large hub of one term whose hubs form a band, then the largest of all the others."""
    terms = covariance.terms
    owner = np.repeat(np.arange(len(terms)), [len(term.weights) for term in terms])
    strength = _strengths(covariance)
    large = strength > _LARGE_HUB
    banded = [term.banded for term in terms]
    main = np.argmax(np.bincount(owner[large], strength[large], len(terms)) * banded)
    others = np.flatnonzero(large & (owner != main))
    others = others[np.argsort(-strength[others], kind="stable")[:_MAX_CROSSED_HUBS]]
    return np.concatenate([np.flatnonzero(large & (owner == main)), others])
