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
_GROUP_WIDTHS = 8, 64
# A hub slows the iteration once it adds this many times its objects' private variance.
_LARGE_HUB = 2.0
_MAX_CROSSED_HUBS = 300


class Precision:
    """P, for a covariance and orthonormal `covariates`. With no covariate it is the inverse of S."""

    def __init__(self, covariance: Covariance, covariates: np.ndarray) -> None:
        self.covariance, self.covariates = covariance, covariates
        self._rough_inverse = _LargeHubInverse(covariance)
        weighted = self._rough_inverse(covariates)
        self._weighted = weighted @ np.linalg.inv(covariates.T @ weighted)

    def times(self, columns: np.ndarray, tolerance: float = TOLERANCE) -> np.ndarray:
        """`P columns`, in the columns' own precision."""
        width = int(np.clip(_GROUP_CELLS // len(columns), *_GROUP_WIDTHS))
        result = np.empty(columns.shape, columns.dtype)
        for start in range(0, columns.shape[1], width):
            group = np.array(columns[:, start : start + width], np.float64, order="C")
            result[:, start : start + width] = self._solve(group, tolerance)
        return result

    def _precondition(self, residual: np.ndarray) -> np.ndarray:
        """Apply the rough covariance's P, so that every step is orthogonal to the covariates.

        The covariates' part is taken out of the residual itself. Left in, its rounding error would swamp
        the rest as that converges.
        """
        residual -= self.covariates @ (self._weighted.T @ residual)
        return self._rough_inverse(residual)

    def _solve(self, residual: np.ndarray, tolerance: float) -> np.ndarray:
        solution = np.zeros_like(residual)
        direction = self._precondition(residual)
        error = column_dots(residual, direction)
        goal = tolerance**2 * np.abs(error)
        for _ in range(MAX_ITERATIONS):
            # A column that has converged stands still, so its answer does not depend on the other columns.
            moving = ~(error <= goal)
            if not moving.any():
                return solution
            image = self.covariance.times(direction)
            step = np.divide(error, column_dots(direction, image), out=np.zeros_like(error), where=moving)
            residual -= np.multiply(image, step, out=image)
            solution += np.multiply(direction, step, out=image)
            preconditioned = self._precondition(residual)
            previous, error = error, column_dots(residual, preconditioned)
            direction *= np.divide(error, previous, out=np.zeros_like(error), where=moving)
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

    def __init__(self, covariance: Covariance) -> None:
        self._hubs = covariance.shared[:, _large_hubs(covariance)]
        diagonal = covariance.variances.sum() - self._hubs.power(2).sum(axis=1)
        self._scale = 1 / diagonal[:, None]
        self._scaled_hubs = (sparse.diags_array(1 / diagonal) @ self._hubs).tocsr()
        core = sparse.eye_array(self._hubs.shape[1]) + self._hubs.T @ self._scaled_hubs
        # The hubs that overlap come last, so in this order the factors fill in only their corner.
        self._core = splu(core.tocsc(), "NATURAL", diag_pivot_thresh=0) if core.shape[0] else None

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        result = self._scale * columns
        if self._core and columns.size:
            result -= self._scaled_hubs @ self._core.solve(self._hubs.T @ result)
        return result


def _large_hubs(covariance: Covariance) -> np.ndarray:
    """Every large hub of one term whose hubs do not overlap, then the largest of all the others."""
    terms = covariance.terms
    owner = np.repeat(np.arange(len(terms)), [len(term.weights) for term in terms])
    weights = np.concatenate([term.weights for term in terms])
    strength = covariance.variances[owner] * weights / covariance.private.mean()
    large = strength > _LARGE_HUB
    disjoint = [not term.overlaps for term in terms]
    main = np.argmax(np.bincount(owner[large], strength[large], len(terms)) * disjoint)
    others = np.flatnonzero(large & (owner != main))
    others = others[np.argsort(-strength[others], kind="stable")[:_MAX_CROSSED_HUBS]]
    return np.concatenate([np.flatnonzero(large & (owner == main)), others])
