"""What a model's methods return."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from gramwalk import markup
from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError, warn
from gramwalk.text.lexicon import Lexicon
from gramwalk.trie.scoring import KNOWN_LOG10, SENTENCES, TOKENS, TOTAL_LOG10, UNKNOWN

UNKNOWN_WORDS_ADVICE = (
    "so perplexity says little: check that the language and letter case match the model's, "
    "and that the text is split into the same tokens, such as subword pieces."
)
SHOWN_TOKENS = 1000
FULL_SURPRISE = 6  # the -log10 that gets the deepest colour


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

    def _repr_html_(self) -> str:
        return markup.table(self.readable().items())

    def readable(self) -> dict[str, str]:
        return {
            "perplexity": f"{self.perplexity:,.2f}",
            "on known words": f"{self.perplexity_known:,.2f}",
            "unknown words": f"{self.unknown:,} of {self.words:,} ({self.unknown_share:.1%})",
            "tokens": f"{self.tokens:,}",
            "sentences": f"{self.sentences:,}",
            "log10": f"{self.log10:,.4f}",
        }

    @property
    def words(self) -> int:
        return self.tokens - self.sentences

    @property
    def unknown_share(self) -> float:
        """Of the words."""
        return self.unknown / max(self.words, 1)


def evaluation_of(tallies: Array) -> Evaluation:
    """Of all rows together."""
    evaluation = Evaluation(*evaluations_of(tallies.sum(axis=0, keepdims=True))[0].tolist()[:-1])
    if not evaluation.tokens:
        raise GramwalkError("The text to evaluate is empty: give text with at least one word in it.")
    return evaluation


def warn_of_unknown_words(unknown: int, words: int) -> None:
    if 2 * unknown > words:
        warn(f"{unknown:,} of the text's {words:,} words are unknown to the model, {UNKNOWN_WORDS_ADVICE}")


def warn_of_quotation_marks(lexicon: Lexicon, packed: bytes) -> None:
    """If their shape accounts for a tenth of the first unknown words."""
    unknown = lexicon.scan(packed).strangers.decode().split("\n", 1000)[:-1]
    known = lexicon.respellings(unknown)
    if 10 * sum(token in known for token in unknown) > len(unknown):
        token = max(known, key=len)
        warn(
            f"The text has {token!r:.60} where the model knows {known[token]!r:.60}, which raises its perplexity: "
            "give both texts the same kind of quotation marks, straight or curly."
        )


def readable(facts: dict[str, Any]) -> dict[str, str]:
    """A model's `info`, for people."""
    return {key.replace("_", " "): _described(value) for key, value in facts.items() if value not in (None, [])}


def _described(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}"
        case [list(), *_]:
            return " | ".join(map(_described, value))
        case list():
            return "  ".join(map(_described, value))
    return str(value)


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


class Explanation(list[Token]):
    """A list that a notebook shows as a table, each row the redder the more its token surprised the model."""

    def _repr_html_(self) -> str:
        shown = self[:SHOWN_TOKENS]
        rows: list[tuple[object, ...]] = [
            (word, f"{log10:.3f}", order, " ".join(f"{paid:.3f}" for paid in backoffs), "unknown" * unknown)
            for word, log10, order, backoffs, unknown in shown
        ]
        rows += [(f"{len(self) - len(shown):,} more",)] * (len(self) > len(shown))
        depths = (min(max(-token.log10 / FULL_SURPRISE, 0), 1) for token in shown)
        styles = (f"background: rgba(230, 80, 40, {0.7 * depth:.2f})" for depth in depths)
        return markup.table(rows, ("token", "log10", "order", "back-offs", ""), styles)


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
