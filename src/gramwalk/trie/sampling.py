"""Drawing word after word: from urns in a kernel, or from a shortlist where only the best words may be drawn."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import kernel
from gramwalk.text.vocabulary import BOS, EOS, NO_WORD, UNK
from gramwalk.trie.layout import Trie
from gramwalk.trie.ranking import best_words, next_log10s, temper
from gramwalk.trie.states import advance
from gramwalk.trie.urns import Urns, draw, uniform

CUT = BOS  # stands where a sentence was cut off at its limit
UNLIMITED = 1 << 62
BATCH = 4096  # tokens drawn in one call
MAX_TRIES = 32  # at one word, before the shortlist takes over
MAX_SHORTLISTED = 1 << 22  # words kept in all shortlists together

# A walker's counters: the sentence's words, the sentences still to draw, and the tries at the next word.
LENGTH, SENTENCES_LEFT, TRIES = range(3)


class Walker(NamedTuple):
    state: Array
    counters: Array  # int64[3]
    random: Array  # uint64[1]


class Shape(NamedTuple):
    """How the model's distribution is reshaped for drawing."""

    temperature: float
    top_k: int | None
    top_p: float | None


class Rules(NamedTuple):
    """How sentences begin and end."""

    opening: Array  # the state in which each begins
    min_words: int  # 0 or 1
    max_words: int


class Draws(NamedTuple):
    words: Array  # int64
    log10s: Array  # float64, under the model's own distribution
    orders: Array  # int64: the n-gram that matched


class Sampler:
    def __init__(self, trie: Trie, ranking: Callable[[], Array], urns: Urns, state: Array, seed: int) -> None:
        self._trie, self._ranking, self._urns = trie, ranking, urns
        self._walker = Walker(state.copy(), np.zeros(3, np.int64), np.array([seed], np.uint64))
        self._state, self._counters, self._random = self._walker
        self._shortlists: dict[tuple[bytes, Shape, bool], tuple[Array, Array]] = {}
        self._shortlisted = 0

    def step(self, shape: Shape, rules: Rules, forced: int = NO_WORD) -> Draws:
        """Draw one word, or take the forced one."""
        self._counters[SENTENCES_LEFT] = UNLIMITED
        return self._draw(1, shape, rules, forced)

    def sentences(self, count: int, shape: Shape, rules: Rules) -> Iterator[Draws]:
        """Draw whole sentences, each ending in EOS or CUT."""
        self._state[:] = rules.opening
        self._counters[:] = 0, count, 0
        while self._counters[SENTENCES_LEFT]:
            yield self._draw(BATCH, shape, rules, NO_WORD)

    def _draw(self, limit: int, shape: Shape, rules: Rules, forced: int) -> Draws:
        """At least one word, and at most `limit`."""
        if forced == NO_WORD:
            is_plain = shape.temperature > 0 and shape.top_k is None and shape.top_p is None
            if is_plain and len((draws := self._run(limit, shape, rules, NO_WORD)).words):
                return draws
            words, sums = self._shortlist(shape, may_end=bool(self._counters[LENGTH] >= rules.min_words))
            forced = int(words[min(sums.searchsorted(uniform(self._random) * sums[-1], "right"), len(words) - 1)])
        return self._run(1, shape, rules, forced)

    def _run(self, limit: int, shape: Shape, rules: Rules, forced: int) -> Draws:
        draws = Draws(np.empty(limit + 1, np.int64), np.empty(limit + 1), np.empty(limit + 1, np.int64))
        size = _walk(self._trie, self._urns, self._walker, rules, shape.temperature, forced, draws)
        return Draws(draws.words[:size], draws.log10s[:size], draws.orders[:size])

    def _shortlist(self, shape: Shape, may_end: bool) -> tuple[Array, Array]:
        """The words that may be drawn in this state, and the running sum of their weights."""
        key = (self._state.tobytes(), shape, may_end)
        if key not in self._shortlists:
            if self._shortlisted > MAX_SHORTLISTED:
                self._shortlists, self._shortlisted = {}, 0
            top_k = 1 if shape.temperature == 0 else shape.top_k
            if top_k is None:
                words, log10s = np.arange(self._trie.slots[0]), next_log10s(self._state, self._trie)
            else:
                words, log10s = best_words(self._state, self._trie, self._ranking(), top_k + 2)
            allowed = np.flatnonzero((words != UNK) & (words != BOS) & (may_end | (words != EOS)))[:top_k]
            words, weights = words[allowed], temper(log10s[allowed], shape.temperature)
            kept = slice(None) if shape.top_p is None else _nucleus(weights, shape.top_p)
            self._shortlists[key] = words[kept], weights[kept].cumsum()
            self._shortlisted += len(self._shortlists[key][0]) + 64  # and about so much for the entry itself
        return self._shortlists[key]


def _nucleus(probabilities: Array, mass: float) -> Array:
    """The indices of the fewest best words whose probabilities reach `mass`. Ties go to the first."""
    falling = np.sort(probabilities)[::-1]
    count = min(int(falling.cumsum().searchsorted(mass)) + 1, len(falling))
    better = np.flatnonzero(~(probabilities <= falling[count - 1]))
    return np.concatenate([better, np.flatnonzero(probabilities == falling[count - 1])])[:count]


@kernel
def _walk(trie: Trie, urns: Urns, walker: Walker, rules: Rules, temperature: float, forced: int, draws: Draws) -> int:
    """Fill the draws, stopping early when the sentences are done or too many in a row are rejected. Gives how many."""
    state, counters, random = walker
    size = 0
    while size < len(draws.words) - 1 and counters[SENTENCES_LEFT] > 0:
        word = forced
        while word == NO_WORD or (word == EOS and counters[LENGTH] < rules.min_words):
            if counters[TRIES] == MAX_TRIES:
                return size
            counters[TRIES] += 1
            word = draw(trie, state, temperature, urns, random)
        counters[TRIES] = 0
        draws.words[size] = word
        draws.log10s[size], draws.orders[size] = advance(trie.cells, trie.directory, state, word)
        size += 1
        counters[LENGTH] += 1
        if word == EOS or counters[LENGTH] >= rules.max_words:
            if word != EOS:
                draws.words[size], draws.log10s[size], draws.orders[size] = CUT, 0.0, 0
                size += 1
            for order in range(len(state)):
                state[order] = rules.opening[order]
            counters[LENGTH] = 0
            counters[SENTENCES_LEFT] -= 1
    return size
