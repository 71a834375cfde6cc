"""Apply P to many vectors at once, by conjugate gradients that stay orthogonal to the covariates."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from relsql.errors import DataError
from relsql.stats.mixed.covariance import Covariance, column_dots

MAX_ITERATIONS = 1000
# A quadratic form's error is the square of the residual's, so this gives a variance to several digits.
TOLERANCE = 2e-3

# Vectors are solved in groups of about this many cells, which bounds memory whatever their number.
_GROUP_CELLS = 2**22
_GROUP_WIDTHS = 16, 128
# A hub slows the iteration once it adds this many times its objects' private variance.
_LARGE_HUB = 2.0
_MAX_CROSSED_HUBS = 300
_MAX_SINGLE_STRENGTH = 5e4


class Precision:
    """P, for a covariance and orthonormal `covariates`. With no covariate it is the inverse of S."""

    def __init__(self, covariance: Covariance, covariates: np.ndarray, tolerance: float = TOLERANCE) -> None:
        self.covariance, self._tolerance = covariance, tolerance
        # Single precision is twice as fast, but its rounding grows with the weight of the largest hub.
        single = tolerance >= TOLERANCE and _strengths(covariance).max(initial=0) < _MAX_SINGLE_STRENGTH
        self._dtype = np.float32 if single else np.float64
        self._rough_inverse = _LargeHubInverse(covariance, self._dtype)
        self._covariates = covariates.astype(self._dtype, copy=False)
        weighted = self._rough_inverse(self._covariates)
        self._weighted = weighted @ np.linalg.inv(self._covariates.T @ weighted)

    def times(self, columns: np.ndarray) -> np.ndarray:
        """`P columns`, in the columns' own precision."""
        width = int(np.clip(_GROUP_CELLS // len(columns), *_GROUP_WIDTHS))
        result = np.empty(columns.shape, columns.dtype)
        for start in range(0, columns.shape[1], width):
            group = np.array(columns[:, start : start + width], self._dtype, order="C")
            result[:, start : start + width] = self._solve(group)
        return result

    def _precondition(self, residual: np.ndarray) -> np.ndarray:
        """Apply the rough covariance's P, so that every step is orthogonal to the covariates.

        The covariates' part is taken out of the residual itself. Left in, its rounding error would swamp
        the rest as that converges.
        """
        residual -= self._covariates @ (self._weighted.T @ residual)
        return self._rough_inverse(residual)

    def _solve(self, residual: np.ndarray) -> np.ndarray:
        solution = np.zeros_like(residual)
        direction = self._precondition(residual)
        error = column_dots(residual, direction)
        goal = self._tolerance**2 * np.abs(error)
        still = np.zeros(len(error), self._dtype)
        for _ in range(MAX_ITERATIONS):
            # A column that has converged stands still, so its answer does not depend on the other columns.
            moving = ~(np.abs(error) <= goal)
            if not moving.any():
                return solution
            image = self.covariance.times(direction)
            step = np.divide(error, column_dots(direction, image), out=still.copy(), where=moving)
            residual -= np.multiply(image, step, out=image)
            solution += np.multiply(direction, step, out=image)
            preconditioned = self._precondition(residual)
            previous, error = error, column_dots(residual, preconditioned)
            direction *= np.divide(error, previous, out=still.copy(), where=moving)
            direction += preconditioned
        raise not_converged(f"the solver did not converge in {MAX_ITERATIONS:,} iterations")


def not_converged(cause: str) -> DataError:
    return DataError(
        f"The model of the label cannot be fitted, so no p-value can be given: {cause}. "
        "This can happen when hubs determine the label almost exactly. Try fewer `paths` or `hubs`, "
        "or other objects with `where`."
    )


class _LargeHubInverse:
    """The exact inverse, by Woodbury's identity, of S with all but its large hubs moved to the diagonal."""

    def __init__(self, covariance: Covariance, dtype: type) -> None:
        hubs = covariance.shared[:, _large_hubs(covariance)]
        scale = 1 / (covariance.variances.sum() - hubs.power(2).sum(axis=1))
        scaled_hubs = (sparse.diags_array(scale) @ hubs).tocsr()
        core = sparse.eye_array(hubs.shape[1]) + hubs.T @ scaled_hubs
        # The hubs that overlap come last, so in this order the factors fill in only their corner.
        self._core = splu(core.tocsc(), "NATURAL", diag_pivot_thresh=0) if core.shape[0] else None
        self._hubs, self._scaled_hubs = hubs, scaled_hubs.astype(dtype)
        self._scale = scale[:, None].astype(dtype)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        result = self._scale * columns
        if self._core and columns.size:
            # A hub's sum nearly cancels against its objects, so it is always taken in double precision.
            effects = self._core.solve(self._hubs.T @ result)
            result -= self._scaled_hubs @ effects.astype(result.dtype, order="C")
        return result


def _strengths(covariance: Covariance) -> np.ndarray:
    """The variance that each hub adds to its objects' mean direction, over their private variance."""
    terms = zip(covariance.variances, covariance.terms, strict=True)
    return np.concatenate([t * term.weights for t, term in terms]) / covariance.private.mean()


def _large_hubs(covariance: Covariance) -> np.ndarray:
    """Every large hub of one term whose hubs do not overlap, then the largest of all the others."""
    terms = covariance.terms
    owner = np.repeat(np.arange(len(terms)), [len(term.weights) for term in terms])
    strength = _strengths(covariance)
    large = strength > _LARGE_HUB
    disjoint = [not term.overlaps for term in terms]
    main = np.argmax(np.bincount(owner[large], strength[large], len(terms)) * disjoint)
    others = np.flatnonzero(large & (owner != main))
    others = others[np.argsort(-strength[others], kind="stable")[:_MAX_CROSSED_HUBS]]
    return np.concatenate([np.flatnonzero(large & (owner == main)), others])
