"""Counting a shard's n-grams with no comparison sort.

The windows are held sorted by the n-gram that ends them. A stable counting sort of them by the *preceding* word leaves
them sorted by (n+1)-gram, and shows each (n+1)-gram's suffix on the way.

Out: a table an order, sorted by first word, then second word, and so on.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import AHEAD, gathered, scattered, sorted_places
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.jit.intrinsics import prefetch
from gramwalk.text.vocabulary import EOS
from gramwalk.threads import PIECE, group_bounds, map_in_order
from gramwalk.training.sharding import Shard
from gramwalk.training.windows import column_of, weights_of
from gramwalk.trie.building import NO_ROW

LARGEST_SHARE = 1 << 24  # windows sorted in one call
LARGEST_NARROW_COUNT = 0xFFFFFFFF

# A bucket, one for each preceding word: its next free position and row, and the last suffix that it received.
POSITION, ROW, LAST_SUFFIX, BUCKET = 0, 1, 2, 4


class CountTable(NamedTuple):
    """A shard's n-grams of one order. Arrays are uint32, but counts are int64 where they need to be."""

    starts: Array  # [contexts + 1]: the first row of each context that has any
    words: Array  # the last word
    suffixes: Array  # the row, in the table before, of the n-gram without its first word; in the first table, the word
    counts: Array
    first_rows: Array  # [words + 1]: the first row that begins with each word


class _Sorted(NamedTuple):
    """The n-grams of one order with their occurrences. All arrays are uint32."""

    positions: Array  # of the windows, sorted by row; left out where they are not needed again
    runs: Array  # [rows + 1]: each row's first index in `positions`
    words: Array
    suffixes: Array
    contexts: Array  # the same number for siblings
    first_rows: Array


def count_ngrams(shard: Shard, words: int, threads: int) -> Iterator[CountTable]:
    if shard.counts is not None:
        yield _hub_table(np.asarray(shard.counts), shard.ending)
        return
    weights, ages = weights_of(shard.batches), len(shard.batches[0].firsts) if shard.batches else 0
    ngrams = _sorted_by_word(column_of(shard.batches, 0), words)
    for age in range(1, ages):
        is_last = age == ages - 1 and weights is None
        preceding = gathered(column_of(shard.batches, age), ngrams.positions, threads=threads)
        ngrams = _extend(ngrams, preceding, is_last, threads)
        starts = np.empty(len(ngrams.words) + 1, np.uint32)
        starts = starts[: _number_contexts(ngrams, starts) + 1].copy()
        if weights is None:
            counts = np.diff(ngrams.runs)
        else:
            counts = _narrowed(np.diff(np.append(0, weights[ngrams.positions].cumsum())[ngrams.runs]))
        yield CountTable(starts, ngrams.words, ngrams.suffixes, counts, ngrams.first_rows)


def _hub_table(counts: Array, context: tuple[int, ...]) -> CountTable:
    """The unigrams have a row for every word."""
    words = (np.flatnonzero(counts) if context else np.arange(len(counts))).astype(np.uint32)
    first_rows = np.arange(len(counts) + 1, dtype=np.uint32)
    if context:
        first_rows = np.where(first_rows > context[0], np.uint32(len(words)), np.uint32(0))
    return CountTable(np.array([0, len(words)], np.uint32), words, words, _narrowed(counts[words]), first_rows)


def _narrowed(counts: Array) -> Array:
    return counts.astype(np.uint32) if counts.max(initial=0) <= LARGEST_NARROW_COUNT else counts


def _sorted_by_word(tokens: Array, words: int) -> _Sorted:
    places, runs = sorted_places(tokens, words)
    ids, same = np.arange(words + 1, dtype=np.uint32), np.zeros(words, np.uint32)
    return _Sorted(scattered(np.arange(len(tokens), dtype=np.uint32), places), runs, ids[:-1], same, same, ids)


