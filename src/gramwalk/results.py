"""What a model's methods return."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.trie.scoring import KNOWN_LOG10, SENTENCES, TOKENS, TOTAL_LOG10, UNKNOWN


def perplexity_of(log10: Array | float, tokens: Array | float) -> Any:
    with np.errstate(all="ignore"):
        return np.power(10.0, np.divide(-log10, tokens))


@dataclass(frozen=True)
class Evaluation:
    """How well a model predicts a text. `tokens` counts each sentence's `</s>`."""

    perplexity: float
    perplexity_known: float  # leaving out unknown words
    tokens: int
    unknown: int
    sentences: int
    log10: float

    def __str__(self) -> str:
        return (
            f"{self.perplexity:,.2f} ({self.perplexity_known:,.2f} on known words; "
            f"{self.unknown:,} of {self.words:,} words unknown, {self.unknown_share:.1%})"
        )

    @property
    def words(self) -> int:
        return self.tokens - self.sentences

    @property
    def unknown_share(self) -> float:
        """Of the words."""
        return self.unknown / max(self.words, 1)


def evaluations_of(tallies: Array) -> np.recarray[Any, Any]:
    """A row with the fields of an Evaluation, and then `log10_known`, for each row of tallies."""
    rows: np.recarray[Any, Any] = np.recarray(
        len(tallies), [*((f.name, f.type) for f in fields(Evaluation)), ("log10_known", float)]
    )
    log10, tokens, unknown = tallies[:, TOTAL_LOG10], tallies[:, TOKENS], tallies[:, UNKNOWN]
    rows["log10"], rows["tokens"], rows["unknown"], rows["sentences"] = log10, tokens, unknown, tallies[:, SENTENCES]
    rows["log10_known"] = tallies[:, KNOWN_LOG10]
    rows["perplexity"] = perplexity_of(log10, tokens)
    rows["perplexity_known"] = perplexity_of(tallies[:, KNOWN_LOG10], tokens - unknown)
    return rows


class Token(NamedTuple):
    """One row of an explanation."""

    word: str
    log10: float
    order: int  # of the n-gram that matched
    backoffs: tuple[float, ...]  # the log10 weights paid on the way down to it, longest context first
    unknown: bool


class Ngram(NamedTuple):
    words: tuple[str, ...]
    log10: float
    backoff: float  # log10; 0 at the top order


class Step(NamedTuple):
    """One word of a walk."""

    word: str
    log10: float  # under the model's own distribution, whatever the temperature
    order: int  # of the n-gram that matched
    live_perplexity: float | None  # None until a word has been drawn
