"""Numbers as a reader would say them, for plots and pages."""

import math
from numbers import Real


def percent(share: float, decimals: int = 0) -> str:
    """A share, never rounded to the 0% or 100% that would claim certainty."""
    step = 10.0**-decimals
    if 1e-9 < share < step / 200:
        return f"<{step:g}%"
    if 1e-9 < 1 - share < step / 200:
        return f">{100 - step:g}%"
    return f"{share:z.{decimals}%}"


def amount(value: object, digits: int = 3) -> str:
    """A number to so many digits, with no exponent unless it is extreme. Text stays as it is."""
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value)
    number = float(value)
    if 10 ** (digits - 1) <= float(f"{abs(number):.{digits}g}") < 1e15:
        return f"{number:,.0f}"
    return f"{number:z,.{digits}g}"


def aligned(values: list[float], extent: float) -> list[str]:
    """Numbers with the same decimals, enough to show ``extent`` to three digits."""
    decimals = 2 - math.floor(math.log10(extent)) if extent > 0 else 3
    form = f"z,.{max(decimals, 0)}f" if decimals < 9 else ".4g"
    return [format(value, form).replace("-", "−") for value in values]


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
