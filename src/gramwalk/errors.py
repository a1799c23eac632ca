"""The package's error and warning, and the checks on options that raise the error."""

import math
import reprlib
import sys
import warnings
from collections.abc import Mapping
from importlib import import_module
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


class GramwalkError(Exception):
    """Bad input or a failed read or write. The message gives the cause and the fix."""


class GramwalkWarning(UserWarning):
    """The result is right, but there is something to know about it."""


def warn(message: str) -> None:
    """Issue a warning that points at the first caller outside the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("gramwalk."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, GramwalkWarning, stacklevel=level)


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise _out_of_range(name, value, "a whole number", low, high)
    return int(value)


def real_number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        raise _out_of_range(name, value, "a number", low, high)
    return float(value)


def one_of(name: str, value: object, choices: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise GramwalkError(f"There is no {name} {reprlib.repr(value)}: choose one of {', '.join(choices)}.")
    return choices[value]


def optional(module: str, purpose: str) -> Any:
    """Import a library that comes with one of the package's extras."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise GramwalkError(f"{purpose} needs {library} ({error}): install it with `pip install {library}`.") from None


def _out_of_range(name: str, value: object, kind: str, low: float, high: float) -> GramwalkError:
    bounds = f"of {low} or more" if high == math.inf else f"from {low:,} to {high:,}"
    return GramwalkError(f"{name} must be {kind} {bounds}, not {reprlib.repr(value)}.")
