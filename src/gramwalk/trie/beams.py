"""Advancing many of a caller's states, each past a word of its own, so that their cache misses overlap."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, kernel
from gramwalk.jit.intrinsics import stack_array
from gramwalk.trie import probing
from gramwalk.trie.layout import NO_SLOT, ORDER, Trie, level_of, log10_at, prefetch_slot
from gramwalk.trie.scoring import SCRATCH, score_next_order, window_in
from gramwalk.trie.states import copy_safely, shorten
from gramwalk.trie.window import BLOCK, WINDOW

PAIRS = BLOCK // 2


def advance_beam(trie: Trie, states: Array, words: Array) -> Array:
    """Move states[pairs, order + 1] on, and give each word's log10."""
    log10s = np.empty(len(words))
    (_advance_hashed if trie.is_hashed else _advance_by_order)(*trie, states, words, log10s)
    return log10s


@kernel
def _advance_by_order(cells: Array, directory: Array, states: Array, words: Array, log10s: Array) -> None:
    """The batch scorer takes a pair as two positions of its window: the context's, and then the word's."""
    trie, top = Trie(cells, directory), directory[ORDER]
    scratch = stack_array(SCRATCH, np.int64), stack_array(SCRATCH, np.uint32)
    window = window_in(*scratch, stack_array(WINDOW, np.float64), stack_array(WINDOW, np.uint32))
    for start in range(0, len(words), PAIRS):
        block, unigrams = states[start : start + PAIRS], level_of(trie, 1)
        for pair in range(len(block)):
            prefetch_slot(unigrams, as_int(words[start + pair]))
            copy_safely(trie, block[pair], block[pair])
        for pair in range(len(block)):
            word, position = as_int(words[start + pair]), 2 * pair + 1
            window.words[position] = window.slots[position] = word
            window.log10s[position], window.matched[position] = log10_at(unigrams, word), 1
        for order in range(1, top):
            level, contexts = level_of(trie, order), 0
            for pair in range(len(block)):
                context, is_found = block[pair, order], window.matched[2 * pair + 1] == order
                prefetch_slot(level, context)
                window.slots[2 * pair], window.found[np.uint64(contexts)] = context, 2 * pair
                contexts += context != NO_SLOT
                block[pair, order] = window.slots[2 * pair + 1] if is_found else NO_SLOT
            score_next_order(window, contexts, order, level, level_of(trie, order + 1))
        for pair in range(len(block)):
            log10s[start + pair] = window.log10s[2 * pair + 1]
            shorten(trie, block[pair], as_int(window.matched[2 * pair + 1]))


@kernel
def _advance_hashed(cells: Array, directory: Array, states: Array, words: Array, log10s: Array) -> None:
    trie = Trie(cells, directory)
    for start in range(0, len(words), BLOCK):
        block = states[start : start + BLOCK]
        for pair in range(len(block)):
            copy_safely(trie, block[pair], block[pair])
        probing.advance_block(trie, block, words[start : start + BLOCK], log10s[start:])
