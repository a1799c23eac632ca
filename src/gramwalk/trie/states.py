"""Scoring a word at a time.

A state is int64[order + 1]. Element n is the slot of the last n words in level n, or NO_SLOT once that context is too
long to matter.
"""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import brief_kernel, inlined, kernel
from gramwalk.trie import probing
from gramwalk.trie.layout import (
    IS_HASHED,
    NO_SLOT,
    ORDER,
    Trie,
    backoff_at,
    children,
    find_child,
    home_slot,
    level_of,
    log10_at,
    prefetch_slot,
)


def empty_state(trie: Trie) -> Array:
    state = np.full(trie.order + 1, NO_SLOT, np.int64)
    state[0] = 0
    return state


@inlined
def depth_of(state: Array) -> int:
    """The length of the state's longest context."""
    depth = 0
    while state[depth + 1] != NO_SLOT:
        depth += 1
    return depth


@inlined
def prefetch_advance(trie: Trie, state: Array, word: int) -> None:
    """Fetch what `advance` will read."""
    if trie.directory[IS_HASHED]:
        probing.prefetch_after(trie, state, word)
        return
    prefetch_slot(level_of(trie, 1), word)
    for order in range(1, depth_of(state) + 1):
        level, above = level_of(trie, order), level_of(trie, order + 1)
        first, size = children(level, state[order], above)
        prefetch_slot(above, first + home_slot(word, size, level.words))
        prefetch_slot(above, first + home_slot(word, size, level.words) + 3)


@kernel
def advance(cells: Array, directory: Array, state: Array, word: int) -> tuple[float, int]:
    """Move the state past `word`. Gives its log10 and the order of the n-gram that matched."""
    trie = Trie(cells, directory)
    if directory[IS_HASHED]:
        return probing.score_after(trie, state, word, state)
    log10, matched, order, context = 0.0, 0, 0, state[0]
    while context != NO_SLOT:
        level, above = level_of(trie, order), level_of(trie, order + 1)
        slot = find_child(level, context, above, word) if matched == order else NO_SLOT
        if slot == NO_SLOT:
            log10 += backoff_at(level, context)
        else:
            log10, matched = log10_at(above, slot), order + 1
        order += 1
        context = state[order]
        state[order] = slot if order < directory[ORDER] else NO_SLOT

    shorten(trie, state, matched)
    return log10, matched


@inlined
def shorten(trie: Trie, state: Array, matched: int) -> None:
    """Drop the oldest word while the context has no children and costs nothing to leave."""
    for order in range(min(matched, trie.directory[ORDER] - 1), 0, -1):
        level = level_of(trie, order)
        if backoff_at(level, state[order]) != 0 or children(level, state[order], level_of(trie, order + 1))[1] > 0:
            break
        state[order] = NO_SLOT


@inlined
def copy_safely(trie: Trie, state: Array, copy: Array) -> None:
    """Copy a caller's state, cutting it where it does not fit this model."""
    order, is_whole = trie.directory[ORDER], True
    copy[0], copy[order] = 0, NO_SLOT
    for length in range(1, order):
        is_whole &= (state[length] >= 0) & (
            (state[length] < level_of(trie, length).slots) | (trie.directory[IS_HASHED] > 0)
        )
        copy[length] = state[length] if is_whole else NO_SLOT


@brief_kernel
def step(cells: Array, directory: Array, state: Array, word: int, after: Array) -> tuple[float, int]:
    """`advance` a caller's state into `after`, which may be the same array."""
    copy_safely(Trie(cells, directory), state, after)
    prefetch_advance(Trie(cells, directory), after, word)  # so that the orders' cache misses overlap
    return advance(cells, directory, after, word)
