"""Laying out a trie.

In: a table an order, grouped by context. Out: levels with runs of siblings in their parents' order.
"""

from typing import NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.text.vocabulary import NO_WORD
from gramwalk.threads import even_bounds, over_spans
from gramwalk.trie.layout import (
    BACKOFF,
    FIRST_CHILD,
    FULL_WIDTH,
    LOG10,
    MAX_SCANNED,
    TOP_WIDTH,
    WORD,
    Trie,
    assemble,
    home_slot,
    next_slot,
)

BLOCK_BITS = 15
NO_ROW = 0xFFFFFFFF


class NgramTable(NamedTuple):
    """The n-grams of one order. Their contexts are the rows of the table before."""

    starts: Array  # uint32[contexts + 1]: each context's first row
    backoffs: Array  # float32[contexts], log10
    words: Array  # uint32[rows]: the last word
    log10s: Array  # float32[rows]

    def select(self, contexts: Array, rows: Array) -> "NgramTable":
        """Only the contexts and rows where these masks are true. A dropped context must keep no row."""
        kept_before = np.zeros(len(rows) + 1, np.uint32)
        np.cumsum(rows, dtype=np.uint32, out=kept_before[1:])
        starts = kept_before[self.starts[np.append(contexts, True)]]
        return NgramTable(starts, self.backoffs[contexts], self.words[rows], self.log10s[rows])


class DuplicateError(Exception):
    """An order lists an n-gram twice."""

    def __init__(self, order: int) -> None:
        self.order = order


class _Draft(NamedTuple):
    """A level being written."""

    records: Array  # uint32[slots, width]
    rows: Array  # uint32[slots]: each slot's row in its table, or NO_ROW


def build_trie(tables: list[NgramTable], threads: int, block_bits: int = BLOCK_BITS) -> Trie:
    """Empties `tables` as it goes, to free their memory."""
    order, words = len(tables), len(tables[0].words)
    # The most that the levels can take. Pages that are never written cost nothing.
    cells = np.empty(sum((len(table.words) * 3 // 2 + 2) * FULL_WIDTH for table in tables) + 2 * FULL_WIDTH, np.uint32)
    contexts, used = _draft(cells, 1, is_top=False)
    contexts.records[0, :BACKOFF] = contexts.rows[0] = 0
    slots, bases = [], []
    for n in range(1, order + 1):
        progress.report("Building the model", n - 1, order)
        table = tables.pop(0)
        blocks = even_bounds(len(contexts.rows), 1 << block_bits)
        block_starts = np.cumsum([0, *over_spans(_count_slots, blocks, contexts.rows, table, words, threads=threads)])
        slots.append(int(block_starts[-1]))
        bases.append(block_starts[:-1])
        level, size = _draft(cells[used:], slots[-1], is_top=n == order)
        layout = contexts, level, table, block_starts, block_bits, words
        if not all(over_spans(_place_children, blocks, *layout, threads=threads)):
            raise DuplicateError(n)
        contexts, used = level, used + size
    return assemble(cells[:used], np.concatenate(bases), slots, block_bits)


def _draft(cells: Array, slots: int, is_top: bool) -> tuple[_Draft, int]:
    """A level at the start of `cells`, and the cells that it takes."""
    count, width = (slots, TOP_WIDTH) if is_top else (slots + 1, FULL_WIDTH)
    draft = _Draft(cells[: count * width].reshape(count, width), np.empty(count, np.uint32))
    draft.records[slots:, WORD], draft.records[slots:, LOG10], draft.rows[slots:] = NO_WORD, 0, NO_ROW
    return draft, count * width


@inlined
def _capacity(siblings: int, words: int) -> int:
    """Slots for this many siblings: a hash table gets a quarter more, but never more than a slot for every word."""
    return min(siblings + (siblings + 3) // 4 * (siblings > MAX_SCANNED), words)


@kernel
def _count_slots(start: int, stop: int, rows: Array, table: NgramTable, words: int) -> int:
    """The slots that the children of these contexts take."""
    total = 0
    for slot in range(start, stop):
        row = rows[slot]
        if row != NO_ROW:
            total += _capacity(as_int(table.starts[row + 1] - table.starts[row]), words)
    return total


@kernel
def _place_children(
    start: int, stop: int, contexts: _Draft, level: _Draft, table: NgramTable, bases: Array, block_bits: int, words: int
) -> bool:
    """Complete one block of contexts, and write their children into `level`. False if two of them are the same."""
    base = first = bases[start >> block_bits]
    for context in range(start, stop):
        row = as_int(contexts.rows[context])
        contexts.records[context, FIRST_CHILD] = first - base
        if row == NO_ROW:
            contexts.records[context, BACKOFF] = 0
            continue
        contexts.records[context, BACKOFF] = np.float32(table.backoffs[row]).view(np.uint32)
        first_row, stop_row = as_int(table.starts[row]), as_int(table.starts[row + 1])
        size = _capacity(stop_row - first_row, words)
        for slot in range(first, first + size):
            level.rows[slot] = NO_ROW
            level.records[slot, WORD], level.records[slot, LOG10] = NO_WORD, 0
        for child in range(first_row, stop_row):
            word, row, log10 = as_int(table.words[child]), child, np.float32(table.log10s[child]).view(np.uint32)
            slot = first + home_slot(word, size, words)
            # A lower id displaces a higher one, so the result is that of inserting in id order.
            while level.records[slot, WORD] != NO_WORD:
                there = as_int(level.records[slot, WORD])
                if there == word:
                    return False
                if there > word:
                    level.records[slot, WORD], word = word, there
                    level.records[slot, LOG10], log10 = log10, level.records[slot, LOG10]
                    level.rows[slot], row = row, as_int(level.rows[slot])
                slot = next_slot(slot, first, first + size)
            level.records[slot, WORD], level.records[slot, LOG10], level.rows[slot] = word, log10, row
        first += size
    return True
