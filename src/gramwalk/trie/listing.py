"""Reading a level's n-grams back out."""

from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import inlined, kernel
from gramwalk.trie.layout import ORDER, Level, Trie, backoff_at, first_child, level_of, log10_at, word_at


class Listing(NamedTuple):
    words: Array  # uint32[n-grams, order]
    log10s: Array  # float32[n-grams]
    backoffs: Array  # float32[n-grams]; 0 at the top order


def list_ngrams(start: int, stop: int, trie: Trie, order: int) -> Listing:
    """The n-grams in slots `start:stop` of a level."""
    size = stop - start
    listing = Listing(np.empty((size, order), np.uint32), np.empty(size, np.float32), np.zeros(size, np.float32))
    count = _list_into(start, stop, trie, np.empty(order + 1, np.int64), listing)
    return Listing(*(column[:count] for column in listing))


@inlined
def _parent(level: Level, child: int) -> int:
    low, high = 0, level.slots - 1
    while low < high:
        middle = (low + high + 1) // 2
        if first_child(level, middle) <= child:
            low = middle
        else:
            high = middle - 1
    return low


@kernel
def _list_into(start: int, stop: int, trie: Trie, path: Array, listing: Listing) -> int:
    """`path` is room for the slots of an n-gram's prefixes, by order. They only ever move forward."""
    order = len(path) - 1
    top = level_of(trie, order)
    path[order] = start
    for prefix in range(order - 1, 0, -1):
        path[prefix] = _parent(level_of(trie, prefix), path[prefix + 1])
    count = 0
    for slot in range(start, stop):
        if word_at(top, slot) >= top.words:
            continue
        path[order] = slot
        listing.words[count, order - 1] = word_at(top, slot)
        for prefix in range(order - 1, 0, -1):
            level = level_of(trie, prefix)
            while path[prefix] + 1 < level.slots and first_child(level, path[prefix] + 1) <= path[prefix + 1]:
                path[prefix] += 1
            listing.words[count, prefix - 1] = min(word_at(level, path[prefix]), top.words - 1)
        listing.log10s[count] = log10_at(top, slot)
        if order < trie.directory[ORDER]:
            listing.backoffs[count] = backoff_at(top, slot)
        count += 1
    return count
