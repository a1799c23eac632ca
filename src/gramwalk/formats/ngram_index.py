"""Finding an n-gram's row from a 64-bit hash of its ids.

Two n-grams with one hash are reported as a duplicate, so none is ever taken for another that is listed.
"""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.jit.intrinsics import load_eight, prefetch, store_eight
from gramwalk.text.vocabulary import HALF, MIXER
from gramwalk.threads import even_bounds, over_spans
from gramwalk.trie.building import NO_ROW, DuplicateError

# The index is uint32[buckets * BUCKET]. A bucket is a hash in two cells, and then its row + 1, or 0 if it is empty.
ROW_AFTER, BUCKET = 2, 3
AHEAD = 32


def hashes_of(ids: Array) -> Array:
    """uint64[n-grams], for uint32[n-grams, order]."""
    hashes = np.empty(len(ids), np.uint64)
    _hash_rows(np.ascontiguousarray(ids), 0, ids.shape[1], hashes)
    return hashes


def build_index(hashes: Array, order: int) -> Array:
    index = np.zeros((len(hashes) * 3 // 2 + 1) * BUCKET, np.uint32)
    for row in over_spans(_insert, even_bounds(len(hashes), 1 << 22), hashes, index, threads=1):
        if row != NO_ROW:
            raise DuplicateError(order)
    return index


def find_rows(index: Array, ids: Array, first: int, stop: int) -> Array:
    """The row (uint32) of each n-gram `ids[:, first:stop]`, or NO_ROW."""
    hashes, rows = np.empty(len(ids), np.uint64), np.empty(len(ids), np.uint32)
    _hash_rows(ids, first, stop, hashes)
    _find(hashes, index, rows)
    return rows


@kernel
def _hash_rows(ids: Array, first: int, stop: int, hashes: Array) -> None:
    for row in range(len(ids)):
        mixed = MIXER
        for column in range(first, stop):
            mixed = (mixed ^ np.uint64(ids[row, np.uint64(column)])) * MIXER
            mixed = (mixed ^ mixed >> HALF) * MIXER
        hashes[row] = mixed ^ mixed >> HALF


@inlined
def _home(index: Array, hashed: np.uint64) -> int:
    return as_int((hashed >> HALF) * np.uint64(len(index) // BUCKET) >> HALF) * BUCKET


@inlined
def _bucket(index: Array, hashes: Array, at: int) -> int:
    """The first cell of the bucket that has this hash, or of the empty one where it would go."""
    prefetch(index, _home(index, hashes[min(at + AHEAD, len(hashes) - 1)]))
    prefetch(index, _home(index, hashes[min(at + AHEAD, len(hashes) - 1)]) + 3 * BUCKET)
    cell = _home(index, hashes[at])
    while (index[np.uint64(cell + ROW_AFTER)] != 0) & (load_eight(index, cell) != hashes[at]):
        cell = cell + BUCKET if cell + BUCKET < len(index) else 0
    return cell


@kernel
def _insert(start: int, stop: int, hashes: Array, index: Array) -> int:
    """Gives the first row whose hash was there already, or NO_ROW."""
    for row in range(start, stop):
        cell = _bucket(index, hashes, row)
        if index[cell + ROW_AFTER]:
            return row
        store_eight(index, cell, hashes[row])
        index[cell + ROW_AFTER] = row + 1
    return NO_ROW


@kernel
def _find(hashes: Array, index: Array, rows: Array) -> None:
    for at in range(len(hashes)):
        rows[at] = index[np.uint64(_bucket(index, hashes, at) + ROW_AFTER)] - 1  # 0 wraps round to NO_ROW
