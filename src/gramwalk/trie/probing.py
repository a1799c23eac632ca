"""Scoring from KenLM's probing tables, in place.

They travel as a `Trie` whose `is_hashed` is true. Each order above 1 is a linear-probing table, keyed by a hash of the
n-gram's ids from the last word backwards. An entry is that key, the log10 and, below the top, the back-off.

Element n of a state is the nth last word's id << 32 | the bits of the back-off of the last n words.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array, frozen
from gramwalk.jit import as_float, as_int, inlined, kernel
from gramwalk.jit.intrinsics import load_eight, prefetch, stack_array
from gramwalk.trie.layout import NO_SLOT, ORDER, ORIGIN, ROW_SIZE, ROWS, SLOTS, WIDTH, Trie
from gramwalk.trie.window import WINDOW, is_context, is_predicted, word_of

KEY_CELLS = 2
SIGN = 0x80000000  # on a log10, it says that no longer n-gram ends with this one
NO_EXTENSION = SIGN  # the back-off -0, which says that no longer n-gram starts with this one


def hashed_trie(cells: Array, tables: Sequence[tuple[int, int, int]], file_ids: Array) -> Trie:
    """`tables` has each order's first cell, entries and cells an entry. `file_ids` has KenLM's id for each of ours."""
    head = [len(tables), 0, True, False, *(value for table in [(0, 0, 0), *tables] for value in (*table, 0))]
    return Trie(frozen(cells), frozen(np.concatenate([np.array(head, np.int64), file_ids])))


class _Table(NamedTuple):
    origin: int
    size: int
    width: int


@inlined
def _table(trie: Trie, order: int) -> _Table:
    row = ROWS + ROW_SIZE * order
    return _Table(trie.directory[row + ORIGIN], trie.directory[row + SLOTS], trie.directory[row + WIDTH])


@inlined
def _file_id(trie: Trie, word: int) -> int:
    return as_int(trie.directory[ROWS + ROW_SIZE * (trie.directory[ORDER] + 1) + word])


@inlined
def _unigram(trie: Trie, file_id: int) -> int:
    """The cell of the word's log10. Its back-off is in the next, as for longer n-grams."""
    return _table(trie, 1).origin + file_id * _table(trie, 1).width


@inlined
def _float(bits: int) -> float:
    return as_float(np.uint32(bits).view(np.float32))


@inlined
def backoff_in(context: int) -> float:
    """Of an element of a state."""
    return _float(context)


@inlined
def _longer_key(key: np.uint64, file_id: int) -> np.uint64:
    return key * np.uint64(8978948897894561157) ^ np.uint64(1 + file_id) * np.uint64(17894857484156487943)


@inlined
def _home(table: _Table, key: np.uint64) -> int:
    return as_int(key % np.uint64(table.size))


@inlined
def _prefetch_bucket(trie: Trie, table: _Table, bucket: int) -> None:
    prefetch(trie.cells, table.origin + bucket * table.width)
    prefetch(trie.cells, table.origin + (bucket + 2) * table.width)


@inlined
def _find(trie: Trie, table: _Table, key: np.uint64, bucket: int) -> int:
    """The cell of an n-gram's log10, or NO_SLOT."""
    for _ in range(table.size):
        there = load_eight(trie.cells, table.origin + bucket * table.width)
        if there == key:
            return table.origin + bucket * table.width + KEY_CELLS
        if there == 0:
            break
        bucket = bucket + 1 if bucket + 1 < table.size else 0
    return NO_SLOT


@kernel
def score_after(trie: Trie, state: Array, word: int, after: Array) -> tuple[float, int]:
    """A word's log10 and the order that matched. The next state goes to `after`, which may be `state` itself."""
    top, file_id = trie.directory[ORDER], _file_id(trie, word)
    cell, key, newest = _unigram(trie, file_id), np.uint64(file_id), file_id
    log10, matched, kept, order = 0.0, 0, 0, 1
    while True:  # `cell` is that of the n-gram of this order, and `newest` is its first word
        context = state[order]
        if cell != NO_SLOT:
            log10, matched = _float(trie.cells[cell] | SIGN), order
            if order < top:
                after[order] = newest << 32 | trie.cells[cell + 1]
                kept = kept if trie.cells[cell + 1] == NO_EXTENSION else order
        if context == NO_SLOT:
            break
        log10 += backoff_in(context)
        order, newest = order + 1, context >> 32
        if cell == NO_SLOT or trie.cells[cell] & SIGN:
            cell = NO_SLOT
        else:
            key = _longer_key(key, newest)
            cell = _find(trie, _table(trie, order), key, _home(_table(trie, order), key))
    for order in range(kept + 1, top + 1):
        after[order] = NO_SLOT
    return log10, matched


