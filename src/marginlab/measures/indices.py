"""Shapley values and pairwise interaction indices, straight from a sparse list of sets.

The indices are those of Shapley (1953) and of Murofushi and Soneda (1993).
Both are linear in the listed numbers, with a coefficient that depends only on a set's size and on
how many of the one or two attributes it holds. So nothing of size 2ⁿ is needed.
"""

import numpy as np
from scipy.special import beta

from marginlab.errors import MarginlabError
from marginlab_models import SetFamily, Vector


class UndeterminedError(MarginlabError):
    """An index that would rest mostly on sets which the data left undetermined."""


def coefficients(sets: SetFamily, degree: int, mobius: bool) -> Vector:
    """Row h: each set's coefficient in an index of ``degree`` attributes, if it holds h of them."""
    table = np.zeros((degree + 1, len(sets)))
    if mobius:
        table[degree] = (sets.sizes >= degree) / np.maximum(sets.sizes - degree + 1, 1)
        return table
    others = len(sets.names) - degree
    for held in range(degree + 1):
        rest = sets.sizes - held
        valid = (rest >= 0) & (rest <= others)
        chance = beta(rest[valid] + 1, others - rest[valid] + 1)  # t! (others − t)! / (others + 1)!
        table[held, valid] = (-1) ** (degree - held) * chance
    return table


def index(sets: SetFamily, terms: Vector) -> Vector:
    """Add up ``terms``, laid out as ``coefficients``: for each attribute, or for each pair."""
    n = len(sets.names)
    single, pair = np.zeros(n), np.zeros((n, n) if len(terms) == 3 else 0)
    # Among many attributes, all but the smallest and largest sets count for less than rounding.
    size = np.abs(terms).max(axis=0)
    felt = np.flatnonzero(size > 1e-22 * size.max(initial=0.0))
    for rows in np.array_split(felt, 1 + len(felt) * n // 2_000_000):
        members, part = sets[rows].members().astype(float), terms[:, rows]
        single += (part[1] - part[0]) @ members
        if len(terms) == 3:
            pair += (members.T * (part[2] - 2 * part[1] + part[0])) @ members
    if len(terms) == 2:
        return terms[0].sum() + single
    pair += terms[0].sum() + single[:, None] + single
    np.fill_diagonal(pair, 0.0)
    return (pair + pair.T) / 2


def support(determined: SetFamily, degree: int) -> Vector:
    """The share of each index's coefficients, by magnitude, that falls on determined sets."""
    empty_set = 1 / max(len(determined.names) - degree + 1, 1)
    on_sets = index(determined, np.abs(coefficients(determined, degree, mobius=False)))
    share = np.minimum((on_sets + empty_set) / 2**degree, 1.0)
    if degree == 2:
        np.fill_diagonal(share, 1.0)
    return share
