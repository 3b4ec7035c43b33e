"""The few sets of a short measure, by column generation.

Sets join the Pyomo model one by one, each time the one whose mass should lower the objective most.
One leaves again if the others do better than any model of their size did before: sequential
floating forward selection (Pudil, Novovičová and Kittler, 1994). Larger sets are reached by adding
an attribute to a promising one, so no list of all sets is made.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from marginlab.reduction import Build, NotReducible, ReadModel, RestrictedModel
from marginlab_models import DEADLINE, Flags, Matrix, SetFamily, Vector, mobius_features, pack

from ..data.records import Records

#: All pairs are priced at each step if their features are no more than this many numbers.
_MOST_PAIR_FEATURES = 1e7
#: Among more attributes than this, sets grow only by those that follow the labels best.
_MOST_PARTNERS = 200
#: A change of the objective by less than this share is within the error of a rough optimum.
_NEGLIGIBLE = 1e-4
#: A set that brings less than this share of its estimated gain is held back by a constraint.
_HELD_BACK = 0.1
#: An exchange of sets must keep this share of the new one's gain (Zhang, 2011).
_WORTH = 0.5
#: Each further attribute multiplies a set's gain by this, so that one which never binds stays out.
_SMALLER_FIRST = 0.99
#: A feature that correlates with a chosen one by more than this would only share its mass.
_SAME = 0.995
#: The most sets that are tried, for each that may be kept.
_TRIALS_A_TERM = 5

#: A set, as the rising positions of its attributes.
Members = tuple[int, ...]
#: Sets; their attributes, padded by repeats; their centred features; and those squared.
_Block = tuple[list[Members], np.ndarray, Vector, Vector]


@dataclass(frozen=True)
class Choice:
    """Some sets, and the rough optimum of the model on them."""

    members: list[Members]
    sets: SetFamily
    optimum: RestrictedModel
    masses: Vector

    @property
    def objective(self) -> float:
        return self.optimum.objective

    def leads(self, F: Vector) -> Vector:
        """The records' scores less each threshold."""
        b = self.optimum.model.values(self.optimum.z, "b")
        return (mobius_features(F, self.sets) @ self.masses)[:, None] - b.T


class ForwardSelection:
    """``build(Z)`` writes the model on the features Z, with their masses in ``model.<symbol>``."""

    def __init__(
        self,
        records: Records,
        names: Sequence[Hashable],
        order: int,
        rising: Flags,
        build: Callable[[Matrix], Build],
        symbol: str,
    ) -> None:
        self.F, self.names, self.build, self.symbol = records.F, names, build, symbol
        self.candidates = _Candidates(records, order, rising)

    def best_by_size(self, most: int) -> list[Choice]:
        """The best choices found of 1, 2, … sets. They end early if no further set helps."""
        best = [current := self._solve([self.candidates.first], None)]
        refused: set[Members] = set()
        # Going one set past the limit lets the last steps exchange a set.
        for _ in range(_TRIALS_A_TERM * (most + 1)):
            members, gain = self.candidates.best(current, refused)
            if gain <= _NEGLIGIBLE * abs(current.objective):
                break
            larger = self._solve([*current.members, members], current)
            if current.objective - larger.objective < _HELD_BACK * gain:
                refused.add(members)
                continue
            current, size = larger, len(larger.members)
            if size > len(best) or current.objective < best[size - 1].objective:
                best[size - 1 : size] = [current]
            while size > 1 and (smaller := self._dropped(current, best[size - 2], _WORTH * gain)):
                size -= 1
                current = best[size - 1] = smaller
            if size > most:
                break
        return best[:most]

    def _dropped(self, choice: Choice, rival: Choice, lead: float) -> Choice | None:
        """The choice without its least useful set, if that beats ``rival`` by ``lead``."""
        optimum, needed = choice.optimum, rival.objective - lead
        losses = optimum.model.values(optimum.losses(), self.symbol, choice.sets)[:-1, 0]
        if choice.objective + losses.min() >= needed:
            return None
        least = choice.members[losses.argmin()]
        smaller = self._solve([S for S in choice.members if least != S], choice)
        return smaller if smaller.objective < needed else None

    def _solve(self, members: list[Members], near: Choice | None) -> Choice:
        flags = np.zeros((len(members), len(self.names)), bool)
        for row, S in zip(flags, members, strict=True):
            row[list(S)] = True
        sets = SetFamily(self.names, pack(flags))
        Z = Matrix(mobius_features(self.F, sets), sets)
        model = ReadModel.of(self.build(Z))
        if len(model.rows.tables) > 1 or model.rows.tables[0] is not Z.values:
            raise NotReducible("its rows are not the records' features as they were given")
        columns = model.reading.indexed_columns(model.variable(self.symbol), sets)[0]
        start = np.zeros((model.rows.problem.base.columns, 1))
        if near is not None:
            known = dict(zip(near.members, near.masses, strict=True))
            masses = np.array([known.get(S, 0.0) for S in members])
            start[columns[columns >= 0], 0] = masses[columns >= 0]
            if len(before := near.optimum.model.rows.beside) == len(model.rows.beside):
                start[model.rows.beside] = near.optimum.z[before]
        optimum = RestrictedModel(model, start, DEADLINE.get())
        return Choice(members, sets, optimum, model.values(optimum.z, self.symbol, sets)[:, 0])


