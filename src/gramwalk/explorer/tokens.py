"""A token in its context, as the page shows it."""

import math
from typing import Any, TypeAlias

import gramwalk

Json: TypeAlias = dict[str, Any]


def context_of(history: list[str], model: "gramwalk.Model") -> list[str]:
    """The part of a sentence so far that the model looks at."""
    return history[max(0, len(history) - model.order + 1) :]


def explained(model: "gramwalk.Model", context: list[str], word: str) -> "gramwalk.Token":
    return model.explain([*context, word], bos=False, eos=False)[-1]


def shown(word: str, log10: float, order: int, wanted: int, unknown: bool = False) -> Json:
    """`wanted` is the order that would have matched had the whole context been seen before this word."""
    bits = -log10 / math.log10(2)
    return {"word": word, "probability": 10**log10, "bits": bits, "order": order, "wanted": wanted, "unknown": unknown}
