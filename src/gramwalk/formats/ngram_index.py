"""Finding an n-gram's row from a 64-bit hash of its ids.

Two n-grams with one hash are reported as a duplicate, so none is ever taken for another that is listed.
"""

import hashlib

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.jit.intrinsics import load_eight, prefetch, stack_array, store_eight
from gramwalk.text.vocabulary import HALF, MIXER
from gramwalk.threads import over_spans
from gramwalk.trie.building import DuplicateError
from gramwalk.trie.layout import MAX_ORDER

# The index is uint32[buckets * BUCKET]. A bucket is a hash in two cells, and then its row + 1, or 0 if it is empty.
ROW_AFTER, BUCKET = 2, 3
AHEAD = 32
BATCH = 128
# One arbitrary odd number for each position in an n-gram.
MULTIPLIERS = np.frombuffer(hashlib.shake_128(b"gramwalk").digest(8 * MAX_ORDER), np.uint64) | np.uint64(1)


def hashes_of(ids: Array) -> Array:
    """uint64[n-grams], for uint32[n-grams, order]."""
    hashes = np.empty(len(ids), np.uint64)
    _hash_rows(np.ascontiguousarray(ids), 0, ids.shape[1], hashes)
    return hashes


def empty_index(room: int) -> Array:
    return np.zeros((room * 3 // 2 + 1) * BUCKET, np.uint32)


def add_to_index(index: Array, hashes: Array, start: int, order: int) -> None:
    """Add the rows from `start` on."""
    if not all(over_spans(_insert, [*range(start, len(hashes), 1 << 22), len(hashes)], hashes, index, threads=1)):
        raise DuplicateError(order)


def find_rows(index: Array, ids: Array, first: int, stop: int) -> Array:
    """The row (uint32) of each n-gram `ids[:, first:stop]`, or NO_ROW."""
    hashes, rows = np.empty(len(ids), np.uint64), np.empty(len(ids), np.uint32)
    _hash_rows(ids, first, stop, hashes)
    _find(hashes, index, rows)
    return rows


@kernel
def _hash_rows(ids: Array, first: int, stop: int, hashes: Array) -> None:
    for row in range(len(ids)):
        total = np.uint64(0)
        for column in range(stop - first):
            total += MULTIPLIERS[column] * ids[row, np.uint64(first + column)]
        hashes[row] = (total ^ total >> HALF) * MIXER


@inlined
def _home(index: Array, hashed: np.uint64) -> int:
    return as_int((hashed >> HALF) * np.uint64(len(index) // BUCKET) >> HALF) * BUCKET


@inlined
def _next(index: Array, cell: int) -> int:
    return cell + BUCKET if cell + BUCKET < len(index) else 0


@kernel
def _insert(start: int, stop: int, hashes: Array, index: Array) -> bool:
    """False if a hash was there already."""
    for row in range(start, stop):
        soon = _home(index, hashes[min(row + AHEAD, stop - 1)])
        prefetch(index, soon)
        prefetch(index, soon + 3 * BUCKET)
        cell = _home(index, hashes[row])
        while index[np.uint64(cell + ROW_AFTER)]:
            if load_eight(index, cell) == hashes[row]:
                return False
            cell = _next(index, cell)
        store_eight(index, cell, hashes[row])
        index[np.uint64(cell + ROW_AFTER)] = row + 1
    return True


@kernel
def _find(hashes: Array, index: Array, rows: Array) -> None:
    """The searches of a batch each take one step a round, which needs no branch."""
    cells, searching = stack_array(BATCH, np.int64), stack_array(BATCH, np.uint32)
    for start in range(0, len(hashes), BATCH):
        wanted, found = hashes[start : start + BATCH], rows[start : start + BATCH]
        pending = len(wanted)
        for at in range(pending):
            cells[at], searching[at] = _home(index, wanted[at]), at
            prefetch(index, cells[at])
            prefetch(index, cells[at] + ROW_AFTER)
        while pending:
            unfinished, pending = pending, 0
            for place in range(unfinished):
                at = searching[place]
                cell, cells[at] = cells[at], _next(index, cells[at])
                prefetch(index, cell + BUCKET + ROW_AFTER)
                row_after = index[np.uint64(cell + ROW_AFTER)]
                found[at], searching[np.uint64(pending)] = row_after - 1, at  # 0 wraps round to NO_ROW
                pending += (row_after != 0) & (load_eight(index, cell) != wanted[at])