class _Candidates:
    """The single attributes, the pairs if they are few, and the sets near those that are chosen."""

    def __init__(self, records: Records, order: int, rising: Flags) -> None:
        self.values, self.order = np.ascontiguousarray(records.F.T), order
        self.rising, (n, m) = rising, self.values.shape
        labels = records.weights * (records.y - np.average(records.y, weights=records.weights))
        follows = self.values @ labels / (self.values.std(axis=1) + 1e-300)
        ranked = np.argsort(-np.where(rising, follows, np.abs(follows)).round(6), kind="stable")
        self.first, self.partners = (int(ranked[0]),), sorted(ranked[:_MOST_PARTNERS].tolist())
        self.listed = 2 if order > 1 and comb(n, 2) * m <= _MOST_PAIR_FEATURES else 1
        self.values = self.values.astype("f4")
        small = [S for size in range(self.listed) for S in combinations(range(n), size + 1)]
        #: By the set that they are near, or () for the listed ones.
        self.blocks: dict[Members, _Block] = {(): self._block(small)}

    def best(self, choice: Choice, refused: set[Members]) -> tuple[Members, float]:
        """The set of most gain, after climbing from each best set to the best one near it."""
        best, gain, chosen = choice.members[0], 0.0, self._block(choice.members)[2]
        refused = refused.union(choice.members)
        # In a monotone measure, a negative mass needs other sets that hold its attributes.
        uncovered = self.rising.copy()
        uncovered[[j for S in choice.members for j in S]] = False
        waiting, priced = [(), *choice.members], {}
        while waiting:
            centre = waiting.pop()
            priced[centre] = self.blocks.get(centre) or self._block(self._near(centre))
            sets, members, features, squares = priced[centre]
            gains = choice.optimum.gains(features, squares)
            gains = np.where(uncovered[members].any(axis=1), gains, np.abs(gains))
            gains *= _SMALLER_FIRST ** (members != members[:, :1]).sum(axis=1)
            for k in np.flatnonzero(gains > gain)[np.argsort(-gains[gains > gain], kind="stable")]:
                if sets[k] not in refused and not _repeats(features[k], chosen):
                    best, gain = sets[k], float(gains[k])
                    break
            if not waiting and best not in priced:
                waiting.append(best)
        self.blocks = priced
        return best, gain

    def _near(self, centre: Members) -> list[Members]:
        """The unlisted sets with one attribute fewer or more or, at the full order, another one."""
        smaller = list(combinations(centre, len(centre) - 1))
        stems = [centre] if len(centre) < self.order else smaller
        if len(stems[0]) < self.listed:
            return []
        larger = [tuple(sorted((*S, j))) for S in stems for j in self.partners if j not in centre]
        return [S for S in smaller + larger if len(S) > self.listed]

    def _block(self, sets: Iterable[Members]) -> _Block:
        sets = list(sets)
        width = max(map(len, sets), default=1)
        members = np.array([S + S[:1] * (width - len(S)) for S in sets], int).reshape(-1, width)
        features = self.values[members[:, 0]]
        for column in members.T[1:]:
            np.minimum(features, self.values[column], out=features)
        features -= features.mean(axis=1, keepdims=True)
        return sets, members, features, features**2


def _repeats(feature: Vector, chosen: Vector) -> bool:
    lengths = np.linalg.norm(chosen, axis=1) * np.linalg.norm(feature)
    return bool((np.abs(chosen @ feature) > _SAME * lengths).any())
