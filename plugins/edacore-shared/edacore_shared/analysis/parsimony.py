"""Chooses among models that fit alike the one that claims the fewest dependencies."""

from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np

from edacore_shared.analysis.features import MARK, Features
from edacore_shared.analysis.stepwise import Fit, Sample, Term, regress

# A model that leaves less of the variance than this needs no more freedom.
EXACT = 1e-10
# A product of marks shows a dependency only if its weight rests on this many evaluations.
_LEAST_SUPPORT = 6
# An exact model is sought again from its terms that rest on at least so many.
_RETRIES = (8, False), (24, False), (40, True), (20, True), (12, False), (12, True)


def sparsest(sample: Sample, fit: Fit) -> Fit:
    """Several models may be exact on rare solutions. Search again without the thinnest terms.

    Where those alone join two variables, some of the searches must do without that pair.
    """
    features = sample.features

    def size(each: Fit) -> tuple[int, int]:
        return len(set().union(*map(features.links, each.terms))), len(each.terms)

    fit = _without_proxies(sample, fit)
    for least, confined in _RETRIES:
        firm = [t for t, n in zip(fit.terms, fit.support, strict=True) if n >= least or len(t) < 2]
        pairs = frozenset().union(*map(features.links, firm))
        if len(pairs) < size(fit)[0]:
            allowed = replace(features, allowed=pairs if confined else None)
            other = regress(sample._replace(features=allowed), False, firm)
            if other.unexplained < EXACT:
                fit = min(fit, _without_proxies(sample, other), key=size)
    return fit


def supported(fit: Fit, features: Features) -> Fit:
    """Without the terms that join variables of which only a few rare solutions show a link."""
    links = list(map(features.links, fit.terms))
    smooth = np.array([(features.kinds[list(term)] != MARK).any() for term in fit.terms], bool)
    shown = set().union(*compress(links, smooth | (fit.support >= _LEAST_SUPPORT)))
    kept = np.array([own <= shown for own in links], bool)
    terms = list(compress(fit.terms, kept))
    return Fit(terms, fit.weights[kept], fit.unexplained, fit.support[kept])


def _without_proxies(sample: Sample, fit: Fit) -> Fit:
    """Where another mark in a product gives the same values, take the one that adds fewer pairs."""
    features, marks, terms = sample.features, sample.table > 0, list(fit.terms)
    held = Counter(pair for term in terms for pair in features.links(term))

    def novelty(term: Term) -> int:
        return sum(held[pair] == 0 for pair in features.links(term))

    for index, term in enumerate(terms):
        held.subtract(features.links(term))
        options = [term]
        for place in range(len(term) if novelty(term) else 0):
            rest = term[:place] + term[place + 1 :]
            rows = marks[:, marks[list(rest)].all(axis=0)]
            alike = (rows == rows[term[place]]).all(axis=1) & features.joinable
            alike &= ~np.isin(features.owners, features.owners[list(rest)])
            options += [tuple(sorted((*rest, other))) for other in np.flatnonzero(alike).tolist()]
        terms[index] = min(options, key=novelty)
        held.update(features.links(terms[index]))
    return fit._replace(terms=terms)
