"""KenLM's Python module, over any model that gramwalk loads. `install()` makes `import kenlm` give it."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import total_ordering
from typing import Any, NamedTuple

import numpy as np

import gramwalk
from gramwalk.text.vocabulary import EOS, UNK
from gramwalk.trie.layout import MAX_ORDER, NO_SLOT

__all__ = ["ARPALoadComplain", "Config", "FullScoreReturn", "LanguageModel", "LoadMethod", "Model", "State", "install"]

_NO_CONTEXT = np.array([0] + [NO_SLOT] * MAX_ORDER, np.int64)  # long enough for any model


def install() -> None:
    """Make `import kenlm` give this module, also to a pyctcdecode that is imported already."""
    this = sys.modules["kenlm"] = sys.modules[__name__]
    for name in ("pyctcdecode.decoder", "pyctcdecode.language_model"):
        if name in sys.modules:
            vars(sys.modules[name])["kenlm"] = this


class LoadMethod:
    LAZY, POPULATE_OR_LAZY, POPULATE_OR_READ, READ, PARALLEL_READ = range(5)


class ARPALoadComplain:
    ALL, EXPENSIVE, NONE = range(3)


@dataclass
class Config:
    """Accepted, and without effect: a file is mapped where that is possible, and loading prints nothing."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class FullScoreReturn(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


@total_ordering
class State:
    """A context, cut to the words that can still matter. A new one is the empty context."""

    __slots__ = ("_state",)

    def __init__(self) -> None:
        self._state = _NO_CONTEXT.copy()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._key() == other._key()

    def __lt__(self, other: "State") -> bool:
        return self._key() < other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __getstate__(self) -> tuple[int, ...]:
        return self._key()

    def __setstate__(self, key: tuple[int, ...]) -> None:
        self._state = _NO_CONTEXT.copy()
        self._state[: len(key)] = key

    def _key(self) -> tuple[int, ...]:
        return tuple(self._state[: self._state.argmin()].tolist())  # up to the first NO_SLOT


class Model:
    """`model` is the gramwalk model behind it."""

    def __init__(self, path: str | bytes | os.PathLike[str], config: Config | None = None) -> None:
        self.path = os.fsencode(os.path.abspath(path))  # noqa: PTH100 (a Path cannot be made of bytes)
        try:
            self.model = gramwalk.load(os.fsdecode(self.path))
        except gramwalk.GramwalkError as error:
            raise OSError(f"Cannot read model {os.fsdecode(path)!r} ({error})") from error
        self.order = self.model.order
        self._decoder = self.model.decoder
        self._ids, self._step = self._decoder.ids, self._decoder.step
        self._cells, self._directory = self._decoder.trie
        # Without one, text is read as KenLM reads it: a line end is a space, and a marker is a word like any other.
        self._has_tokenizer = not self.model.contents.tokenizer.is_verbatim
        self._opening = self.model.state()

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"  # noqa: PTH119

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.path,)

    def __contains__(self, word: str | bytes) -> bool:
        return (self._ids.get(word) or self._decoder.id_of(_text(word))) != UNK  # type: ignore[arg-type]

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        if type(sentence) is str and _is_plain(sentence):
            return self.model.score(sentence, bos, eos)
        return sum(log10 for log10, _, _ in self.full_scores(sentence, bos, eos))

    def perplexity(self, sentence: str | bytes) -> float:
        return float(10 ** (-self.score(sentence) / (len(self._words(sentence)) + 1)))

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        if self._has_tokenizer:
            yield from ((row.log10, row.order, row.unknown) for row in self.model.explain(_text(sentence), bos, eos))
            return
        state = self._opening.copy() if bos else _NO_CONTEXT.copy()
        for word in [*map(self._decoder.id_of, self._words(sentence)), *[EOS] * bool(eos)]:
            yield *self._step(self._cells, self._directory, state, word, state), word == UNK

    def BeginSentenceWrite(self, state: State) -> None:
        state._state[: len(self._opening)] = self._opening

    def NullContextWrite(self, state: State) -> None:
        state._state[:] = _NO_CONTEXT

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        word_id = self._ids.get(word) or self._decoder.id_of(word)
        return self._step(self._cells, self._directory, in_state._state, word_id, out_state._state)[0]

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        word_id = self._decoder.id_of(word)
        log10, order = self._step(self._cells, self._directory, in_state._state, word_id, out_state._state)
        return FullScoreReturn(log10, order, word_id == UNK)

    def _words(self, sentence: str | bytes) -> list[str]:
        """The tokens that `full_scores` has rows for, but for the closing `</s>`."""
        if self._has_tokenizer:
            return [row.word for row in self.model.explain(_text(sentence))[:-1]]
        return [_text(word) for word in _text(sentence).encode(errors="surrogateescape").split()]


class LanguageModel(Model):
    """KenLM's older name for Model."""


def _is_plain(sentence: str) -> bool:
    """Whether gramwalk's own scoring reads it as KenLM does: as one sentence, with no marker in it."""
    return "s>" not in sentence and "\n" not in sentence and "\r" not in sentence


def _text(data: str | bytes) -> str:
    if not isinstance(data, str | bytes):
        raise TypeError(f"Cannot convert {type(data)} to string")
    return data if isinstance(data, str) else data.decode(errors="surrogateescape")