@inlined
def prefetch_after(trie: Trie, state: Array, word: int) -> None:
    """Fetch what `score_after` may read."""
    key, order = np.uint64(_file_id(trie, word)), 1
    prefetch(trie.cells, _unigram(trie, as_int(key)))
    while state[order] != NO_SLOT:
        key, table = _longer_key(key, state[order] >> 32), _table(trie, order + 1)
        _prefetch_bucket(trie, table, _home(table, key))
        order += 1


@kernel
def score_all_after(trie: Trie, state: Array, scratch_state: Array, log10s: Array) -> None:
    for word in range(len(log10s)):
        prefetch_after(trie, state, min(word + 16, len(log10s) - 1))
        log10s[word], _ = score_after(trie, state, word, scratch_state)


@kernel
def score_window(ids: Array, trie: Trie, log10s: Array, matched: Array) -> None:
    """Write the log10 of each predicted token of fewer than WINDOW ids, and the order that matched."""
    # By position: the token, and the key and cell of the n-gram of the current order that ends there, if any.
    file_ids, keys = stack_array(WINDOW, np.int64), stack_array(WINDOW, np.uint64)
    cells, homes = stack_array(WINDOW, np.int64), stack_array(WINDOW, np.int64)
    found, searching = stack_array(WINDOW, np.uint32), stack_array(WINDOW, np.uint32)
    count = 0
    for position in range(len(ids)):
        token = as_int(ids[position])
        keys[position] = file_ids[position] = _file_id(trie, word_of(token, _table(trie, 1).size))
        cells[position] = _unigram(trie, file_ids[position])
        log10s[position], matched[position] = _float(trie.cells[cells[position]] | SIGN), 1
        found[np.uint64(count)] = position
        count += is_context(token)

    for order in range(1, trie.directory[ORDER]):
        table, pending = _table(trie, order + 1), 0
        for index in range(count):
            position = as_int(found[index]) + 1
            backoff = trie.cells[cells[position - 1] + 1]
            log10s[position] += _float(backoff)
            if index + 1 < count:
                keys[position] = _longer_key(keys[position], file_ids[position - order])
                homes[position] = _home(table, keys[position])
                searching[np.uint64(pending)] = position
                has_suffix = (found[index + 1] == position) & (trie.cells[cells[position]] < SIGN)
                pending += has_suffix & (backoff != NO_EXTENSION) & is_predicted(as_int(ids[position]))
        for index in range(pending):
            _prefetch_bucket(trie, table, homes[searching[index]])
        count = 0
        for index in range(pending):
            position = as_int(searching[index])
            cell = _find(trie, table, keys[position], homes[position])
            if cell != NO_SLOT:
                cells[position], log10s[position], found[count] = cell, _float(trie.cells[cell] | SIGN), position
                matched[position], count = order + 1, count + 1


@inlined
def advance_block(trie: Trie, states: Array, words: Array, log10s: Array) -> None:
    """`score_after` for fewer than WINDOW pairs, order by order, so that only what is needed gets fetched."""
    top, count = trie.directory[ORDER], len(words)
    # By pair: the key, cell and first word of the longest n-gram so far, and its order.
    keys, cells = stack_array(WINDOW, np.uint64), stack_array(WINDOW, np.int64)
    oldest, matched = stack_array(WINDOW, np.int64), stack_array(WINDOW, np.int64)
    searching = stack_array(WINDOW, np.uint32)
    for place in range(count):
        keys[place] = oldest[place] = _file_id(trie, as_int(words[place]))
        cells[place], searching[place] = _unigram(trie, oldest[place]), place
        prefetch(trie.cells, cells[place])

    for order in range(1, top + 1):
        table, pending = _table(trie, min(order + 1, top)), 0
        for index in range(count):
            pair = searching[index]
            cell, context = cells[pair], states[pair, order]
            log10s[pair] = _float(trie.cells[cell] | SIGN) + backoff_in(context * (context != NO_SLOT))
            matched[pair] = order
            if order < top:
                states[pair, order], oldest[pair] = oldest[pair] << 32 | trie.cells[cell + 1], context >> 32
                keys[pair], searching[np.uint64(pending)] = _longer_key(keys[pair], oldest[pair]), pair
                pending += (context != NO_SLOT) & (trie.cells[cell] < SIGN)
        for index in range(pending):
            cells[searching[index]] = _home(table, keys[searching[index]])
            _prefetch_bucket(trie, table, cells[searching[index]])
        count = 0
        for index in range(pending):
            pair = searching[index]
            cells[pair], searching[np.uint64(count)] = _find(trie, table, keys[pair], cells[pair]), pair
            count += cells[pair] != NO_SLOT

    for place in range(len(words)):
        state, is_kept = states[place], False
        for order in range(1, top):
            log10s[place] += backoff_in(state[order] * ((order > matched[place]) & (state[order] != NO_SLOT)))
        for order in range(top - 1, 0, -1):
            is_kept |= (order <= matched[place]) & (np.uint32(state[order]) != NO_EXTENSION)
            state[order] = state[order] if is_kept else NO_SLOT
