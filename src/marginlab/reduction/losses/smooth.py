"""Smooth functions of the lead, read from a compiled rule's terms, with a proof of their convexity.

The proof is by the composition rules of disciplined convex programming (Grant, Boyd and Ye, 2006).
Derivatives are by forward-mode differentiation, on arrays of leads.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from marginlab.solving import Vector

#: A function's values and its first derivatives, up to the order that was asked for.
Jet = list[Any]

#: A power below 2 bends infinitely at 0. Its curvature is taken no nearer than this.
_NEAR_ZERO = 1e-9


class Function(ABC):
    #: What the composition rules prove.
    convex = log_convex = False

    @abstractmethod
    def derivatives(self, leads: Vector, order: int) -> Jet: ...

    def log_derivatives(self, leads: Vector, order: int) -> Jet:
        """Those of its logarithm, for a log-convex function. They cannot overflow."""
        raise NotImplementedError


def _chain(outer: Jet, inner: Jet) -> Jet:
    second = [outer[2] * inner[1] ** 2 + outer[1] * inner[2]] if len(inner) > 2 else []
    return [outer[0], outer[1] * inner[1], *second]


@dataclass(frozen=True)
class Affine(Function):
    slope: float
    intercept: float
    convex = True

    @property
    def log_convex(self) -> bool:  # type: ignore[override]
        return not self.slope and self.intercept > 0

    def derivatives(self, leads: Vector, order: int) -> Jet:
        return [self.slope * leads + self.intercept, self.slope, 0.0][: order + 1]

    def log_derivatives(self, leads: Vector, order: int) -> Jet:
        return [np.log(self.intercept), 0.0, 0.0][: order + 1]


@dataclass(frozen=True)
class Sum(Function):
    #: Each term with its factor.
    terms: tuple[tuple[float, Function], ...]

    @property
    def convex(self) -> bool:  # type: ignore[override]
        return all(isinstance(f, Affine) or (c > 0 and f.convex) for c, f in self.terms)

    @property
    def log_convex(self) -> bool:  # type: ignore[override]
        return all(c > 0 and f.log_convex for c, f in self.terms)

    def derivatives(self, leads: Vector, order: int) -> Jet:
        (c, first), *others = self.terms
        jet = [c * part for part in first.derivatives(leads, order)]
        for c, term in others:
            jet = [a + c * b for a, b in zip(jet, term.derivatives(leads, order), strict=True)]
        return jet

    def log_derivatives(self, leads: Vector, order: int) -> Jet:
        jets = [f.log_derivatives(leads, order) for _, f in self.terms]
        logs = [jet[0] + np.log(c) for (c, _), jet in zip(self.terms, jets, strict=True)]
        total = logs[0]
        for log in logs[1:]:
            total = np.maximum(total, log) + np.log1p(np.exp(-np.abs(total - log)))
        pairs = zip(logs, jets, strict=True)
        moving = [(np.exp(log - total), j) for log, j in pairs if np.any(j[1])]
        jet = [total, sum(share * j[1] for share, j in moving)]
        if order > 1:
            second = sum(share * (j[2] + j[1] ** 2) for share, j in moving) - jet[1] ** 2
            jet.append(np.maximum(second, 0.0))
        return jet


@dataclass(frozen=True)
class Exp(Function):
    inner: Function

    @property
    def convex(self) -> bool:  # type: ignore[override]
        return self.inner.convex

    log_convex = convex

    def derivatives(self, leads: Vector, order: int) -> Jet:
        inner = self.inner.derivatives(leads, order)
        return _chain([np.exp(inner[0])] * 3, inner)

    def log_derivatives(self, leads: Vector, order: int) -> Jet:
        return self.inner.derivatives(leads, order)


@dataclass(frozen=True)
class Log(Function):
    inner: Function

    @property
    def convex(self) -> bool:  # type: ignore[override]
        return self.inner.log_convex

    def derivatives(self, leads: Vector, order: int) -> Jet:
        return self.inner.log_derivatives(leads, order)


@dataclass(frozen=True)
class Power(Function):
    base: Function
    exponent: float

    @property
    def convex(self) -> bool:  # type: ignore[override]
        if isinstance(self.base, Affine):
            return self.exponent > 0 and self.exponent % 2 == 0
        if self.base.log_convex or _is_softplus(self.base):  # both are positive
            return self.exponent >= 1 or (self.exponent > 0 and self.base.log_convex)
        return self.exponent >= 0.5 and _is_squared_length(self.base)

    def derivatives(self, leads: Vector, order: int) -> Jet:
        inner, p = self.base.derivatives(leads, order), self.exponent
        if p == 2:
            return _chain([inner[0] ** 2, 2 * inner[0], 2.0], inner)
        base = inner[0] if p % 2 == 0 else np.maximum(inner[0], 0.0)
        lower = base ** (p - 1)
        outer = [lower * base, p * lower]
        if order > 1:
            outer.append(p * (p - 1) * np.maximum(np.abs(base), _NEAR_ZERO) ** (p - 2))
        return _chain(outer, inner)


def _is_softplus(function: Function) -> bool:
    """log(c + …) with c ≥ 1 and positive other terms, which is convex and positive."""
    inner = getattr(function, "inner", None)
    if not (isinstance(function, Log) and isinstance(inner, Sum) and inner.log_convex):
        return False
    return any(isinstance(f, Affine) and c * f.intercept >= 1 for c, f in inner.terms)


def _is_squared_length(function: Function) -> bool:
    """A positive constant plus squares of affine terms. Its root is a norm, and smooth."""

    def kind(term: Function) -> str:
        if isinstance(term, Power) and isinstance(term.base, Affine) and term.exponent == 2:
            return "square"
        return "constant" if isinstance(term, Affine) and term.log_convex else "other"

    terms = function.terms if isinstance(function, Sum) else ()
    return {kind(f) if c > 0 else "other" for c, f in terms} == {"square", "constant"}


def read_function(tree: Any, lead: Any) -> Function | None:
    """A symbolic term's tree as a function of the variable ``lead``. None if it has any other."""
    if tree.linear.keys() - {id(lead)}:
        return None
    terms: list[tuple[float, Function]] = []
    for factor, call in tree.calls:
        inner = read_function(call.args[0], lead)
        if inner is None or (function := _called(call, inner)) is None:
            return None
        terms.append((factor, function))
    return _combined([*terms, (1.0, Affine(tree.linear.get(id(lead), 0.0), tree.constant))])


def _called(call: Any, inner: Function) -> Function | None:
    known = {
        "exp": Exp(inner),
        "log": Log(inner),
        "log10": Sum(((1 / np.log(10), Log(inner)),)),
        "power": Power(inner, call.args[-1].constant),
        "sqrt": Power(inner, 0.5),
        "cosh": Sum(((0.5, Exp(inner)), (0.5, Exp(_combined([(-1.0, inner)]))))),
    }
    return known.get(call.name)


def _combined(terms: list[tuple[float, Function]]) -> Function:
    """A flat sum, whose affine terms are added up."""
    flat = [
        (c * d, g) for c, f in terms for d, g in (f.terms if isinstance(f, Sum) else [(1.0, f)])
    ]
    lines = [(c, f) for c, f in flat if isinstance(f, Affine)]
    line = Affine(sum(c * f.slope for c, f in lines), sum(c * f.intercept for c, f in lines))
    curved = [(c, f) for c, f in flat if c and not isinstance(f, Affine)]
    if not curved or line.slope or line.intercept:
        curved.append((1.0, line))
    return curved[0][1] if len(curved) == 1 and curved[0][0] == 1 else Sum(tuple(curved))
