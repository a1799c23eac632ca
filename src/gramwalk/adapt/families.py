"""What mixing and pruning share: each n-gram's suffix, and back-off weights that make every context sum to 1."""

from typing import NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.text.vocabulary import BOS
from gramwalk.threads import even_bounds, over_spans
from gramwalk.trie.building import editable_records
from gramwalk.trie.layout import (
    BACKOFF,
    LOG10,
    Level,
    Trie,
    children,
    find_child,
    home_slot,
    level_of,
    log10_at,
    prefetch_slot,
    word_at,
)
from gramwalk.trie.listing import Listing, list_ngrams

SPAN = 1 << 14  # contexts in one call
AHEAD = 12  # contexts, or n-grams, between asking for memory and using it
MAX_SLOTS = 1 << 32  # in a level, for links are uint32
LN_10 = float(np.log(10))
NOISE = 1e-7  # float32 values cannot tell a smaller probability that is left over from none
TOLERANCE = 1e-5  # a context whose sum is this close to 1 is normalised


class Family(NamedTuple):
    """The contexts of one order with their children."""

    trie: Trie
    order: int  # of the contexts
    suffixes: Array  # uint32[slots of the children]: each one's slot without its first word, in the contexts' level

    @property
    def bounds(self) -> list[int]:
        return even_bounds([1, *self.trie.slots][self.order], SPAN)


def unigrams_of(trie: Trie) -> Listing:
    unigrams = list_ngrams(0, trie.slots[0], trie, 1)
    if not np.array_equal(unigrams.words[:, 0], np.arange(trie.slots[0])):
        raise damaged()
    return unigrams


def damaged() -> GramwalkError:
    return GramwalkError("The model's n-grams are damaged: train or copy the model again.")


def unigram_family(trie: Trie) -> Family:
    return Family(trie, 0, np.zeros(trie.slots[0], np.uint32))


def next_family(family: Family, threads: int) -> Family:
    trie, order = family.trie, family.order + 1
    if trie.slots[order - 1] > MAX_SLOTS:
        raise GramwalkError(f"The model has too many {order}-grams, over {MAX_SLOTS:,}: train it with --prune.")
    longer = Family(trie, order, np.zeros(trie.slots[order], np.uint32))
    over_spans(_link, longer.bounds, longer, family.suffixes, threads=threads)
    return longer


def normalise(trie: Trie, threads: int) -> None:
    """Set the back-offs of a trie that `build_trie` has just made.

    Listed probabilities change only where no back-off could make them sum to 1, and are then scaled.
    """
    log10s = editable_records(trie, 1)[:, LOG10]
    predicted = np.arange(len(log10s)) != BOS
    total = (10 ** log10s[predicted].astype(float)).sum()
    if abs(total - 1) > TOLERANCE and total > 0:
        log10s[predicted] -= np.log10(total)
    family = unigram_family(trie)
    for order in range(1, trie.order):
        progress.report("Normalising", order - 1, trie.order - 1)
        family = next_family(family, threads)
        records = editable_records(trie, order), editable_records(trie, order + 1)
        over_spans(_normalise, family.bounds, family, *records, threads=threads)


@inlined
def probability_at(level: Level, slot: int) -> float:
    return float(np.exp(LN_10 * log10_at(level, slot)))


@inlined
def is_outcome(level: Level, slot: int) -> bool:
    """Whether a slot holds a word that can be predicted."""
    return (word_at(level, slot) < level.words) & (word_at(level, slot) != BOS)


@inlined
def left_over(family: Family, level: Level, above: Level, context: int) -> tuple[float, float]:
    """The probability of all words that are not the context's children: after it, and after its suffix."""
    first, size = children(level, context, above)
    left = lower_left = 1.0
    for slot in range(first, first + size):
        prefetch_slot(level, as_int(family.suffixes[min(slot + 2 * AHEAD, above.slots - 1)]))
        if is_outcome(above, slot):
            left -= probability_at(above, slot)
            lower_left -= probability_at(level, as_int(family.suffixes[slot]))
    return left, lower_left


@kernel
def _link(start: int, stop: int, family: Family, context_suffixes: Array) -> None:
    trie, order = family.trie, family.order
    below, level, above = level_of(trie, order - 1), level_of(trie, order), level_of(trie, order + 1)
    for context in range(start, stop):
        prefetch_slot(below, as_int(context_suffixes[min(context + 2 * AHEAD, stop - 1)]))
        soon = min(context + AHEAD, stop - 1)
        first, size = children(level, soon, above)
        lower_first, lower_size = children(below, as_int(context_suffixes[soon]), level)
        for slot in range(first, first + min(size, 8)):
            prefetch_slot(level, lower_first + home_slot(word_at(above, slot), lower_size, level.words))
        first, size = children(level, context, above)
        for slot in range(first, first + size):
            if word_at(above, slot) < above.words:  # only a damaged file lacks the suffix
                suffix = find_child(below, as_int(context_suffixes[context]), level, word_at(above, slot))
                family.suffixes[slot] = max(suffix, 0)


@kernel
def _normalise(start: int, stop: int, family: Family, contexts: Array, listed: Array) -> None:
    level, above = level_of(family.trie, family.order), level_of(family.trie, family.order + 1)
    for context in range(start, stop):
        left, lower_left = left_over(family, level, above, context)
        if left < -TOLERANCE or (lower_left < NOISE and TOLERANCE < left < 1):
            first, size = children(level, context, above)
            for slot in range(first, first + size):
                if is_outcome(above, slot):
                    listed[slot, LOG10] = min(listed[slot, LOG10] - np.log10(1 - left), 0.0)
            left = 0.0
        contexts[context, BACKOFF] = np.log10(max(left, NOISE) / max(lower_left, NOISE))
