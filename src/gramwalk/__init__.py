"""Fast n-gram language models: train, score and generate."""

from importlib import import_module
from typing import TYPE_CHECKING

from gramwalk.errors import GramwalkError, GramwalkWarning

if TYPE_CHECKING:
    from gramwalk.api import Counts, Evaluation, Model, Step, Token, Walk, count, load, tokenize, train

__all__ = [
    "Counts",
    "Evaluation",
    "GramwalkError",
    "GramwalkWarning",
    "Model",
    "Step",
    "Token",
    "Walk",
    "count",
    "load",
    "tokenize",
    "train",
]


def __getattr__(name: str) -> object:
    """Import the engine on first use, so that `gramwalk --help` does not wait for Numba."""
    if name == "kenlm":
        return import_module("gramwalk.kenlm")
    if name not in __all__:
        raise AttributeError(f"module 'gramwalk' has no attribute {name!r}")
    return getattr(import_module("gramwalk.api"), name)


def __dir__() -> list[str]:
    return __all__
