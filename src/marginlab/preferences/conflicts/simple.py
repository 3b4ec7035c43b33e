"""Conflicts that need no LP: a dominated pair, and a cycle.

Cycles lie in the strongly connected components of the preference graph, and Dijkstra's algorithm
finds a short one.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from marginlab.reduction import Features, evenly_spaced
from marginlab.solving import Indices

from ..problems.problem import DecisionProblem
from ..problems.statements import Statements

#: How many of a family's suspect pairs are looked at. Beyond that, the LP finds some conflict.
_PAIRS_SEARCHED = 2_000_000
#: How many arcs all the searches for a short cycle may visit together.
_ARCS_VISITED = 1_000_000

_NONE = np.zeros((0, 2), np.intp)


def criteria_values(problem: DecisionProblem) -> Features:
    """Each action's worst and best value on each criterion. No value model falls as they rise.

    A free or nominal criterion is there with both signs, so that only an equal score dominates.
    """
    criteria = problem.criteria
    low, high = criteria.values(*criteria.interval_scores(problem.table, problem.upper))
    if problem.compares_midpoints:
        low = high = (low + high) / 2
    if both := criteria.undirected:
        return Features(np.c_[low, -low[:, both]], np.c_[high, -high[:, both]])
    return Features(low, high)


def dominated_pair(problem: DecisionProblem) -> Statements | None:
    """A preference for an action that is better on no criterion."""
    values = criteria_values(problem)
    for rows in problem.statements.families(values, values, soft=False):
        if rows.two_sided:
            continue
        suspects = rows.at(np.ones(rows.width)).between(-np.inf, 1e-9, _PAIRS_SEARCHED)[0]
        better, worse = rows.pairs(np.sort(suspects))
        for j in range(rows.width):
            behind = values.lower[better, j] <= values.upper[worse, j]
            better, worse = better[behind], worse[behind]
        if len(better):
            return Statements(np.array([[better[0], worse[0]]]), _NONE)
    return None


def short_cycle(problem: DecisionProblem) -> Statements | None:
    """A chain of statements by which an action is better than itself."""
    actions = len(problem.actions)
    strict, level = _arcs(problem.statements, actions)
    arcs = np.vstack([strict, level])
    size = int(arcs.max(initial=0)) + 1
    graph = sparse.csr_array((np.ones(len(arcs)), arcs.T), shape=(size, size))
    # A statement is an arc out of an action. Arcs out of a level only carry it on.
    graph.data = np.where(np.arange(graph.nnz) < graph.indptr[min(actions, size)], 1.0, 1e-9)
    part = csgraph.connected_components(graph, connection="strong")[1]
    closing = strict[(part[strict[:, 0]] == part[strict[:, 1]]) & (strict[:, 0] < actions)]
    if not len(closing):
        return None

    # An arc whose reverse was also stated closes a cycle that no search can beat.
    mutual = closing[graph[closing[:, 1], closing[:, 0]] > 0]
    tried = mutual[:1] if len(mutual) else closing
    tried = tried[evenly_spaced(len(tried), min(200, 1 + _ARCS_VISITED // len(arcs)))]
    best, shortest = [], np.inf
    for tail, head in tried.tolist():
        length, before = csgraph.dijkstra(
            graph, indices=head, return_predecessors=True, limit=shortest
        )
        if length[tail] < shortest - 0.5:
            best, shortest = [tail], length[tail]
            while best[-1] != head:
                best.append(before[best[-1]])
            best = [tail, *best[::-1]]

    is_strict = np.isin([a * size + b for a, b in pairwise(best)], strict @ [size, 1])
    stops = np.flatnonzero(np.array(best) < actions)
    pairs = np.array(list(pairwise(np.array(best)[stops])))
    ties = np.sort(pairs[~is_strict[stops[:-1]]], axis=1)
    # The cycle may run through an indifference backwards, but it is named as it was written.
    turned = np.isin(ties @ [1, size], problem.statements.ties @ [size, 1])
    ties[turned] = ties[turned, ::-1]
    return Statements(pairs[is_strict[stops[:-1]]], ties)


def _arcs(statements: Statements, actions: int) -> tuple[Indices, Indices]:
    """Arcs that lead to something worse, and arcs that lead to something no better.

    An order has a node for "this level or lower", and one for each tie, so that it needs a few
    arcs for each action and not one for each pair.
    """
    strict, level, first = [statements.pairs], [statements.ties, statements.ties[:, ::-1]], actions
    for order in statements.orders:
        count = int(order.level.max(initial=-1)) + 1
        at_most, nodes = first + order.level, first + np.arange(count)
        strict.append(np.c_[order.actions, at_most - 1][order.level > 0])
        level += [np.c_[at_most, order.actions], np.c_[nodes[1:], nodes[:-1]]]
        if order.ties:
            level += [np.c_[order.actions, at_most + count], np.c_[at_most + count, order.actions]]
        first += 2 * count
    return np.vstack(strict), np.vstack(level)
