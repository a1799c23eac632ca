"""Scoring a word at a time.

A state is int64[order + 1]. Element n is the slot of the last n words in level n, or NO_SLOT once that context is too
long to matter.
"""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.text.scanning import NO_CONTEXT
from gramwalk.text.vocabulary import BOS, UNK
from gramwalk.trie.layout import (
    BACKOFF,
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


def state_after(ids: Array, trie: Trie) -> Array:
    """The state at the end of a stream of ids."""
    state = np.full(trie.order + 1, NO_SLOT, np.int64)
    state[0] = 0
    _follow(ids[-trie.order :], trie, state)
    return state


def backoffs_of(state: Array, trie: Trie) -> list[float]:
    """The log10 back-off weight of each of the state's contexts, from the empty one up."""
    slots = state[state != NO_SLOT]
    return [float(trie.records(order)[slot, BACKOFF].view(np.float32)) for order, slot in enumerate(slots)]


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
    for order in range(1, depth_of(state) + 1):
        level, above = level_of(trie, order), level_of(trie, order + 1)
        first, size = children(level, state[order], above)
        prefetch_slot(above, first + home_slot(word, size, level.words))


@kernel
def advance(cells: Array, directory: Array, state: Array, word: int) -> tuple[float, int]:
    """Move the state past `word`. Gives its log10 and the order of the n-gram that matched."""
    trie = Trie(cells, directory)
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

    # Drop the oldest word while the context has no children and costs nothing to leave.
    for order in range(min(matched, directory[ORDER] - 1), 0, -1):
        level = level_of(trie, order)
        if backoff_at(level, state[order]) != 0 or children(level, state[order], level_of(trie, order + 1))[1] > 0:
            break
        state[order] = NO_SLOT
    return log10, matched


@kernel
def _follow(ids: Array, trie: Trie, state: Array) -> None:
    words = level_of(trie, 1).words
    for index in range(len(ids)):
        token = as_int(ids[index])
        if token == BOS or token == NO_CONTEXT:  # noqa: SIM109 (a tuple is slower to compile)
            for order in range(1, len(state)):
                state[order] = NO_SLOT
        if token != NO_CONTEXT:
            advance(trie.cells, trie.directory, state, token if token < words else UNK)
