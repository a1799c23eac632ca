"""Making a trie of another tool's n-grams, which come an order at a time but in any order within it.

A prefix or suffix that is not listed is added, with its backed-off probability and a back-off of 0.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import gathered, scattered, sorted_places
from gramwalk.errors import GramwalkError
from gramwalk.formats.contents import Contents
from gramwalk.formats.ngram_index import add_to_index, empty_index, find_rows, hashes_of
from gramwalk.text.tokenizers import Exact
from gramwalk.text.vocabulary import BOS, EOS, MARKER_LISTING, MARKERS, GrowingVocabulary, Vocabulary, vocabulary_of
from gramwalk.trie.building import NO_ROW, NgramTable, build_trie
from gramwalk.trie.listing import Listing

MAX_ROWS = 1 << 31
NO_UNKNOWN = -100.0  # the log10 of `<unk>` in a model that has none, as in KenLM


def renumbered(listing: bytes, name: str) -> tuple[Vocabulary, Array]:
    """Our vocabulary for a file's words, which are given a line each, and our id for each of those.

    The markers come first and the rest keep their order. A word that is listed again gets the same id.
    """
    if b"\n<unk>\n" not in b"\n" + listing:
        listing = (b"\n" + listing).replace(b"\n<UNK>\n", b"\n<unk>\n")[1:]
    growing = GrowingVocabulary(listing.count(b"\n") + len(MARKERS), len(listing + MARKER_LISTING))
    growing.add(MARKER_LISTING)
    ids = growing.add(listing)
    for marker in (BOS, EOS):
        if marker not in ids:
            raise GramwalkError(f"{name} has no unigram {MARKERS[marker]}, so it cannot score sentences: add one.")
    return vocabulary_of(growing.snapshot().listing()), ids


class Linked(NamedTuple):
    """Some n-grams of one order, with what the order before says of them."""

    listing: Listing
    parents: Array  # each prefix's row, or NO_ROW
    loose: Array  # the indices of those whose prefix or suffix is missing
    hashes: Array  # empty at the top order


class _Order:
    """The n-grams of one order so far, in arrays with room to grow."""

    COLUMNS = ("parents", "words", "log10s", "backoffs", "hashes")

    def __init__(self, order: int, is_top: bool, expected: int) -> None:
        self.order, self.is_top, self.size = order, is_top, 0
        room = min(expected, 1 << 25)  # the file may claim more than it has
        self.parents, self.words = np.empty(room, np.uint32), np.empty(room, np.uint32)
        self.log10s, self.backoffs = np.empty(room, np.float32), np.empty(room, np.float32)
        self.hashes = np.empty(room, np.uint64)
        self._index_room = room
        self._index: Array | None = None if is_top else empty_index(room)  # filled while threads parse

    def append(self, parents: Array, listing: Listing, hashes: Array) -> None:
        start, self.size = self.size, self.size + len(parents)
        if self.size > MAX_ROWS:
            raise GramwalkError(f"The model has more than {MAX_ROWS:,} {self.order}-grams, the limit: prune it first.")
        if self.size > self._index_room:
            self.forget_index()
        columns = parents, listing.words[:, -1], listing.log10s, listing.backoffs, hashes
        for name, values in zip(self.COLUMNS[: 3 if self.is_top else 5], columns, strict=False):
            column = getattr(self, name)
            if self.size > len(column):
                larger = np.empty(2 * self.size, column.dtype)
                larger[:start] = column[:start]
                setattr(self, name, column := larger)
            column[start : self.size] = values
        if self._index is not None:
            add_to_index(self._index, self.hashes[: self.size], start, self.order)

    @property
    def index(self) -> Array:
        if self._index is None:
            self._index, self._index_room = empty_index(self.size), self.size
            add_to_index(self._index, self.hashes[: self.size], 0, self.order)
        return self._index

    def forget_index(self) -> None:
        self._index = None


class Assembly:
    def __init__(self, counts: list[int], vocabulary: Vocabulary, ids: Array, log10s: Array, backoffs: Array) -> None:
        """Starts with the unigrams, given with our ids. Of a word listed twice the first counts, as in KenLM."""
        self.vocabulary, self._counts = vocabulary, counts
        words = np.arange(vocabulary.size, dtype=np.uint32)[:, None]
        unigrams = Listing(words, np.full(len(words), NO_UNKNOWN, np.float32), np.zeros(len(words), np.float32))
        listed, firsts = np.unique(ids, return_index=True)
        unigrams.log10s[listed], unigrams.backoffs[listed] = log10s[firsts], backoffs[firsts]
        self._orders = [_Order(1, len(counts) == 1, len(words))]
        self._orders[0].append(np.zeros(len(words), np.uint32), unigrams, hashes_of(words))

    def link(self, listing: Listing) -> Linked:
        """Prepare n-grams of the order that `add_order` is adding. Threads may do this together."""
        ids, order = listing.words, listing.words.shape[1]
        parents, suffixes = (find_rows(self._shorter_index, ids, first, first + order - 1) for first in (0, 1))
        hashes = hashes_of(ids[: 0 if order == len(self._counts) else None])
        return Linked(listing, parents, np.flatnonzero((parents == NO_ROW) | (suffixes == NO_ROW)), hashes)

    def add_order(self, batches: Iterable[Linked]) -> int:
        """Add the next order, from batches that are linked only as they are asked for. Gives how many it lists."""
        self._shorter_index = self._orders[-1].index
        order = len(self._orders) + 1
        table = _Order(order, order == len(self._counts), self._counts[order - 1])
        loose_rows, loose_ids = [np.empty(0, np.int64)], [np.empty((0, order), np.uint32)]
        for listing, parents, loose, hashes in batches:
            loose_rows.append(table.size + loose)
            loose_ids.append(listing.words[loose])
            table.append(parents, listing, hashes)
        del self._shorter_index
        if len(ids := np.concatenate(loose_ids)):
            table.parents[np.concatenate(loose_rows)] = self._ends_of(ids)[0]
        for shorter in self._orders:
            shorter.forget_index()
        self._orders.append(table)
        return table.size

    def contents(self, source: str, threads: int) -> Contents:
        ngrams = [table.size for table in self._orders]
        for table in self._orders:
            del table.hashes
            table.forget_index()
        tables, places, backoffs = [], np.zeros(1, np.uint32), np.zeros(1, np.float32)
        while self._orders:
            grouped, places, backoffs = _grouped(self._orders.pop(0), places, backoffs, threads)
            tables.append(grouped)
        del grouped, places, backoffs
        return Contents(Exact(), self.vocabulary, build_trie(tables, threads), ngrams, {"source": source})

    def _ends_of(self, ids: Array) -> tuple[Array, Array]:
        """The rows of these n-grams' prefixes and suffixes, which are added if need be."""
        ends = np.concatenate([ids[:, :-1], ids[:, 1:]])
        length = ends.shape[1]
        table = self._orders[length - 1]
        rows = find_rows(table.index, ends, 0, length)
        if len(absent := np.flatnonzero(rows == NO_ROW)):
            hashes, firsts, places = np.unique(hashes_of(ends[absent]), return_index=True, return_inverse=True)
            missing, shorter = ends[absent[firsts]], self._orders[length - 2]
            prefixes, suffixes = self._ends_of(missing)
            rows[absent] = table.size + places
            log10s = np.minimum(shorter.backoffs[prefixes] + shorter.log10s[suffixes], 0)
            table.append(prefixes, Listing(missing, log10s, np.zeros_like(log10s)), hashes)
        return rows[: len(ids)], rows[len(ids) :]


def _grouped(table: _Order, context_places: Array, backoffs: Array, threads: int) -> tuple[NgramTable, Array, Array]:
    """Group an order's rows by context, given where the order before put its rows and their back-offs.

    Gives the same two things for this order, beside its table.
    """
    size = table.size
    # In place: each row's context, then its context's place, and in the end its own place.
    places = gathered(context_places, table.parents[:size], table.parents[:size], threads)
    places, starts = sorted_places(places, len(context_places), places)
    columns = table.words[:size], table.log10s[:size], table.backoffs[: 0 if table.is_top else size]
    words, log10s, own_backoffs = (scattered(column, places, threads=threads) for column in columns)
    return NgramTable(starts, backoffs, words, log10s), places, own_backoffs
