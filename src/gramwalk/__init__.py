"""Fast n-gram language models: train, score and generate."""

from importlib import import_module
from typing import TYPE_CHECKING

from gramwalk.errors import GramwalkError as GramwalkError
from gramwalk.errors import GramwalkWarning as GramwalkWarning

if TYPE_CHECKING:
    from gramwalk.adapting import mix as mix
    from gramwalk.adapting import prune as prune
    from gramwalk.adapting import quantize as quantize
    from gramwalk.api import count as count
    from gramwalk.api import tokenize as tokenize
    from gramwalk.api import train as train
    from gramwalk.comparing import Comparison as Comparison
    from gramwalk.comparing import compare as compare
    from gramwalk.counts import Counts as Counts
    from gramwalk.filtering.job import filter as filter
    from gramwalk.filtering.summary import Summary as Summary
    from gramwalk.model import Model as Model
    from gramwalk.model import load as load
    from gramwalk.results import Evaluation as Evaluation
    from gramwalk.results import Step as Step
    from gramwalk.results import Token as Token
    from gramwalk.walk import Walk as Walk

_EXPORTS = {
    "adapting": ["mix", "prune", "quantize"],
    "api": ["count", "tokenize", "train"],
    "comparing": ["Comparison", "compare"],
    "counts": ["Counts"],
    "errors": ["GramwalkError", "GramwalkWarning"],
    "filtering.job": ["filter"],
    "filtering.summary": ["Summary"],
    "model": ["Model", "load"],
    "results": ["Evaluation", "Step", "Token"],
    "walk": ["Walk"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES.keys() - {"filter"})  # which would hide Python's own


def __getattr__(name: str) -> object:
    """Import the engine on first use, so that `gramwalk --help` does not wait for Numba."""
    if name == "kenlm":
        return import_module("gramwalk.kenlm")
    if name not in _MODULES:
        raise AttributeError(f"module 'gramwalk' has no attribute {name!r}")
    return getattr(import_module(f"gramwalk.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
