"""Drawing under top-p without ranking the whole vocabulary.

A word is drawn from the urns, and kept if the words that rank before it weigh less than p of all. A context's weights
are the shorter context's, scaled by the back-off, except for its children. So its *ledger* has two entries for each
child: the child's own weight, and minus the weight that backing off would give it. The weight before any rank is then
a binary search in the ledger of each of the state's contexts.

A rank is the complex number -log10 + id·i, which NumPy orders as we do: best first, ties by id. An entry that
is subtracted has SUBTRACTED added to its id.
"""

import math
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import brief_kernel, kernel
from gramwalk.jit.intrinsics import stack_array
from gramwalk.text.vocabulary import BOS, NO_WORD
from gramwalk.trie.layout import MAX_ORDER, NO_SLOT, Trie, backoff_at, children, find_child, level_of, log10_at, word_at
from gramwalk.trie.states import step
from gramwalk.trie.urns import Urns, draw, weight_of

SUBTRACTED = 0.5
LEAST_BACKOFF = 1e-6  # in size: sums of float32s above it are exact in float64, so that ties stay ties
MAX_ENTRIES = 1 << 22  # kept in all ledgers together, beyond those of one state
LONGEST_STATE = MAX_ORDER + 1


class Ledger(NamedTuple):
    ranks: Array  # complex128, ascending
    sums: Array  # float64[ranks + 1]: the weight before each
    peak: float  # the log10 to which weights are relative
    backoff: float


class Nucleus:
    def __init__(self, trie: Trie, urns: Urns) -> None:
        self._trie, self._urns = trie, urns
        self._ledgers: dict[tuple[int, int, float], Ledger] = {}
        self._entries, self._most = 0, MAX_ENTRIES + 2 * trie.order * trie.slots[0]
        self._scratch = np.empty(2 * trie.slots[0], complex)

    def draw(self, state: Array, temperature: float, top_p: float, random: Array, tries: int) -> int:
        """A word of the nucleus, or NO_WORD if none came up in so many tries, or if ranks cannot be trusted."""
        ledgers, paid = [], 0.0
        for order, slot in reversed(list(enumerate(state.tolist()))):
            if slot != NO_SLOT and paid > -math.inf:
                ledger = self._ledgers.get((order, slot, temperature)) or self._make_ledger(state, order, temperature)
                ledgers.append((ledger, paid))
                paid += ledger.backoff
                if 0 < abs(ledger.backoff) < LEAST_BACKOFF:
                    return NO_WORD
        peak = max(paid + ledger.peak for ledger, paid in ledgers)
        scaled = [(ledger, paid, 10 ** (min(paid + ledger.peak - peak, 0) / temperature)) for ledger, paid in ledgers]
        allowed = top_p * sum(scale * ledger.sums.item(-1) for ledger, _, scale in scaled)
        for _ in range(tries):
            word, log10 = _propose(*self._trie, *self._urns, state, temperature, random)
            before = sum(
                scale * ledger.sums.item(ledger.ranks.searchsorted(complex(paid - log10, word)))
                for ledger, paid, scale in scaled
            )
            if word != NO_WORD and before < allowed:
                return word
        return NO_WORD

    def _make_ledger(self, state: Array, order: int, temperature: float) -> Ledger:
        if self._entries > self._most:
            self._ledgers, self._entries = {}, 0
        size, backoff = _list_ranks(*self._trie, state, order, self._scratch)
        ranks, sums = np.sort(self._scratch[:size]), np.empty(size + 1)
        peak = _add_up(ranks, temperature, sums)
        self._entries += size + 16  # and about so much for the ledger itself
        ledger = self._ledgers[order, state.item(order), temperature] = Ledger(ranks, sums, peak, backoff)
        return ledger


@brief_kernel
def _propose(
    cells: Array,
    directory: Array,
    table: Array,
    weights: Array,
    usage: Array,
    made_at: Array,
    state: Array,
    temperature: float,
    random: Array,
) -> tuple[int, float]:
    """A word from the urns, with its log10."""
    word = draw(Trie(cells, directory), state, temperature, Urns(table, weights, usage, made_at), random)
    if word == NO_WORD:
        return word, 0.0
    return word, step(cells, directory, state, word, stack_array(LONGEST_STATE, np.int64))[0]


@kernel
def _list_ranks(cells: Array, directory: Array, state: Array, order: int, ranks: Array) -> tuple[int, float]:
    """Of the state's context of this order. Gives how many, and the context's back-off."""
    trie = Trie(cells, directory)
    level, above, below = level_of(trie, order), level_of(trie, order + 1), level_of(trie, max(order - 1, 0))
    first, slots = children(level, state[order], above)
    size, backoff = 0, backoff_at(level, state[order])
    for slot in range(first, first + slots):
        word = word_at(above, slot)
        if BOS < word < level.words:
            ranks[size] = complex(-log10_at(above, slot), word)
            size += 1
            suffix = find_child(below, state[order - 1], level, word) if order else NO_SLOT
            if suffix != NO_SLOT:
                ranks[size] = complex(-backoff - log10_at(level, suffix), word + SUBTRACTED)
                size += 1
    return size, backoff


@kernel
def _add_up(ranks: Array, temperature: float, sums: Array) -> float:
    """Gives the peak."""
    peak, sums[0] = -ranks[0].real if len(ranks) else -math.inf, 0.0
    for index in range(len(ranks)):
        weight = weight_of(-ranks[index].real - peak, temperature) if peak > -math.inf else 0.0
        sums[index + 1] = sums[index] + (weight if ranks[index].imag == np.floor(ranks[index].imag) else -weight)
    return float(peak)
