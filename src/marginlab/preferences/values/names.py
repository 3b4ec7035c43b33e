"""Value models as problem files and the command line name them."""

import re

from marginlab.errors import InputError

from .choquet import Choquet
from .encoding import ValueModel
from .linear import Linear
from .piecewise import Piecewise

_NAME = re.compile(r"linear|(piecewise|choquet)(?:\s*[:=( ]\s*(\d{1,9})\s*\)?)?", re.ASCII)


def value_model(text: str | ValueModel) -> ValueModel:
    if isinstance(text, ValueModel):
        return text
    if not (found := _NAME.fullmatch(str(text).strip().lower())):
        raise InputError(
            f'value must be "linear", "piecewise:SEGMENTS" or "choquet:ORDER", not {text!r}.'
        )
    name, number = found.groups()
    if name is None:
        return Linear()
    model = Piecewise if name == "piecewise" else Choquet
    return model() if number is None else model(int(number))
