"""Weights drawn uniformly from a polytope, by hit-and-run and then rejection."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from marginlab.errors import InputError, LimitError
from marginlab.solving import Indices, Vector, one_blas_thread, require_time

from .hit_and_run import CHAINS, FLAT, ConcaveRows, HitAndRun, worst_row
from .polytope import SMALL_SPAN, Polytope

MAX_SAMPLED_WEIGHTS = 300
MAX_SAMPLES = 1_000_000
#: The most coefficients in the statements that may still cut the box around the weights.
MAX_SAMPLED_TERMS = 50_000_000
#: How many numbers are worked on at once. It bounds the memory, and the time between two checks.
BLOCK = 1_000_000


class Sample(NamedTuple):
    #: A row for each draw, and the chain that drew it. Chains are independent; their draws are not.
    weights: Vector
    chain: Indices


def check_sample_size(count: int, width: int = 1) -> None:
    if width > MAX_SAMPLED_WEIGHTS:
        raise LimitError(
            f"Sampling is limited to {MAX_SAMPLED_WEIGHTS} weights, and there are {width:,}. "
            "Ranges and relations have no such limit."
        )
    if count > MAX_SAMPLES:
        raise LimitError(f"{count:,} samples are past the limit of {MAX_SAMPLES:,}.")


def sample_weights(polytope: Polytope, count: int, seed: int = 0) -> Sample:
    """``count`` points of the polytope, uniform over its own dimension."""
    check_sample_size(count, len(polytope.names))
    units = _units(polytope)
    vertices = _spanning_vertices(polytope, units)
    if len(vertices) == 1:
        return Sample(np.repeat(vertices * units, count, axis=0), np.arange(count) % CHAINS)

    inequalities, concave = _cone_rows(polytope, units)
    others = inequalities[:0]
    if not polytope.whole:
        box = polytope.ranges()
        others = _rows_that_cut(polytope, box) * (units / (polytope.usual_spans * units).max())
        # Σω = 1, so ωⱼ ≥ low is the homogeneous row ωⱼ − low · Σω ≥ 0.
        unit = np.eye(len(box))
        inequalities = np.vstack([inequalities, unit - box[:, :1], box[:, 1:] - unit])
    inequalities = np.vstack([inequalities, polytope.listed(polytope.kept, two_sided=False)])

    with one_blas_thread():
        sampler = HitAndRun(vertices, inequalities * units, concave, np.random.default_rng(seed))
        sampler.burn_in(others)
        width, found = len(polytope.names), 0
        sample = Sample(np.empty((count, width)), np.empty(count, np.intp))
        while found < count:
            weights = sampler.draw(math.ceil(min(count - found, BLOCK / width) / CHAINS))
            # Uniform in a larger polytope is uniform in this one, once the rest is thrown away.
            good = np.flatnonzero(worst_row(weights, others) < 0)[: count - found]
            new = slice(found, found + len(good))
            sample.weights[new], sample.chain[new] = weights[good] * units, good % CHAINS
            found += len(good)
    return sample


def _units(polytope: Polytope) -> Vector:
    """The unit in which the chains hold each weight. A change of units leaves draws uniform.

    Where an outlier, or its own unit, makes a criterion's usual differences tiny, the statements
    may make the other weights as tiny. In units of 1 the polytope would then look flat.
    """
    least = polytope.usual_spans.min() / polytope.usual_spans
    if least.min() > SMALL_SPAN:
        return np.ones(len(least))
    return np.maximum(np.abs(polytope.ranges()).max(axis=1), least)


def _spanning_vertices(polytope: Polytope, units: Vector) -> Vector:
    """Affinely independent points that span the polytope: two LPs for each direction."""

    def vertex(cost: Vector) -> Vector:
        return polytope.minimize(cost / units).w / units

    width = len(polytope.names)
    vertices, known = [vertex(np.zeros(width))], [units]
    for _ in range(width - 1):
        direction = null_space(np.array(known))[:, 0]
        ends = (vertex(sign * direction) - vertices[0] for sign in (1, -1))
        step = max(ends, key=lambda end: abs(end @ direction))
        if abs(step @ direction) > FLAT:
            vertices.append(vertices[0] + step)
            direction = step / np.linalg.norm(step)
        known.append(direction)
    return np.array(vertices)


def _cone_rows(polytope: Polytope, units: Vector) -> tuple[Vector, ConcaveRows | None]:
    """The cone's plain inequalities, and those that need helper variables.

    Uniform in the lifted space would not be uniform in ω. So each helper takes its least value.
    """
    cone, width = polytope.cone, len(polytope.names)
    Q = cone.matrix(polytope.names)
    lifted = Q[:, width:].any(axis=1)
    signed = [low is not None for low, _ in cone.bounds(polytope.names).values()]
    inequalities = np.vstack([Q[~lifted, :width], np.eye(width)[signed]])
    if not lifted.any():
        return inequalities, None

    defining = (Q[:, width:] > 0).any(axis=1)
    hinges, linear = Q[defining], Q[lifted & ~defining]
    if not np.array_equal(hinges[:, width:], np.eye(len(cone.helpers))):
        raise InputError("To sample, each helper of the cone needs one row q·ω + helper ≥ 0.")

    concave = ConcaveRows(hinges[:, :width] * units, linear[:, :width] * units, linear[:, width:])
    return inequalities, concave


def _rows_that_cut(polytope: Polytope, box: Vector) -> Vector:
    """The preferences that some point of the box fails, with few of them repeated."""
    centre, radius = box.mean(axis=1), (box[:, 1] - box[:, 0]) / 2
    reach = float(polytope.spans @ radius)
    most, parts = MAX_SAMPLED_TERMS // len(box), [np.zeros((0, len(box)))]
    for rows in polytope.families:
        if rows.two_sided:
            continue
        ids, count = rows.at(centre).between(-np.inf, reach, most)
        if count > most:
            raise LimitError(
                f"Sampling would have to test {count:,} pairs; the limit for {len(box)} weights "
                f"is {most:,}. Ranges and relations have no such limit."
            )
        for block in np.array_split(ids, 1 + len(ids) * len(box) // BLOCK):
            require_time("sampling weights")
            D = rows.take(block)
            D = D[D @ centre - np.abs(D) @ radius < -1e-12 * reach]
            parts.append(np.unique(D, axis=0))
    return np.vstack(parts)
