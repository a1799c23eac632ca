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


def shown(row: "gramwalk.Token", context: list[str], smoothing: str | None) -> Json:
    """A token is novel if it was never seen after the whole context. Add-k then drops none of it: k stands in."""
    is_novel = row.order <= len(context)
    order = len(context) + 1 if smoothing == "add-k" else row.order
    return {
        "word": row.word,
        "probability": 10**row.log10,
        "bits": -row.log10 / math.log10(2),
        "unknown": row.unknown,
        "novel": is_novel,
        "order": order,
        "dropped": len(context) + 1 - order,
    }
