"""The forward trie: its arrays, and the only code that knows how to read them. docs/file-format.md describes it.

Level n holds the n-grams, a record in each slot; level 0 is the empty context. A record's children are a run of slots
in the next level. The arrays may come from a damaged file, so whatever is read from them is clamped before use.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array, frozen
from gramwalk.jit import as_float, as_int, inlined
from gramwalk.jit.intrinsics import prefetch

MAX_ORDER = 64
NO_SLOT = -1

# A record's cells. At the top level it has only the first two.
WORD, LOG10, BACKOFF, FIRST_CHILD = range(4)
FULL_WIDTH, TOP_WIDTH = 4, 2

# A quantised record has half as many. The top byte of the word's cell is a code for the log10, and that of the first
# child's is a code for the back-off. Just before the level lie each code's log10, and then each code's back-off.
CODE_SHIFT, CODES = 24, 256

MAX_SCANNED = 3  # up to this many siblings lie in id order; more make a hash table

# The directory opens with these values, has a row for each level, and ends with the blocks' bases.
ORDER, BLOCK_BITS, IS_HASHED, IS_QUANTISED, ROWS = range(5)
ORIGIN, SLOTS, WIDTH, BASES, ROW_SIZE = range(5)


class Trie(NamedTuple):
    cells: Array  # uint32: the records of all levels
    directory: Array  # int64: where things lie in `cells`

    @property
    def order(self) -> int:
        return int(self.directory[ORDER])

    @property
    def is_hashed(self) -> bool:
        """Whether these are really KenLM's probing tables, which only `probing` can read, and nothing can list."""
        return bool(self.directory[IS_HASHED])

    @property
    def block_bits(self) -> int:
        return int(self.directory[BLOCK_BITS])

    @property
    def slots(self) -> list[int]:
        """The size of each level, from level 1."""
        return [int(self.directory[ROWS + ROW_SIZE * order + SLOTS]) for order in range(1, self.order + 1)]

    @property
    def bases(self) -> Array:
        return self.directory[ROWS + ROW_SIZE * (self.order + 1) :]

    @property
    def is_quantised(self) -> bool:
        return bool(self.directory[IS_QUANTISED])

    def records(self, order: int) -> Array:
        """A level as uint32[slots, width]."""
        origin, slots, width = self.directory[ROWS + ROW_SIZE * order :][:BASES]
        return self.cells[origin : origin + slots * width].reshape(slots, width)


class Extent(NamedTuple):
    """Where a level lies in the cells."""

    origin: int
    width: int


