"""Choose the terms of a label's covariance, and fit them.

Time, place and grouping columns offer dozens of terms, and each one that is fitted slows every solve. So a
term joins only once its score test says that the label has variance there which the model so far leaves out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from relsql.stats import workspace
from relsql.stats.chunked import column_dots
from relsql.stats.mixed.bases import Basis
from relsql.stats.mixed.communities import Communities
from relsql.stats.mixed.covariance import Covariance, Term, unit_rows
from relsql.stats.mixed.reml import check_fit, fit_covariance, null_residuals

# A term joins when the label's score is this many standard errors above the model's: one time in ten by
# chance.
_EXCESS_ERRORS = 1.3
# On large data that can be an excess too small to move a p-value.
_LEAST_EXCESS = 0.05


@dataclass(frozen=True)
class Offer:
    """A term that is fitted only if the label shows variance in it.

    `scale` tells one source's terms apart.
    """

    source: str
    scale: int
    basis: Basis


@dataclass(frozen=True)
class Design:
    """The `terms` that are always fitted, the identity first, and those that are only on offer."""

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
        terms, variances = (start.terms, start.variances) if start else (self.terms, None)
        offers = [*self.offers, *(Offer(t.source, t.scale, t.incidence) for t in self.terms[1:])]
        communities, added = [] if start else self.communities, set[tuple[str, int]]()
        while True:
            covariance = fit_covariance(label, terms, self.covariates, self.simulations, self.seed, variances)
            covariance = covariance.without_small_terms()
            closed = added | {(term.source, term.scale) for term in covariance.terms}
            waiting = [offer for offer in offers if (offer.source, offer.scale) not in closed]
            if not waiting and not communities:
                return covariance.trimmed()
            residuals = null_residuals(
                covariance, self.covariates, label, 2 * self.simulations, self.seed + 1
            )
            private = covariance.variances[0]
            new = {term: min(t, private) for term, t in _promising(waiting, residuals)}
            if not new:
                # Communities come last, since they would stand in for any other source, at a greater cost.
                matter = workspace.each(
                    partial(Communities.matter, residuals=residuals), communities, len(label)
                )
                wider = [
                    term
                    for each, found in zip(communities, matter, strict=True)
                    if found
                    for term in each.terms
                ]
                new, communities = dict.fromkeys(wider, private / (len(wider) + 1)), []
            del residuals
            if not new:
                return covariance.trimmed()
            added |= {(term.source, term.scale) for term in new}
            terms, variances = [*covariance.terms, *new], np.append(covariance.variances, [*new.values()])
            check_fit(terms, self.covariates, self.simulations)


def _promising(offers: Sequence[Offer], residuals: np.ndarray) -> Iterator[tuple[Term, float]]:
    """Each source's term with the greatest excess, if that is enough, and a first guess at its variance."""
    found = workspace.each(partial(_excess, residuals), offers, len(residuals))
    best: dict[str, tuple[Offer, float]] = {}
    for offer, (errors, variance) in sorted(zip(offers, found, strict=True), key=lambda pair: -pair[1][0]):
        if errors > _EXCESS_ERRORS:
            best.setdefault(offer.source, (offer, variance))
    for offer, variance in best.values():
        yield Term.of(offer.basis(), offer.source, offer.scale), variance / len(best)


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
