"""Laying out a trie, at once or in pieces that need no word with each other.

In: a table an order, grouped by context. Out: levels with runs of siblings in their parents' order.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.bulk import running_total
from gramwalk.errors import GramwalkError
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.storage import Column
from gramwalk.text.vocabulary import NO_WORD
from gramwalk.threads import map_in_order, over_spans
from gramwalk.trie.layout import (
    BACKOFF,
    FIRST_CHILD,
    LOG10,
    MAX_SCANNED,
    WORD,
    Trie,
    assemble,
    extents_of,
    home_slot,
    next_slot,
)

BLOCK_BITS = 15
OFFSET_BITS = 32  # of a record's first child, relative to its block's base
SPAN = 1 << 15  # contexts placed in one call
NO_ROW = 0xFFFFFFFF


class NgramTable(NamedTuple):
    """The n-grams of one order, grouped by context."""

    starts: Array  # uint32[contexts + 1]: each context's first row
    backoffs: Array  # float32[contexts], log10
    words: Array  # uint32[rows]: the last word
    log10s: Array  # float32[rows]

    def select(self, contexts: Array, rows: Array) -> "NgramTable":
        """Only the contexts and rows where these masks are true. A dropped context must keep no row."""
        starts = running_total(rows)[self.starts[np.append(contexts, True)]]
        return NgramTable(starts, self.backoffs[contexts], self.words[rows], self.log10s[rows])


class DuplicateError(GramwalkError):
    def __init__(self, order: int) -> None:
        super().__init__(f"The model is damaged, for it lists a {order}-gram twice: copy or make it again.")
        self.order = order


class Piece(NamedTuple):
    """Some consecutive contexts whose children are placed."""

    order: int  # of the contexts
    start: int
    stop: int
    first_child: int  # it stands in for the base of a block that began before `start`
    bases: Array  # int64: of the blocks that begin here


class Site(NamedTuple):
    """A trie under construction, in memory or in its file."""

    cells: Column
    slots: list[int]  # the size of each level, from level 1

    @property
    def block_bits(self) -> int:
        """Blocks are smaller where the children of one could be too many for an offset."""
        if max(self.slots) < 1 << OFFSET_BITS:
            return BLOCK_BITS
        return min(BLOCK_BITS, OFFSET_BITS - self.slots[0].bit_length())

    @property
    def blocks(self) -> list[int]:
        """How many each level below the top has, from level 0."""
        return [(size >> self.block_bits) + 1 for size in (1, *self.slots[:-1])]

    def records(self, order: int, start: int, stop: int) -> tuple[Column, int]:
        """The cells of some slots of a level, and how many make a record."""
        origin, width = extents_of(self.slots)[0][order]
        return self.cells[origin + start * width : origin + stop * width], width


def cells_for(slots: list[int]) -> int:
    return extents_of(slots)[1]


def slots_for(starts: Array, words: int) -> int:
    """The slots that consecutive contexts' children take, given where each context's rows start."""
    return _count_slots(0, len(starts) - 1, np.empty(0, np.uint32), starts, words)


def build_trie(tables: list[NgramTable], threads: int) -> Trie:
    """Each table's contexts are the rows of the table before. Empties `tables` as it goes, to free their memory."""
    slots = [slots_for(table.starts, len(tables[0].words)) for table in tables]
    site = Site(np.empty(cells_for(slots), np.uint32), slots)
    rows, pieces = np.zeros(1, np.uint32), []
    for order in range(len(slots)):
        progress.report("Building the model", order, len(slots))
        rows, placed = place_children(site, order, 0, rows, tables.pop(0), 0, threads)
        pieces += placed
    return assemble(np.asarray(site.cells), finish(site, pieces), slots, site.block_bits)


def editable_records(trie: Trie, order: int) -> Array:
    """A level as float32[slots, width], for filling in the values of a trie that `build_trie` has just made."""
    records = trie.records(order).view(np.float32)
    records.flags.writeable = True
    return records


