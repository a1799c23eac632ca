"""Scoring from a state, for decoders: one word, or a whole beam of (state, word) pairs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError
from gramwalk.jit import unchecked
from gramwalk.text.lexicon import Lexicon
from gramwalk.text.vocabulary import UNK
from gramwalk.trie.beams import advance_beam
from gramwalk.trie.layout import Trie
from gramwalk.trie.states import step


class Decoder:
    def __init__(self, lexicon: Lexicon, trie: Trie) -> None:
        self.lexicon, self.trie = lexicon, trie

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each word's id. Bytes that are not UTF-8 are spelled as Python's `surrogateescape` spells them."""
        words = self.lexicon.vocabulary.listing().decode(errors="surrogateescape").split("\n")
        return dict(zip(words, range(self.lexicon.vocabulary.size), strict=False))

    @cached_property
    def step(self) -> Callable[..., tuple[float, int]]:
        """`states.step`, at a third of the cost of a call. Nothing checks its arguments' types."""
        state = np.empty(self.trie.order + 1, np.int64)
        return unchecked(step, *self.trie, state, 0, state)

    def id_of(self, word: str) -> int:
        if (known := self.ids.get(word)) is not None:
            return known
        if not isinstance(word, str):
            raise TypeError(f"A word must be a string, not {type(word).__name__}")
        return self.ids.get(self.lexicon.tokenizer.canonical(word), UNK)

    def advance(self, state: Array, word: str | int) -> tuple[float, Array]:
        after = self._checked(state, 1).copy()
        word = self.id_of(word) if isinstance(word, str) else int(self._ids([word])[0])
        return self.step(*self.trie, after, word, after)[0], after

    def advance_batch(self, states: Array, words: Sequence[str] | Array) -> tuple[Array, Array]:
        after, ids = self._checked(states, 2).copy(), self._ids(words)
        if len(ids) != len(after):
            raise GramwalkError(f"There are {len(after)} states and {len(ids)} words: give a word for each state.")
        return advance_beam(self.trie, after, ids), after

    def _checked(self, states: Any, dimensions: int) -> Array:
        with suppress(ValueError):  # of unequal lengths
            array = np.asarray(states)
            if dimensions == 2 and array.shape == (0,):  # a beam that has died out
                return np.empty((0, self.trie.order + 1), np.int64)
            if array.dtype == np.int64 and array.ndim == dimensions and array.shape[-1] == self.trie.order + 1:
                return array
        raise GramwalkError("These are not this model's states: get them from its `state` and `advance` methods.")

    def _ids(self, words: Any) -> Array:
        if not isinstance(words, np.ndarray | list):
            words = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [None]
        if not len(words) or isinstance(words[0], str):
            return self.lexicon.ids_of(words)
        ids = np.asarray(words)
        if ids.ndim != 1 or ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= self.lexicon.vocabulary.size:
            raise GramwalkError("Words must be strings, or ids that are indices into the model's vocabulary.")
        return ids.astype(np.uint32)
