"""Unpacking KenLM's tries, which are keyed last word first: a record's children each put one word before it.

Above order 1, a record is packed bit by bit: its word, its values, and where its children start. Quantised values are
indices into tables. With arrays, a pointer's high bits are left out, and an array says where they step up.
Whatever does not fit the file raises ValueError.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.formats.assembly import Assembly, Linked
from gramwalk.jit import as_int, kernel
from gramwalk.jit.intrinsics import load_eight
from gramwalk.text.vocabulary import Vocabulary
from gramwalk.threads import even_bounds, map_in_order
from gramwalk.trie.listing import Listing

UNIGRAM = np.dtype([("log10", "<f4"), ("backoff", "<f4"), ("first_child", "<u8")])
QUANTISER_VERSION, MAX_QUANTISED_BITS = 2, 25
PIECE = 1 << 16  # n-grams


class _Field(NamedTuple):
    offset: int  # in bits, within the record
    bits: int
    table: Array | None = None  # the values, if it is quantised


class _Level(NamedTuple):
    data: Array
    record_bits: int
    word: _Field
    log10: _Field
    backoff: _Field  # of no bits at the top order
    pointer: _Field
    steps: Array  # the first record whose pointer has each value of the high bits

    def field(self, field: _Field, start: int, stop: int) -> Array:
        values = np.empty(stop - start, np.int64)
        _unpack(self.data, start * self.record_bits + field.offset, self.record_bits, field.bits, values)
        return values

    def floats(self, field: _Field, start: int, stop: int) -> Array:
        values = self.field(field, start, stop)
        return values.astype(np.uint32).view(np.float32) if field.table is None else field.table[values]

    def pointers(self, count: int) -> Array:
        high_bits = self.steps.searchsorted(np.arange(count + 1, dtype=np.uint64), "right") - 1
        pointers: Array = high_bits << self.pointer.bits | self.field(self.pointer, 0, count + 1)
        return pointers


class ReversedTrie:
    def __init__(self, data: Array, start: int, counts: list[int], is_quantised: bool, has_arrays: bool) -> None:
        self._data, self._counts, self.end = data, counts, start
        tables = self._take_quantiser() if is_quantised else None
        self._unigrams = self._take(UNIGRAM.itemsize * (counts[0] + 2)).view(UNIGRAM)
        self._levels = [self._take_level(order, tables, has_arrays) for order in range(2, len(counts) + 1)]

    def assemble(self, vocabulary: Vocabulary, ids: Array, threads: int) -> Assembly:
        """`ids` has our id for each of the file's."""
        unigrams, pointers = self._unigrams[: len(ids)], self._unigrams["first_child"][: len(ids) + 1].astype(np.int64)
        # Of a word that is listed twice, KenLM uses the one that has the longer n-grams.
        ranked = np.argsort(np.diff(pointers) == 0, kind="stable")
        values = _checked(unigrams["log10"][ranked]), _checked(unigrams["backoff"][ranked])
        assembly = Assembly(self._counts, vocabulary, ids[ranked], *values)
        suffixes = ids[:, None]
        for order, (level, count) in enumerate(zip(self._levels, self._counts[1:], strict=True), 2):
            progress.report("Unpacking", order - 2, len(self._levels))
            if pointers[0] != 0 or pointers[-1] != count or (pointers[1:] < pointers[:-1]).any():
                raise ValueError(f"its {order}-grams are out of order")
            is_top = order == len(self._counts)
            ngrams = np.empty((0 if is_top else count, order), np.uint32)
            unpack = partial(_unpacked, level, ids, pointers, suffixes, ngrams, assembly)
            assembly.add_order(map_in_order(unpack, pairwise(even_bounds(count, PIECE)), threads))
            if not is_top:
                pointers, suffixes = level.pointers(count), ngrams
        return assembly

    def _take(self, size: int) -> Array:
        self.end += size
        if self.end > len(self._data):
            raise ValueError("it is cut short")
        return self._data[self.end - size : self.end]

    def _take_quantiser(self) -> list[Array]:
        """A table of log10s and one of back-offs for each order from 2, but no back-offs at the top."""
        version, *bits = self._take(8)[:3].tolist()
        if version != QUANTISER_VERSION or not 0 < min(bits) <= max(bits) <= MAX_QUANTISED_BITS:
            raise ValueError("its quantiser makes no sense")
        return [self._take(4 << size).view("<f4") for size in (bits * (len(self._counts) - 1))[:-1]]

    def _take_level(self, order: int, tables: list[Array] | None, has_arrays: bool) -> _Level:
        count, is_top = self._counts[order - 1], order == len(self._counts)
        word = _Field(0, self._counts[0].bit_length())
        if tables is None:  # a log10 is never positive, so its sign is left out
            log10, backoff = _Field(word.bits, 31), _Field(word.bits + 31, 0 if is_top else 32)
        else:
            log10s, backoffs = tables[2 * order - 4], np.zeros(1, np.float32) if is_top else tables[2 * order - 3]
            backoff = _Field(word.bits, len(backoffs).bit_length() - 1, backoffs)
            log10 = _Field(word.bits + backoff.bits, len(log10s).bit_length() - 1, log10s)

        children = 0 if is_top else self._counts[order]
        low_bits, steps = children.bit_length(), np.zeros(1, np.uint64)
        if has_arrays and not is_top:
            start, (_, most_bits) = self.end, self._take(2).tolist()
            # As many high bits are left out as saves the most room.
            savings = [
                (count + 1) * cut - 64 * (children >> low_bits - cut) for cut in range(min(low_bits, most_bits) + 1)
            ]
            low_bits -= savings.index(max(savings))
            size = 8 * ((children >> low_bits) + 1)
            self._take(size + 13)  # with a header of 8 bytes, and 7 for alignment
            steps = self._data[start + -start % 8 + 8 :][:size].view("<u8")
        pointer = _Field(word.bits + log10.bits + backoff.bits, low_bits)
        record_bits = pointer.offset + pointer.bits
        return _Level(
            self._take(((count + 1) * record_bits + 7) // 8 + 8), record_bits, word, log10, backoff, pointer, steps
        )


def _unpacked(
    level: _Level, ids: Array, pointers: Array, suffixes: Array, keep: Array, assembly: Assembly, span: tuple[int, int]
) -> Linked:
    """A span of a level's n-grams, given those of the level before. Their ids also go to `keep`, unless it is empty."""
    words = level.field(level.word, *span)
    if words.max() >= len(ids):
        raise ValueError("it has a word that is not in its vocabulary")
    first, last = pointers.searchsorted([span[0], span[1] - 1], "right") - 1
    children = np.diff(pointers[first : last + 2].clip(*span))
    ngrams = np.column_stack([ids[words], suffixes[first : last + 1].repeat(children, axis=0)])
    if len(keep):
        keep[slice(*span)] = ngrams
    log10s, backoffs = -abs(level.floats(level.log10, *span)), level.floats(level.backoff, *span)
    return assembly.link(Listing(ngrams, _checked(log10s), _checked(backoffs)))


def _checked(values: Array) -> Array:
    if not (values < np.inf).all():
        raise ValueError("it holds a value that is no number")
    return values


@kernel
def _unpack(data: Array, bit: int, stride: int, bits: int, values: Array) -> None:
    """Read fields of up to 57 bits, from `bit` on and `stride` bits apart."""
    for index in range(len(values)):
        values[index] = as_int(load_eight(data, bit >> 3) >> np.uint64(bit & 7)) & ((1 << bits) - 1)
        bit += stride
