"""Fast n-gram language models: train, score and generate."""

from importlib import import_module
from typing import TYPE_CHECKING

from gramwalk.errors import GramwalkError as GramwalkError
from gramwalk.errors import GramwalkWarning as GramwalkWarning

if TYPE_CHECKING:
    from gramwalk.api import count as count
    from gramwalk.api import tokenize as tokenize
    from gramwalk.api import train as train
    from gramwalk.counts import Counts as Counts
    from gramwalk.model import Model as Model
    from gramwalk.model import load as load
    from gramwalk.results import Evaluation as Evaluation
    from gramwalk.results import Step as Step
    from gramwalk.results import Token as Token
    from gramwalk.walk import Walk as Walk

_EXPORTS = {
    "api": ["count", "tokenize", "train"],
    "counts": ["Counts"],
    "errors": ["GramwalkError", "GramwalkWarning"],
    "model": ["Model", "load"],
    "results": ["Evaluation", "Step", "Token"],
    "walk": ["Walk"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    """Import the engine on first use, so that `gramwalk --help` does not wait for Numba."""
    if name == "kenlm":
        return import_module("gramwalk.kenlm")
    if name not in _MODULES:
        raise AttributeError(f"module 'gramwalk' has no attribute {name!r}")
    return getattr(import_module(f"gramwalk.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
