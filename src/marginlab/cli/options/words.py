"""Options as they are typed: which were given, lists, and assignments."""

import argparse
import csv
from collections.abc import Iterable
from typing import Any

import marginlab as ml
from marginlab import files


def name_list(text: str) -> list[str]:
    """Names between commas. One that holds a comma goes in double quotes."""
    names = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]


#: The settings of an option that takes names, and may be repeated.
NAMES: dict[str, Any] = {"type": name_list, "action": "extend", "metavar": "A,B"}


def share(text: str) -> float:
    """A fraction, typed as 0.01 or as 1%."""
    return files.parse_number(text)


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {key: value for key, value in vars(arguments).items() if value is not None}


def refuse_options(given: dict[str, Any], keys: Iterable[str], reason: str) -> None:
    """Stop at the first of these options that was given."""
    if found := [key for key in keys if key in given]:
        raise ml.InputError(f"--{found[0].replace('_', '-')} {reason}.")


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ml.InputError(f"Expected NAME=VALUE, not {text!r}.")
    return name.strip(), value


def numbers(text: str) -> Any:
    """Numbers in order, or by name. Semicolons or spaces may part them, to allow decimal commas."""
    parts = text.split(";") if ";" in text else name_list(text)
    if "=" not in text:
        return [files.parse_number(word) for part in parts for word in part.split()]
    # The last "=" is the one, since a level's weight has a name such as size=Large.
    named = (part.rsplit("=", 1) if "=" in part else assignment(part) for part in parts)
    return {name.strip(): files.parse_number(number) for name, number in named}
