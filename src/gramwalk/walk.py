"""Generating text, a word at a time or in bulk."""

import secrets
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError, real_number, whole_number
from gramwalk.results import Step, perplexity_of
from gramwalk.text.lexicon import Lexicon
from gramwalk.text.sources import Document
from gramwalk.text.vocabulary import BOS, EOS, MARKERS, UNK
from gramwalk.trie.layout import Trie
from gramwalk.trie.sampling import Sampler, Shape
from gramwalk.trie.tracing import state_after
from gramwalk.trie.urns import Urns
from gramwalk.trie.walkers import CUT, Draws

MAX_TOKENS = 1000  # the default limit on a generated sentence
MAX_TEMPERATURE = 1e30
MAX_COUNT = 10**9  # of sentences in one call, or of words in one sentence


def checked_temperature(temperature: float) -> float:
    return real_number("temperature", temperature, 0, MAX_TEMPERATURE)


def checked_shape(temperature: float, top_k: int | None, top_p: float | None) -> Shape:
    return Shape(
        checked_temperature(temperature),
        None if top_k is None else whole_number("top_k", top_k, 1),
        None if top_p is None or real_number("top_p", top_p, 0, 1) == 1 else float(top_p),
    )


class Terrain(NamedTuple):
    """What a walk needs of its model."""

    lexicon: Lexicon
    trie: Trie
    ranking: Callable[[], Array]
    urns: Urns  # for this walk alone


class Walk:
    """An endless iterator of Steps, sentence after sentence. `Model.walk` makes one. Use it from one thread."""

    def __init__(self, terrain: Terrain, prompt: Document, bos: bool, shape: Shape, seed: int | None) -> None:
        lexicon, trie, ranking, urns = terrain
        if len(lexicon.words) == len(MARKERS):
            raise GramwalkError("The model has no words to generate: train it with a larger vocabulary.")
        self.prompt: list[str] = list(chain.from_iterable(lexicon.sentences(lexicon.scan_document(prompt, bos, False))))
        self.tokens = 0  # drawn so far, each `</s>` included
        self.log10 = 0.0  # of those tokens
        self.cut_off = 0  # sentences that reached `max_tokens`
        self._lexicon, self._shape = lexicon, shape
        seed = secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, 2**64 - 1)
        self._sampler = Sampler(trie, ranking, urns, state_after(lexicon.context_ids(prompt, bos), trie), seed)

    @property
    def temperature(self) -> float:
        return self._shape.temperature

    @temperature.setter
    def temperature(self, temperature: float) -> None:
        self._shape = self._shape._replace(temperature=checked_temperature(temperature))

    @property
    def live_perplexity(self) -> float | None:
        """Of all tokens drawn so far, under the model's own distribution. None before the first."""
        return float(perplexity_of(self.log10, self.tokens)) if self.tokens else None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Step:
        return next(self._steps(self._sampler.step(self._shape), is_drawn=True))

    def take(self, word: str) -> Step:
        """Go on with this word instead of a drawn one. It stays out of the live perplexity."""
        forced = int(self._lexicon.ids_of([word])[0])
        if forced == BOS or (forced == UNK and word != "<unk>"):
            raise GramwalkError(f"The model cannot predict {word!r:.60}: choose a word of its vocabulary, or </s>.")
        return next(self._steps(self._sampler.step(self._shape, forced), is_drawn=False))

    def distribution(self) -> Array:
        """Each word's chance of being drawn next, aligned with the model's vocabulary."""
        return self._sampler.chances(self._shape)

    def sentence(self, max_tokens: int = MAX_TOKENS) -> Iterator[Step]:
        """The steps of a new sentence that continues the prompt: the one that `sentences(1)` would write."""
        for draws in self._draw_sentences(1, max_tokens):
            yield from self._steps(draws, is_drawn=True)

    def sentences(self, count: int, max_tokens: int = MAX_TOKENS) -> list[str]:
        """New sentences as readable text. Each is the prompt and up to `max_tokens` more words, and none is empty."""
        count = whole_number("sentences", count, 0, MAX_COUNT)
        distinct = min(count, 1) if self.temperature == 0 else count  # the greedy sentence is always the same
        repeats = count // max(distinct, 1)
        texts = []
        for draws in self._draw_sentences(distinct, max_tokens):
            cut_off = int(np.count_nonzero(draws.words == CUT))
            self.cut_off += repeats * cut_off
            self.tokens += repeats * (len(draws.words) - cut_off)
            self.log10 += repeats * float(draws.log10s.sum())
            texts.append(self._lexicon.spell(np.where(draws.words == CUT, EOS, draws.words)))
        opening, join = "".join(f"{token} " for token in self.prompt), self._lexicon.tokenizer.join
        return [join((opening + line)[:-1]) for line in "".join(texts).split("\n")[:-1]] * repeats

    def _draw_sentences(self, count: int, max_tokens: int) -> Iterator[Draws]:
        max_tokens = whole_number("max_tokens", max_tokens, 1, MAX_COUNT)
        return self._sampler.sentences(count, self._shape, int(not self.prompt), max_tokens)

    def _steps(self, draws: Draws, is_drawn: bool) -> Iterator[Step]:
        for word, log10, order in zip(draws.words.tolist(), draws.log10s.tolist(), draws.orders.tolist(), strict=True):
            if word == CUT:
                self.cut_off += 1
                continue
            if is_drawn:
                self.tokens += 1
                self.log10 += log10
            yield Step(self._lexicon.words[word], log10, order, self.live_perplexity)
