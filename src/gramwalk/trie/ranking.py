"""What can follow a state: every word's probability, or only the best words."""

from collections.abc import Callable

import numpy as np

from gramwalk.arrays import Array, frozen
from gramwalk.jit import inlined, kernel
from gramwalk.text.vocabulary import BOS
from gramwalk.trie import probing
from gramwalk.trie.beams import advance_beam
from gramwalk.trie.layout import NO_SLOT, Trie, backoff_at, children, find_child, level_of, log10_at, word_at
from gramwalk.trie.states import depth_of, empty_state

MANY = 20  # a beam's cost for one word, in that of filling in all words


def next_log10s(state: Array, trie: Trie) -> Array:
    """float64[words]: each word's log10 after the state, and -inf for `<s>`."""
    log10s = np.full(trie.slots[0], -np.inf)
    if trie.is_hashed:
        probing.score_all_after(trie, state, state.copy(), log10s)
    else:
        _fill_log10s(trie, state, log10s)
    log10s[BOS] = -np.inf
    return log10s


def temper(log10s: Array, temperature: float) -> Array:
    """Probabilities in proportion to p^(1/T). At 0, the first of the best words has it all."""
    if temperature == 0:
        return np.where(np.arange(len(log10s)) == log10s.argmax(), 1.0, 0.0)
    with np.errstate(all="ignore"):  # very low temperatures overflow to the right result, a weight of 0
        weights: Array = np.exp((log10s - log10s.max()) * np.log(10) / temperature)
    return weights / float(weights.sum())


def rank_unigrams(trie: Trie) -> Array:
    """The ids of all words that can be predicted, best first."""
    ranking = np.argsort(-next_log10s(empty_state(trie), trie), kind="stable")
    return frozen(ranking[ranking != BOS])


def best_words(state: Array, trie: Trie, ranking: Callable[[], Array], count: int) -> tuple[Array, Array]:
    """The ids and log10s of the `count` likeliest words after the state: best first, ties in id order."""
    count = min(count, trie.slots[0] - 1)
    if trie.is_hashed:  # a context's children cannot be listed, so every word is scored
        return best_among(np.delete(np.arange(trie.slots[0]), BOS), state, trie, count)
    words, log10s = np.empty(count, np.int64), np.empty(count)
    _select_best(trie, state, ranking(), words, log10s)
    return words, log10s


def best_among(words: Array, state: Array, trie: Trie, count: int) -> tuple[Array, Array]:
    """The same, of some ascending ids."""
    if MANY * len(words) > trie.slots[0]:
        log10s = next_log10s(state, trie)[words]
    else:
        log10s = advance_beam(trie, np.tile(state, (len(words), 1)), words.astype(np.uint32))
    best = np.arange(len(words))
    if len(words) > count:
        best = np.flatnonzero(~(log10s < np.partition(log10s, -count)[-count]))
    best = best[np.argsort(-log10s[best], kind="stable")[:count]]
    return words[best], log10s[best]


@kernel
def _fill_log10s(trie: Trie, state: Array, log10s: Array) -> None:
    depth = depth_of(state)
    for order in range(depth + 1):  # longer contexts overwrite shorter ones
        paid = 0.0
        for longer in range(depth, order, -1):
            paid += backoff_at(level_of(trie, longer), state[longer])
        above = level_of(trie, order + 1)
        first, size = children(level_of(trie, order), state[order], above)
        for slot in range(first, first + size):
            if word_at(above, slot) < above.words:
                log10s[word_at(above, slot)] = paid + log10_at(above, slot)


@inlined
def _is_better(log10: float, word: int, other_log10: float, other_word: int) -> bool:
    return log10 > other_log10 or (log10 == other_log10 and word < other_word)


@inlined
def _replace_worst(words: Array, log10s: Array, size: int, word: int, log10: float) -> None:
    """Put a word in place of the root of a heap of `size` words that has its worst at the root."""
    parent, child = 0, 1
    while child < size:
        if child + 1 < size and _is_better(log10s[child], words[child], log10s[child + 1], words[child + 1]):
            child += 1
        if _is_better(log10s[child], words[child], log10, word):
            break
        words[parent], log10s[parent] = words[child], log10s[child]
        parent, child = child, 2 * child + 1
    words[parent], log10s[parent] = word, log10


@kernel
def _select_best(trie: Trie, state: Array, ranking: Array, words: Array, log10s: Array) -> None:
    for index in range(len(words)):
        words[index], log10s[index] = ranking[-1], -np.inf
    depth, paid = depth_of(state), 0.0
    for order in range(depth, -1, -1):
        level, above = level_of(trie, order), level_of(trie, order + 1)
        first, size = children(level, state[order], above) if order else (0, len(ranking))
        for index in range(size):
            slot = first + index if order else ranking[index]
            log10 = paid + log10_at(above, slot)
            word = word_at(above, slot)
            if (log10 >= log10s[0]) & (word < level.words) and _is_better(log10, word, log10s[0], words[0]):
                # A word that a longer context lists was offered there.
                if order == depth or find_child(above, state[order + 1], level_of(trie, order + 2), word) == NO_SLOT:
                    _replace_worst(words, log10s, len(words), word, log10)
            elif order == 0:  # the unigrams come best first
                break
        paid += backoff_at(level, state[order])

    for size in range(len(words) - 1, 0, -1):  # heap sort
        word, log10 = words[size], log10s[size]
        words[size], log10s[size] = words[0], log10s[0]
        _replace_worst(words, log10s, size, word, log10)
