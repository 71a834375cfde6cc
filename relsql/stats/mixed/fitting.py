"""Choose the terms of a label's covariance, and fit them.

Time, place and grouping columns offer dozens of terms, and each one that is fitted slows every solve. So a
term joins only once its score test says that the label has variance there which the model so far leaves out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from relsql.stats import workspace
from relsql.stats.chunked import column_dots
from relsql.stats.mixed.bases import Basis, RowGroups
from relsql.stats.mixed.communities import Communities
from relsql.stats.mixed.covariance import Covariance, Term, unit_rows
from relsql.stats.mixed.reml import check_fit, fit_covariance, null_residuals

# A term joins when the label's score is this many standard errors above the model's: one time in ten by
# chance.
_EXCESS_ERRORS = 1.3
# On large data that can be an excess too small to move a p-value.
_LEAST_EXCESS = 0.05
# A path is fitted only if the label calls for it, where it gives a row this many hubs on average, or gives it
# several and has this many links.
_WIDE, _MANY = 16, 500_000
_MAX_ROUNDS = 20


@dataclass(frozen=True)
class Offer:
    """A term that is fitted only if the label shows variance in it.

    `scale` tells one source's terms apart.
    """

    source: str
    scale: int
    basis: Basis
    groups: RowGroups | None = None

    @classmethod
    def of(cls, term: Term) -> "Offer":
        return cls(term.source, term.scale, term.incidence)

    def term(self) -> Term:
        return replace(Term.of(self.basis(), self.source, self.scale), groups=self.groups)


@dataclass(frozen=True)
class Design:
    """The `terms` of the hub paths, the identity first, and those that are only on offer."""

    terms: Sequence[Term]
    offers: Sequence[Offer]
    communities: Sequence[Communities]
    covariates: np.ndarray
    simulations: int
    seed: int

    def without(self, sources: frozenset[str]) -> "Design":
        return replace(
            self,
            terms=[each for each in self.terms if each.source not in sources],
            offers=[each for each in self.offers if each.source not in sources],
            communities=[each for each in self.communities if each.source not in sources],
        )

    def fit(self, label: np.ndarray, start: Covariance | None = None) -> Covariance:
        """Fit, add each source's most promising term, and fit again, until no term is left to add.

        `start`, the fit of a like design, saves most of the steps.
        """
        wide = [
            term
            for term in self.terms
            if term.shared.nnz > min(_WIDE * len(label), max(2 * len(label), _MANY))
        ]
        terms = start.terms if start else [term for term in self.terms if term not in wide]
        offers = [*self.offers, *(Offer.of(term) for term in self.terms[1:] if term not in wide)]
        # A term that costs much, and could stand in for any other source, waits for the cheap ones.
        costly, communities = ([], []) if start else (list(map(Offer.of, wide)), self.communities)
        covariance = self._fitted(label, terms, start.variances if start else None, roughly=False)
        added, settled = set[tuple[str, int]](), True
        for _ in range(_MAX_ROUNDS):
            closed = added | {(term.source, term.scale) for term in covariance.terms}
            waiting = [
                [each for each in tier if (each.source, each.scale) not in closed]
                for tier in (offers, costly)
            ]
            if not any([*waiting, communities]):
                break
            residuals = null_residuals(
                covariance, self.covariates, label, 2 * self.simulations, self.seed + 1
            )
            new = _promising(waiting[0], residuals) or _promising(waiting[1], residuals, most=1)
            if not new:
                new, communities = _wider(communities, residuals, covariance.variances[0]), []
            del residuals
            if not new:
                break
            added |= {(term.source, term.scale) for term in new}
            guesses = np.append(covariance.variances, np.minimum([*new.values()], covariance.variances[0]))
            covariance, settled = self._fitted(label, [*covariance.terms, *new], guesses, roughly=True), False
        if not settled:
            covariance = self._fitted(label, covariance.terms, covariance.variances, roughly=False)
        return covariance.trimmed()

    def _fitted(
        self, label: np.ndarray, terms: Sequence[Term], start: np.ndarray | None, *, roughly: bool
    ) -> Covariance:
        check_fit(terms, self.covariates, self.simulations)
        fit = fit_covariance(
            label, terms, self.covariates, self.simulations, self.seed, start, roughly=roughly
        )
        return fit.without_small_terms()


def _promising(offers: Sequence[Offer], residuals: np.ndarray, most: int | None = None) -> dict[Term, float]:
    """Each source's term with the greatest excess, if that is enough, and a first guess at its variance."""
    found = workspace.each(partial(_excess, residuals), offers, len(residuals))
    best: dict[str | Offer, tuple[Offer, float]] = {}
    for offer, (errors, variance) in sorted(zip(offers, found, strict=True), key=lambda pair: -pair[1][0]):
        if errors > _EXCESS_ERRORS and len(best) != most:
            # Terms that go by groups of rows cost little, so they need not wait for each other.
            best.setdefault(offer if offer.groups else offer.source, (offer, variance))
    # The sources may all be showing the same variance.
    return {each.term(): t / len(best) for each, t in best.values()}


def _wider(communities: Sequence[Communities], residuals: np.ndarray, private: float) -> dict[Term, float]:
    """The terms of any communities that the label turns out to follow."""
    found = workspace.each(
        lambda each: each.terms if each.matter(residuals) else [], communities, len(residuals)
    )
    terms = [term for each in found for term in each]
    return dict.fromkeys(terms, private / (len(terms) + 1))


def _excess(residuals: np.ndarray, offer: Offer) -> tuple[float, float]:
    """By how many standard errors the first residual's score tops the others', and the variance implied."""
    sums = unit_rows(offer.basis(), residuals.dtype.type).T @ residuals
    squares = column_dots(sums, sums)
    observed, simulated = squares[0], squares[1:]
    # Where the covariates span the term, the scores are rounding error.
    if (
        observed <= (1 + _LEAST_EXCESS) * simulated.mean()
        or observed < 1e-4 * len(sums) * residuals[:99].var()
    ):
        return 0, 0
    # A cube root makes a sum of squares about normal.
    roots = np.cbrt(squares)
    errors = (roots[0] - roots[1:].mean()) / roots[1:].std(ddof=1)
    return errors, 2 * (observed - simulated.mean()) / simulated.var(ddof=1)
