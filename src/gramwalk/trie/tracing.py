"""How each token of a stream of ids came by its score."""

from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, kernel
from gramwalk.text.vocabulary import BOS
from gramwalk.trie.layout import IS_HASHED, NO_SLOT, Trie, backoff_at, level_of
from gramwalk.trie.probing import backoff_in
from gramwalk.trie.states import advance, depth_of, empty_state
from gramwalk.trie.window import is_context, word_of


class Trace(NamedTuple):
    """By position. Only those of predicted tokens mean anything."""

    log10s: Array  # float64
    orders: Array  # uint8: the n-gram that matched
    depths: Array  # uint8: the longest context before it
    backoffs: Array  # float32[positions, order or 0]: those of the contexts before it, from the empty one up


def trace(ids: Array, trie: Trie, with_backoffs: bool = False) -> tuple[Trace, Array]:
    """Also gives the state at the end."""
    size, state = len(ids), empty_state(trie)
    backoffs = np.empty((size, trie.order * with_backoffs), np.float32)
    traced = Trace(np.empty(size), np.empty(size, np.uint8), np.empty(size, np.uint8), backoffs)
    _follow(ids, *trie, state, *traced)
    return traced, state


def state_after(ids: Array, trie: Trie) -> Array:
    return trace(ids[-trie.order :], trie)[1]


@kernel
def _follow(
    ids: Array,
    cells: Array,
    directory: Array,
    state: Array,
    log10s: Array,
    orders: Array,
    depths: Array,
    backoffs: Array,
) -> None:
    trie = Trie(cells, directory)
    for index in range(len(ids)):
        token = as_int(ids[index])
        if token == BOS or not is_context(token):
            for order in range(1, len(state)):
                state[order] = NO_SLOT
        depths[index] = depth_of(state)
        for order in range(min(depth_of(state) + 1, backoffs.shape[1])):
            backoffs[index, order] = (
                backoff_in(state[order]) if directory[IS_HASHED] else backoff_at(level_of(trie, order), state[order])
            )
        if is_context(token):
            log10s[index], orders[index] = advance(cells, directory, state, word_of(token, level_of(trie, 1).words))