def extents_of(slots: Sequence[int], is_quantised: bool = False) -> tuple[list[Extent], int]:
    """Given the size of each level from level 1: the extent of each from level 0, and the cells that all take."""
    extents, end = [], 0
    for order, size in enumerate([1, *slots]):
        is_top = order == len(slots)
        width = TOP_WIDTH if is_top else FULL_WIDTH
        extents.append(Extent(end + 2 * CODES, width // 2) if is_quantised else Extent(end, width))
        # A level below the top ends with one more record, to bound the last one's children.
        end = extents[-1].origin + (size + (not is_top)) * extents[-1].width
    return extents, end


def assemble(cells: Array, bases: Array, slots: Sequence[int], block_bits: int, is_quantised: bool = False) -> Trie:
    """Index the arrays, given the size of each level from level 1. Raises ValueError if they do not fit that."""
    extents, end = extents_of(slots, is_quantised)
    head, first_base = [len(slots), block_bits, False, is_quantised], ROWS + ROW_SIZE * len(extents)
    for order, (size, (origin, width)) in enumerate(zip([1, *slots], extents, strict=True)):
        head += [origin, size, width, first_base]
        first_base += (size >> block_bits) + 1 if order < len(slots) else 0
    if len(cells) != end or len(head) + len(bases) != first_base:
        raise ValueError("the trie's arrays do not match its sizes")
    if bases.min() < 0 or bases.max() > max(slots):
        raise ValueError("the trie's blocks lie outside it")
    return Trie(frozen(cells), frozen(np.concatenate([np.array(head, np.int64), bases])))


class Level(NamedTuple):
    """One level, as kernels read it."""

    trie: Trie
    origin: int
    slots: int
    width: int
    first_base: int
    is_quantised: int
    mask: int  # of a cell without its code
    block_bits: int
    words: int  # the size of the vocabulary


@inlined
def level_of(trie: Trie, order: int) -> Level:
    directory, row = trie.directory, ROWS + ROW_SIZE * order
    origin, slots, width = directory[row + ORIGIN], directory[row + SLOTS], directory[row + WIDTH]
    first_base, is_quantised = directory[row + BASES], directory[IS_QUANTISED]
    mask, words = (1 << CODE_SHIFT) - 1 if is_quantised else 0xFFFFFFFF, directory[ROWS + ROW_SIZE + SLOTS]
    return Level(trie, origin, slots, width, first_base, is_quantised, mask, directory[BLOCK_BITS], words)


@inlined
def _cell(level: Level, slot: int, field: int) -> int:
    return as_int(level.trie.cells[np.uint64(level.origin + slot * level.width + field)])


@inlined
def value_at(level: Level, slot: int, field: int) -> float:
    """A record's LOG10 or BACKOFF."""
    cell = level.origin + slot * level.width + field
    if level.is_quantised:
        code = as_int(level.trie.cells[np.uint64(cell - 1)]) >> CODE_SHIFT
        cell = level.origin + (field - LOG10 - 2) * CODES + code
    return as_float(np.uint32(level.trie.cells[np.uint64(cell)]).view(np.float32))


@inlined
def word_at(level: Level, slot: int) -> int:
    """An id of `level.words` or more marks an empty slot."""
    return _cell(level, slot, WORD) & level.mask


@inlined
def log10_at(level: Level, slot: int) -> float:
    return value_at(level, slot, LOG10)


@inlined
def backoff_at(level: Level, slot: int) -> float:
    """Not for the top level."""
    return value_at(level, slot, BACKOFF)


@inlined
def prefetch_slot(level: Level, slot: int) -> None:
    prefetch(level.trie.cells, level.origin + slot * level.width)


@inlined
def first_child(level: Level, slot: int) -> int:
    """Not clamped, so only for comparing."""
    base = level.trie.directory[np.uint64(level.first_base + (slot >> level.block_bits))]
    return as_int(base + (_cell(level, slot, level.width - 1) & level.mask))


@inlined
def children(level: Level, slot: int, above: Level) -> tuple[int, int]:
    """The first slot of a record's children in the level above, and how many slots they take."""
    first = min(first_child(level, slot), above.slots)
    stop = min(max(first_child(level, slot + 1), first), above.slots)
    return first, min(stop - first, level.words)


@inlined
def home_slot(word: int, size: int, words: int) -> int:
    """Where, among `size` slots of siblings, the search for `word` begins."""
    hashed = (((word * 0x9E3779B1) & 0xFFFFFFFF) * size) >> 32
    return word if size == words else hashed * (size > MAX_SCANNED)


@inlined
def next_slot(slot: int, first: int, stop: int) -> int:
    """Where a search among the siblings in `first:stop` goes on."""
    return slot + 1 if slot + 1 < stop else first


@inlined
def find_child(level: Level, context: int, above: Level, word: int) -> int:
    """The slot of `word` after the record in slot `context`, or NO_SLOT.

    Siblings were inserted in id order, so a greater id ends the search just as an empty slot does.
    """
    first, size = children(level, context, above)
    slot = first + home_slot(word, size, level.words)
    for _ in range(size):
        if word_at(above, slot) >= word:
            return slot if word_at(above, slot) == word else NO_SLOT
        slot = next_slot(slot, first, first + size)
    return NO_SLOT
