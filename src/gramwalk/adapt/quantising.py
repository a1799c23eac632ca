"""Halving a trie: each log10 and back-off becomes one of 256 values of its order."""

from functools import partial

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError
from gramwalk.formats.contents import Contents
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.threads import even_bounds, map_in_order, over_spans
from gramwalk.trie.layout import (
    BACKOFF,
    CODE_SHIFT,
    CODES,
    LOG10,
    Trie,
    assemble,
    backoff_at,
    extents_of,
    first_child,
    level_of,
    log10_at,
    value_at,
    word_at,
)

BIN_SHIFT = 12  # values fall in one bin if they agree in all but this many of their bits
BINS = 1 << (32 - BIN_SHIFT)
LOWEST = -100.0  # no model tells lower log10s apart
ROUNDS = 30
OFFSETS = 1 << CODE_SHIFT


def quantised(contents: Contents, threads: int) -> Contents:
    trie, slots = contents.trie, contents.trie.slots
    if slots[0] >= 1 << CODE_SHIFT:
        raise GramwalkError(f"A quantised model has fewer than {1 << CODE_SHIFT:,} words: train with --max-words.")
    bases, block_bits = _blocks(trie)
    extents, size = extents_of(slots, is_quantised=True)
    cells = np.zeros(size, np.uint32)
    for order, (origin, width) in enumerate(extents):
        progress.report("Quantising", order, len(extents))
        is_top = order == trie.order
        records = cells[origin:][: ([1, *slots][order] + (not is_top)) * width].reshape(-1, width)
        books, codes = cells[origin - 2 * CODES : origin].view(np.float32).reshape(2, -1), np.zeros((2, BINS), np.uint8)
        for row, book in enumerate(map_in_order(partial(_codebook, trie, order), [LOG10, BACKOFF][:width], threads)):
            books[row], codes[row] = book
        arguments = trie, order, np.empty(0, np.int64) if is_top else bases[order], block_bits, codes, records
        over_spans(_rewrite, even_bounds(len(records)), *arguments, threads=threads)
    return contents._replace(trie=assemble(cells, np.concatenate(bases), slots, block_bits, is_quantised=True))


def _blocks(trie: Trie) -> tuple[list[Array], int]:
    """The largest blocks within which an offset leaves room for a code: each level's bases, and their bits."""
    for bits in range(trie.block_bits, -1, -1):
        bases = [np.empty((size >> bits) + 1, np.int64) for size in (1, *trie.slots[:-1])]
        for order, level in enumerate(bases):
            _first_children(trie, order, bits, level)
        ends = zip(bases, trie.slots, strict=True)
        if all(np.diff(level, append=end).max() < OFFSETS for level, end in ends):
            break
    return bases, bits


def _codebook(trie: Trie, order: int, field: int) -> tuple[Array, Array]:
    """A field's values by code, and each bin's code. Code 0 is exactly 0; the others come from Lloyd's algorithm."""
    tallies = np.zeros((BINS, 2))
    over_spans(_tally, even_bounds([1, *trie.slots][order]), trie, order, field, tallies, threads=1)
    bins = np.flatnonzero(tallies[:, 1])
    bins = bins[np.argsort(tallies[bins, 1] / tallies[bins, 0])]
    counts, sums = tallies[bins].T
    values, groups = sums / counts, np.arange(len(bins))
    if len(bins) >= CODES:
        # The best spacing for small steps goes by the cube root of the density.
        shares = np.cbrt(counts * np.gradient(values).clip(max=1) ** 2).cumsum()
        groups = (shares * ((CODES - 2) / shares[-1])).astype(int)
    for _ in range(ROUNDS):
        _, groups = np.unique(groups, return_inverse=True)
        centres = np.bincount(groups, sums) / np.bincount(groups, counts)
        groups = ((centres[1:] + centres[:-1]) / 2).searchsorted(values)
    book, codes = np.zeros(CODES, np.float32), np.zeros(BINS, np.uint8)
    book[1 : 1 + len(centres)], codes[bins] = centres, 1 + groups
    return book, codes


@inlined
def _bounded(value: float) -> float:
    return min(value, -LOWEST) if value > LOWEST else LOWEST


@inlined
def _bin(value: float) -> int:
    return as_int(np.float32(_bounded(value)).view(np.uint32) >> BIN_SHIFT)


@kernel
def _first_children(trie: Trie, order: int, bits: int, bases: Array) -> None:
    for block in range(len(bases)):
        bases[block] = min(first_child(level_of(trie, order), block << bits), level_of(trie, order + 1).slots)


@kernel
def _tally(start: int, stop: int, trie: Trie, order: int, field: int, tallies: Array) -> None:
    """Add to each bin's count and sum."""
    level = level_of(trie, order)
    for slot in range(start, stop):
        value = value_at(level, slot, field)
        tallies[_bin(value), 0] += 1
        tallies[_bin(value), 1] += _bounded(value)


@kernel
def _rewrite(
    start: int, stop: int, trie: Trie, order: int, bases: Array, bits: int, codes: Array, records: Array
) -> None:
    """The top level has no `bases`."""
    level = level_of(trie, order)
    for slot in range(start, stop):
        code = as_int(codes[0, _bin(log10_at(level, slot))])
        records[slot, 0] = code << CODE_SHIFT | word_at(level, slot) & ((1 << CODE_SHIFT) - 1)
        if len(bases):
            code = as_int(codes[1, _bin(backoff_at(level, slot))])
            records[slot, 1] = code << CODE_SHIFT | first_child(level, slot) - bases[slot >> bits]
