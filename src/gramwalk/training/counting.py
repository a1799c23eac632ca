"""Counting n-grams with no comparison sort.

The corpus positions are held sorted by the n-gram that starts there. A stable counting sort of them by the *preceding*
word leaves them sorted by (n+1)-gram, and shows each (n+1)-gram's suffix on the way.

Out: a table an order, sorted by first word, then second word, and so on.
"""

from typing import NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.histogram import AHEAD
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.jit.intrinsics import prefetch
from gramwalk.text.vocabulary import EOS
from gramwalk.threads import PIECE, even_bounds, group_bounds, map_in_order, over_spans
from gramwalk.training.corpus import Corpus
from gramwalk.trie.building import NO_ROW

LARGEST_SHARE = 1 << 24  # positions sorted in one call

# A bucket, one for each preceding word: its next free position and row, and the last suffix that it received.
POSITION, ROW, LAST_SUFFIX, BUCKET = 0, 1, 2, 4


class CountTable(NamedTuple):
    """The n-grams of one order. All arrays are uint32; a unigram's row is its id."""

    starts: Array  # [rows of the table before + 1]: the first row that continues each shorter n-gram
    words: Array  # the last word
    suffixes: Array  # the row, in the table before, of the n-gram without its first word
    counts: Array


class _Sorted(NamedTuple):
    """The n-grams of one order with their occurrences. All arrays are uint32."""

    positions: Array  # of each occurrence's first word, sorted by row; left out at the last order
    runs: Array  # [rows + 1]: each row's first index in `positions`
    words: Array
    suffixes: Array
    prefixes: Array  # the row, in the table before, of the n-gram without its last word
    first_rows: Array  # [words + 1]: the first row that begins with each word


def count_ngrams(corpus: Corpus, order: int, threads: int) -> list[CountTable]:
    ngrams = _sorted_unigrams(corpus)
    tables = [CountTable(np.array([0, len(corpus.counts)], np.uint32), ngrams.words, ngrams.suffixes, corpus.counts)]
    for n in range(2, order + 1):
        progress.report("Counting", n - 2, order - 1)
        shorter_suffixes, shorter_first_rows = ngrams.suffixes, ngrams.first_rows
        ngrams = _extend(ngrams, corpus.text, n == order, threads)
        starts = np.full(len(shorter_suffixes) + 1, len(ngrams.words), np.uint32)
        bounds = group_bounds(ngrams.first_rows)
        over_spans(_link_prefixes, bounds, ngrams, shorter_suffixes, shorter_first_rows, starts, threads=threads)
        tables.append(CountTable(starts, ngrams.words, ngrams.suffixes, np.diff(ngrams.runs)))
    return tables


def _sorted_unigrams(corpus: Corpus) -> _Sorted:
    words = len(corpus.counts)
    runs = np.zeros(words + 1, np.uint32)
    np.cumsum(corpus.counts, out=runs[1:])
    positions = np.empty(runs[-1], np.uint32)
    bounds = [1, *even_bounds(len(corpus.text), LARGEST_SHARE)[1:]]
    over_spans(_sort_by_word, bounds, corpus.text, runs.copy(), positions, threads=1)
    ids, root = np.arange(words + 1, dtype=np.uint32), np.zeros(words, np.uint32)
    return _Sorted(positions, runs, ids[:-1], root, root, ids)


def _extend(ngrams: _Sorted, text: Array, is_last: bool, threads: int) -> _Sorted:
    """The next order. Its `prefixes` hold each suffix's prefix, for `_link_prefixes` to replace."""
    words, occurrences = len(ngrams.first_rows) - 1, len(ngrams.positions)
    # Each share of the rows fills buckets of its own, so it must be large beside the vocabulary.
    share_size = max(min(-(-occurrences // threads), LARGEST_SHARE), BUCKET * words, PIECE)
    bounds = group_bounds(ngrams.runs, share_size)
    shares = range(len(bounds) - 1)
    buckets = np.zeros((len(shares), words, BUCKET), np.uint32)
    preceding = ngrams.positions if is_last else np.empty(occurrences, np.uint32)  # the last order can overwrite them

    def measure(share: int) -> None:
        buckets[share, :, LAST_SUFFIX] = NO_ROW
        _measure_buckets(bounds[share], bounds[share + 1], ngrams, text, preceding, buckets[share])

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


@kernel
def _sort_by_word(start: int, stop: int, text: Array, next_free: Array, positions: Array) -> None:
    for position in range(start, stop):
        prefetch(next_free, text[min(position + AHEAD, stop - 1)])
        positions[next_free[text[position]]] = position
        next_free[text[position]] += 1


@inlined
def _row_at(index: int, row: int, ends: Array) -> int:
    """The row of an occurrence, given that of the one before."""
    row += as_int(index == ends[np.uint64(row)])
    while index == ends[np.uint64(row)]:  # only a unigram can have no occurrences
        row += 1
    return row


@kernel
def _measure_buckets(start: int, stop: int, ngrams: _Sorted, text: Array, preceding: Array, buckets: Array) -> None:
    """Note the word before each occurrence of rows `start:stop`, and count what each bucket will receive."""
    first, last = as_int(ngrams.runs[start]), as_int(ngrams.runs[stop]) - 1
    for index in range(first, last + 1):
        prefetch(text, ngrams.positions[np.uint64(min(index + 2 * AHEAD, last))] - 1)
        preceding[np.uint64(index)] = text[ngrams.positions[np.uint64(index)] - np.uint32(1)]
    row, ends = start, ngrams.runs[1:]
    for index in range(first, last + 1):
        prefetch(buckets, BUCKET * preceding[min(index + AHEAD, last)])
        row = _row_at(index, row, ends)
        word = preceding[index]
        buckets[word, POSITION] += 1
        buckets[word, ROW] += buckets[word, LAST_SUFFIX] != row
        buckets[word, LAST_SUFFIX] = row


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
        prefetch(longer.prefixes, buckets[soon, ROW])
        row = _row_at(index, row, ends)
        word = preceding[index]
        if word == EOS:
            continue
        place, new_rows = buckets[word, POSITION], buckets[word, ROW] + (buckets[word, LAST_SUFFIX] != row)
        buckets[word, POSITION], buckets[word, ROW], buckets[word, LAST_SUFFIX] = place + 1, new_rows, row
        if len(longer.positions):
            longer.positions[place] = ngrams.positions[index] - 1
        # Writing the same row again at each occurrence is cheaper than a branch.
        new_row = np.uint64(new_rows - 1)
        longer.runs[new_rows], longer.suffixes[new_row] = place + 1, row
        longer.words[new_row], longer.prefixes[new_row] = ngrams.words[row], ngrams.prefixes[row]


@kernel
def _link_prefixes(start: int, stop: int, ngrams: _Sorted, suffixes: Array, first_rows: Array, starts: Array) -> None:
    """Find the prefixes of the n-grams that begin with words `start:stop`, and write where their children start.

    `suffixes` and `first_rows` are those of the order before. Of the rows there that begin with the same word, an
    n-gram's prefix is the one whose suffix is the n-gram's suffix's prefix. Both lists are sorted by that.
    """
    for word in range(start, stop):
        row, end = as_int(ngrams.first_rows[word]), as_int(ngrams.first_rows[word + 1])
        for prefix in range(first_rows[word], first_rows[word + 1]):
            starts[prefix] = row
            while row < end and ngrams.prefixes[row] == suffixes[prefix]:
                ngrams.prefixes[row] = prefix
                row += 1
