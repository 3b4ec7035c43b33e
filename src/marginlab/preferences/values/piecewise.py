"""Additive value curves as in UTA (Jacquet-Lagrèze and Siskos, 1982): a weight for each piece."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_keys
from marginlab.solving import Vector
from marginlab_models import Cone

from ..arguments import as_count
from .criteria import Criteria
from .encoding import Encoding, Terms, ValueModel, check_width


@dataclass(frozen=True)
class Piecewise(ValueModel):
    """A sum of rising curves, one for each criterion, each of ``segments`` straight pieces.

    The pieces divide the range of the actions compared equally, and the outer ones run on beyond
    it. A weight is the value gained over one piece: ``price[1]`` is the piece at the worst end. An
    ordinal criterion has a step up to each level, such as ``size[Large]``. ``segments`` may give
    a number by criterion; those left out are straight lines. A free criterion's curve may also
    fall, and a nominal one has a weight for each level.

    ``scale`` changes nothing here. A restriction's ``size=Large`` is the value of that level.
    """

    segments: int | Mapping[Hashable, int] = 3

    def __post_init__(self) -> None:
        given = self.segments
        for count in given.values() if isinstance(given, Mapping) else [given]:
            as_count(count, "segments")

    def encode(self, criteria: Criteria) -> Encoding:
        if isinstance(self.segments, Mapping):
            given = match_keys(self.segments, criteria.names, "criterion")
            if ordinal := [name for name in given if name in criteria.levels]:
                name = ordinal[0]
                raise InputError(f"{name!r} is ordinal or nominal, so it has no segments.")
        else:
            given = dict.fromkeys(criteria.names, self.segments)
        given |= {
            n: len(order) - (n not in criteria.nominal) for n, order in criteria.levels.items()
        }
        return PiecewiseEncoding(criteria, [int(given.get(name, 1)) for name in criteria.names])


class PiecewiseEncoding(Encoding):
    def __init__(self, criteria: Criteria, counts: list[int]) -> None:
        check_width(sum(counts), "Use fewer segments.")
        self.criteria, self.cone, self.counts = criteria, Cone(), np.array(counts)
        self.names = [
            f"{name}={piece}" if name in criteria.nominal else f"{name}[{piece}]"
            for name, count in zip(criteria.names, counts, strict=True)
            for piece in criteria.levels.get(name, range(count + 1))[-count:]
        ]
        #: For each weight: its criterion, and how many of that criterion's pieces lie below it.
        self.owner = np.repeat(np.arange(len(counts)), counts)
        self.below = np.concatenate([np.arange(count) for count in counts])
        #: The length of each criterion's pieces, in the units of ``Criteria.values``.
        self.length = np.where(criteria.top > 0, criteria.top, 1.0) / self.counts
        self.nominal = np.array([name in criteria.nominal for name in criteria.names])[self.owner]
        self.cone = self._free_cone()

    def features(self, values: Vector) -> Vector:
        covered = (values / self.length)[:, self.owner]
        covered -= self.below
        first, last = self.below == 0, self.below == self.counts[self.owner] - 1
        np.clip(covered, np.where(first, -np.inf, 0), np.where(last, np.inf, 1), out=covered)
        covered[:, self.nominal] = values[:, self.owner[self.nominal]] == self.below[self.nominal]
        return covered

    @cached_property
    def importance(self) -> Vector:
        return (self.owner == np.arange(len(self.counts))[:, None]).astype(float)

    def terms(self) -> Terms:
        terms: Terms = {str(n): {n: 1.0} for n in self.names}
        for j, name in enumerate(self.criteria.names):
            pieces = [self.names[k] for k in np.flatnonzero(self.owner == j).tolist()]
            if name in self.criteria.nominal:
                terms[str(name)] = f"{name} has one weight a level, such as {pieces[0]}"
                continue
            terms[str(name)] = dict.fromkeys(pieces, 1.0)
            for k, level in enumerate(self.criteria.levels.get(name, [])):
                worst = f"{name}={level} is the worst level, which is worth 0"
                terms[f"{name}={level}"] = dict.fromkeys(pieces[:k], 1.0) or worst
        return terms

    def curves(self, weights: Vector) -> dict[Hashable, pd.Series]:
        """Each criterion's value at its breakpoints, in the user's units and worst first.

        A free criterion's curve runs from its lowest score, and is 0 where it is worst.
        """
        criteria, curves = self.criteria, {}
        for j, name in enumerate(criteria.names):
            steps = np.arange(self.counts[j] + 1) * self.length[j] * criteria.unit[j]
            scores = [float(f"{score:.14g}") for score in criteria.origin[j] + steps]
            own = weights[self.owner == j]
            values = own if name in criteria.nominal else np.append(0.0, np.cumsum(own))
            if name in criteria.free:
                values -= values.min()
            breakpoints = pd.Index(criteria.levels.get(name, scores), name=name)
            curves[name] = pd.Series(values, breakpoints, name="value")
        return curves