def _extend(ngrams: _Sorted, preceding: Array, is_last: bool, threads: int) -> _Sorted:
    """The next order, given the word before each occurrence. Its `contexts` are still those of its suffixes."""
    words = len(ngrams.first_rows) - 1
    # Each share of the rows fills buckets of its own, so it must be large beside the vocabulary.
    bounds = group_bounds(ngrams.runs, max(min(-(-len(preceding) // threads), LARGEST_SHARE), BUCKET * words, PIECE))
    shares = range(len(bounds) - 1)
    buckets = np.zeros((len(shares), words, BUCKET), np.uint32)

    def measure(share: int) -> None:
        _measure_buckets(bounds[share], bounds[share + 1], ngrams.runs, preceding, buckets[share])

    list(map_in_order(measure, shares, threads))
    first_rows = np.empty(words + 1, np.uint32)
    occurrences, rows = _place_buckets(buckets, first_rows)
    sizes = 0 if is_last else occurrences, rows + 1, rows, rows, rows
    longer = _Sorted._make([*(np.empty(size, np.uint32) for size in sizes), first_rows])
    longer.runs[0] = 0

    def fill(share: int) -> None:
        _fill_buckets(bounds[share], bounds[share + 1], ngrams, preceding, buckets[share], longer)

    list(map_in_order(fill, shares, threads))
    return longer


@inlined
def _row_at(index: int, row: int, ends: Array) -> int:
    """The row of an occurrence, given that of the one before."""
    row += as_int(index == ends[np.uint64(row)])
    while index == ends[np.uint64(row)]:  # only a unigram can have no occurrences
        row += 1
    return row


@kernel
def _measure_buckets(start: int, stop: int, runs: Array, preceding: Array, buckets: Array) -> None:
    """Count what each bucket will receive from rows `start:stop`. Here LAST_SUFFIX is one more than the row."""
    row, ends, last = start, runs[1:], as_int(runs[stop]) - 1
    for index in range(as_int(runs[start]), last + 1):
        prefetch(buckets, BUCKET * preceding[np.uint64(min(index + AHEAD, last))])
        row = _row_at(index, row, ends)
        word = preceding[np.uint64(index)]
        buckets[word, POSITION] += 1
        buckets[word, ROW] += buckets[word, LAST_SUFFIX] != row + 1
        buckets[word, LAST_SUFFIX] = row + 1


@kernel
def _place_buckets(buckets: Array, first_rows: Array) -> tuple[int, int]:
    """Turn the sizes in buckets[shares, words, BUCKET] into places. Gives the total of positions and of rows."""
    position = row = 0
    for word in range(buckets.shape[1]):
        first_rows[word] = row
        for share in range(len(buckets) if word != EOS else 0):  # no n-gram runs on into the next sentence
            positions, rows = buckets[share, word, POSITION], buckets[share, word, ROW]
            buckets[share, word, POSITION], buckets[share, word, ROW] = position, row
            buckets[share, word, LAST_SUFFIX] = NO_ROW
            position += positions
            row += rows
    first_rows[-1] = row
    return position, row


@kernel
def _fill_buckets(start: int, stop: int, ngrams: _Sorted, preceding: Array, buckets: Array, longer: _Sorted) -> None:
    first, last = as_int(ngrams.runs[start]), as_int(ngrams.runs[stop]) - 1
    row, ends = start, ngrams.runs[1:]
    for index in range(first, last + 1):
        prefetch(buckets, BUCKET * preceding[min(index + AHEAD, last)])
        soon = preceding[np.uint64(min(index + AHEAD // 3, last))]
        prefetch(longer.positions, buckets[soon, POSITION])
        prefetch(longer.runs, buckets[soon, ROW])
        prefetch(longer.suffixes, buckets[soon, ROW])
        prefetch(longer.words, buckets[soon, ROW])
        prefetch(longer.contexts, buckets[soon, ROW])
        row = _row_at(index, row, ends)
        word = preceding[index]
        if word == EOS:
            continue
        place, new_rows = buckets[word, POSITION], buckets[word, ROW] + (buckets[word, LAST_SUFFIX] != row)
        buckets[word, POSITION], buckets[word, ROW], buckets[word, LAST_SUFFIX] = place + 1, new_rows, row
        if len(longer.positions):
            longer.positions[place] = ngrams.positions[index]
        # Writing the same row again at each occurrence is cheaper than a branch.
        new_row = np.uint64(new_rows - 1)
        longer.runs[new_rows], longer.suffixes[new_row] = place + 1, row
        longer.words[new_row], longer.contexts[new_row] = ngrams.words[row], ngrams.contexts[row]


@kernel
def _number_contexts(ngrams: _Sorted, starts: Array) -> int:
    """Give each row its context's number, write where each context starts, and give how many there are.

    N-grams are siblings if they begin with the same word and their suffixes are siblings.
    """
    count = 0
    for word in range(len(ngrams.first_rows) - 1):
        previous = -1
        for row in range(ngrams.first_rows[word], ngrams.first_rows[word + 1]):
            starts[np.uint64(count)] = row
            count += ngrams.contexts[row] != previous
            previous, ngrams.contexts[row] = as_int(ngrams.contexts[row]), count
    starts[count] = len(ngrams.words)
    return count
