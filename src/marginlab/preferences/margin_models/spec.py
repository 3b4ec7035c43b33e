"""The choice of a margin model: its builder, that one's arguments, and the user's edits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from marginlab.reduction import builder_name, check_parameters, takes
from marginlab_models import Cone, Lq, Norm, Rule, hard_margin, loss_name, soft_margin

#: The arguments that the driver itself gives to a builder.
_SET_BY_DRIVER = ("cone", "norm", "C", "p", "loss", "indifferent")
_DEFAULTS = {"cone": Cone(), "norm": Lq(2), "p": 1}


@dataclass(frozen=True)
class ModelSpec:
    """Which model to build for a problem, and how to change it."""

    norm: Norm
    C: float | None = None
    p: float = 1.0
    formulation: Callable[..., Any] | None = None
    edit: Callable[[Any], Any] | None = None
    edit_weights: Callable[[Any], Any] | None = None
    loss: str | Rule | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def builder(self) -> Callable[..., Any]:
        return self.formulation or (hard_margin if self.C is None else soft_margin)

    @property
    def plain(self) -> bool:
        """Whether the user gave no code that can change the admissible weights."""
        return self.formulation is None and self.edit is None and self.edit_weights is None

    def __str__(self) -> str:
        words = ["hard margin" if self.C is None else f"soft margin, C = {self.C:g}"]
        if self.formulation is not None:
            words = [builder_name(self.formulation), *([f"C = {self.C:g}"] if self.C else [])]
        if self.p != 1:
            words.append(f"p = {self.p:g}")
        if self.loss is not None:
            words.append(f"{loss_name(self.loss)} loss")
        simple = {k: v for k, v in self.parameters.items() if isinstance(v, int | float | str)}
        return ", ".join([*words, *(f"{name} = {value}" for name, value in simple.items())])

    def arguments(self, cone: Cone) -> dict[str, Any]:
        """The builder's keywords. It need not take those that have their default."""
        check_parameters(self.builder, self.parameters, _SET_BY_DRIVER)
        arguments: dict[str, Any] = {"cone": cone, "norm": self.norm}
        if self.C is not None:
            arguments |= {"C": self.C, "p": self.p}
        if self.loss is not None:
            arguments["loss"] = self.loss
        if self.formulation is not None:
            for name, default in _DEFAULTS.items():
                if arguments.get(name) == default and not takes(self.builder, name):
                    del arguments[name]
        return {**arguments, **self.parameters}