def place_children(
    site: Site, order: int, start: int, rows: Array, table: NgramTable, first_child: int, threads: int
) -> tuple[Array, list[Piece]]:
    """Complete the contexts from slot `start` of a level on, and write their children from slot `first_child` on.

    `rows` (uint32) says which of the table's contexts each slot holds, or NO_ROW. Gives the same for the children.
    """
    words, bits = site.slots[0], site.block_bits
    bounds = sorted({0, *range(-start % SPAN, len(rows), SPAN), len(rows)})
    firsts = running_total(np.array(over_spans(_count_slots, bounds, rows, table.starts, words, threads=threads)), int)
    child_rows = np.empty(firsts[-1], np.uint32)

    def place(job: tuple[tuple[int, int], tuple[int, int]]) -> Piece:
        (low, high), (first, end) = job
        bases = np.empty(((start + high - 1) >> bits) - ((start + low - 1) >> bits), np.int64)
        piece = Piece(order, start + low, start + high, first_child + first, bases)
        context_cells, context_width = site.records(order, piece.start, piece.stop)
        child_cells, child_width = site.records(order + 1, piece.first_child, first_child + end)
        contexts = _Draft(np.asarray(context_cells).reshape(-1, context_width), rows[low:high])
        level = _Draft(np.asarray(child_cells).reshape(-1, child_width), child_rows[first:end])
        if not _place_children(piece, contexts, level, table, bits, words):
            raise DuplicateError(order + 1)
        context_cells[:], child_cells[:] = contexts.records.reshape(-1), level.records.reshape(-1)
        return piece

    return child_rows, list(map_in_order(place, zip(pairwise(bounds), pairwise(firsts.tolist()), strict=True), threads))


def finish(site: Site, pieces: Iterable[Piece]) -> Array:
    """Join the pieces of all levels, and close each level. Gives the blocks' bases."""
    bits, sizes = site.block_bits, [1, *site.slots]
    bases = [np.full(blocks, children, np.int64) for blocks, children in zip(site.blocks, site.slots, strict=True)]
    for order, start, stop, first_child, own_bases in sorted(pieces, key=lambda piece: piece[:2]):
        next_block = -(-start >> bits)
        bases[order][next_block : next_block + len(own_bases)] = own_bases
        cells, width = site.records(order, start, min(stop, next_block << bits))
        if len(cells):
            values = np.asarray(cells)
            values[FIRST_CHILD::width] += np.uint32(first_child - bases[order][start >> bits])
            cells[:] = values
    for order, size in enumerate(sizes[:-1]):
        last = [NO_WORD, 0, 0, sizes[order + 1] - bases[order][size >> bits]]
        site.records(order, size, size + 1)[0][:] = np.array(last, np.uint32)
    site.cells[:BACKOFF] = np.zeros(BACKOFF, np.uint32)  # the empty context has no word
    return np.concatenate(bases)


class _Draft(NamedTuple):
    """Some slots of a level that is being written."""

    records: Array  # uint32[slots, width]
    rows: Array  # uint32[slots]: each slot's row in its table, or NO_ROW


@inlined
def _capacity(siblings: int, words: int) -> int:
    """Slots for this many siblings: a hash table gets a quarter more, but never more than a slot for every word."""
    return min(siblings + (siblings + 3) // 4 * (siblings > MAX_SCANNED), words)


@kernel
def _count_slots(start: int, stop: int, rows: Array, starts: Array, words: int) -> int:
    """The slots that the children of contexts `rows[start:stop]` take; with no `rows`, of contexts `start:stop`."""
    total = 0
    for slot in range(start, stop):
        row = as_int(rows[slot]) if len(rows) else slot
        if row != NO_ROW:
            total += _capacity(as_int(starts[row + 1] - starts[row]), words)
    return total


@kernel
def _place_children(
    piece: Piece, contexts: _Draft, level: _Draft, table: NgramTable, block_bits: int, words: int
) -> bool:
    """False if two children are the same."""
    base = first = blocks = 0
    for context in range(len(contexts.rows)):
        if (piece.start + context) & ((1 << block_bits) - 1) == 0:
            base, piece.bases[blocks] = first, piece.first_child + first
            blocks += 1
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
