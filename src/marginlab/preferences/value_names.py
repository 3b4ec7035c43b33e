"""Value models as problem files and the command line name them."""

from marginlab.errors import InputError

from .value import Linear, ValueModel


def value_model(text: str | ValueModel) -> ValueModel:
    if isinstance(text, ValueModel):
        return text
    if str(text).strip().lower() == "linear":
        return Linear()
    raise InputError(f'value must be "linear", not {text!r}.')
