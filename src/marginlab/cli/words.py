"""Lists and assignments as they are typed in options."""

import csv


def name_list(text: str) -> list[str]:
    """Names between commas. One that holds a comma goes in double quotes."""
    names = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


def assignment(text: str) -> tuple[str, str]:
    from marginlab.errors import InputError

    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"Expected NAME=VALUE, not {text!r}.")
    return name.strip(), value
