"""Merging the shards' tables into one part of the trie: all n-grams that begin with some range of words.

No words are compared. A shard lists its contexts in sorted order, and each n-gram knows which shard has its children.
So, going through one order's n-grams in sorted order, each takes the *next* context of its shard.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import gathered, running_total, sorted_places
from gramwalk.storage import Column, Store, give_up, joined, picked
from gramwalk.text.vocabulary import NO_WORD
from gramwalk.threads import even_bounds, group_bounds
from gramwalk.training.adjusting import inconsistent
from gramwalk.training.estimation import EstimatedTable
from gramwalk.training.sharding import NO_ROUTE
from gramwalk.trie.building import NO_ROW, NgramTable, Piece, Site, place_children

PRUNED = NO_ROUTE + 1  # a flag on a route


class Source(NamedTuple):
    """A shard's share of one order of a part."""

    shard: int
    starts: Column  # they index the whole of `words`, `log10s` and `routes`
    backoffs: Column
    words: Column
    log10s: Column
    routes: Column | None


def source_of(shard: int, table: EstimatedTable, part: int) -> Source:
    start, stop = table.part_contexts[part : part + 2].tolist()
    return Source(shard, table.starts[start : stop + 1], table.backoffs[start:stop], *table[2:5])


class Part(NamedTuple):
    routes: Array  # of its unigrams
    first_slots: list[int]  # where it starts in each level, from level 1
    sources: list[list[Source]]  # for each order from 2


class _Merged(NamedTuple):
    """As an NgramTable, but with starts of int64 where it lies in files."""

    starts: Column
    backoffs: Column
    words: Column
    log10s: Column


def lay_out(site: Site, step: int, store: Store, part: Part, threads: int) -> list[Piece]:
    """Write a part's records. Of no order does it hold more than about `step` n-grams; the rest wait in files."""
    routes: Column = part.routes
    rows: Column = np.arange(np.count_nonzero(part.routes < PRUNED), dtype=np.uint32)
    pieces: list[Piece] = []
    for order, sources in enumerate(part.sources, 1):
        table, routes = _merged(_Merger(sources, order + 1), routes, step, store)
        start, first_child = part.first_slots[order - 1 : order + 1]
        child_rows = _Pile(store, isinstance(table.words, np.ndarray), 2 * len(table.words), np.int64)
        for own_rows, excerpt, origins in _excerpts(table, rows, step):
            placed, new = place_children(site, order, start, own_rows, excerpt, first_child, threads)
            start, first_child, pieces = start + len(own_rows), first_child + len(placed), pieces + new
            if order < len(part.sources):
                child_rows.add(placed if origins is None else origins.take(placed, mode="clip"))
        rows = child_rows.column()
    return pieces


class _Pile:
    """A column that grows at its end."""

    def __init__(self, store: Store, in_memory: bool, most: int, dtype: Any) -> None:
        self._arrays: list[Column] = []
        self._file, self._dtype, self.size = None if in_memory else store.in_file(most, dtype), dtype, 0

    def add(self, values: Array) -> None:
        if self._file is None:
            self._arrays.append(values)
            self._dtype = values.dtype
        else:
            self._file[self.size :] = values
        self.size += len(values)

    def column(self) -> Column:
        return joined(self._arrays, self._dtype) if self._file is None else self._file[: self.size]


class _Merger:
    """Takes contexts and rows from the sources, in the order of some routes."""

    def __init__(self, sources: list[Source], order: int) -> None:
        self.sources, self.order = sources, order
        self._contexts = [0] * len(sources)  # taken from each so far
        self._first_rows = [int(np.asarray(source.starts[:1])[0]) for source in sources]
        self._rows = self._first_rows.copy()
        self.rows = sum(int(np.asarray(source.starts[-1:])[0]) for source in sources) - sum(self._rows)
        # By shard; the last is for all that have no source here.
        self._keys = np.full(max((source.shard for source in sources), default=0) + 2, len(sources), np.uint32)
        self._keys[[source.shard for source in sources]] = np.arange(len(sources))

    def keys_of(self, routes: Array) -> Array:
        return gathered(self._keys, np.minimum(routes & np.uint32(NO_ROUTE), np.uint32(len(self._keys) - 1)))

    def take_contexts(self, keys: Array) -> tuple[Array, Array]:
        """The number of each one's children, and its back-off."""
        places, wanted, childless = self._sorted(keys, self._contexts)
        sizes = [np.diff(np.asarray(source.starts[start : stop + 1])) for source, start, stop in wanted]
        backoffs = [source.backoffs[start:stop] for source, start, stop in wanted]
        return (
            gathered(joined([*sizes, np.zeros(childless, np.uint32)], np.uint32), places),
            gathered(joined([*backoffs, np.zeros(childless, np.float32)], np.float32), places),
        )

    def take_rows(self, keys: Array) -> tuple[Array, Array, Array | None]:
        """Words, log10s and, below the top order, routes."""
        places, wanted, _ = self._sorted(keys, self._rows)
        words = joined([source.words[start:stop] for source, start, stop in wanted], np.uint32)
        log10s = joined([source.log10s[start:stop] for source, start, stop in wanted], np.float32)
        routes = [source.routes[start:stop] for source, start, stop in wanted if source.routes is not None]
        own_routes = gathered(joined(routes, np.uint32), places) if routes else None
        return gathered(words, places), gathered(log10s, places), own_routes

    def finish(self) -> None:
        if self._contexts != [len(source.backoffs) for source in self.sources]:
            raise inconsistent(self.order, "first")
        for source, first, stop in zip(self.sources, self._first_rows, self._rows, strict=True):
            rows = (column[first:stop] for column in source[3:] if column is not None)
            for column in (source.starts[1:-1], source.backoffs, *rows):  # other parts read the outer starts too
                give_up(column)

    def _sorted(self, keys: Array, taken: list[int]) -> tuple[Array, list[tuple[Source, int, int]], int]:
        """Each key's place in what the sources give, the span that each gives, and the keys without a source."""
        places, bounds = sorted_places(keys, len(self.sources) + 1)
        *counts, rest = np.diff(bounds).tolist()
        wanted = []
        for index, count in enumerate(counts):
            if count:
                wanted.append((self.sources[index], taken[index], taken[index] + count))
                taken[index] += count
        return places, wanted, rest


def _merged(merger: _Merger, context_routes: Column, step: int, store: Store) -> tuple[_Merged, Column]:
    """The next order without its pruned n-grams, and the routes of all its n-grams."""
    fits = isinstance(context_routes, np.ndarray) and max(merger.rows, len(context_routes)) <= step
    starts = _Pile(store, fits, len(context_routes) + 1, np.int64)
    backoffs = _Pile(store, fits, len(context_routes), np.float32)
    words, log10s, routes = (_Pile(store, fits, merger.rows, dtype) for dtype in (np.uint32, np.float32, np.uint32))
    starts.add(np.zeros(1, np.uint32))
    for start, stop in pairwise(even_bounds(len(context_routes), step)):
        contexts = np.asarray(context_routes[start:stop])
        keys = merger.keys_of(contexts)
        sizes, own_backoffs = merger.take_contexts(keys)
        for low, high in pairwise([0, len(sizes)] if fits else group_bounds(running_total(sizes, int), step)):
            own_words, own_log10s, own_routes = merger.take_rows(keys[low:high].repeat(sizes[low:high]))
            table = NgramTable(running_total(sizes[low:high]), own_backoffs[low:high], own_words, own_log10s)
            is_context, is_kept = contexts[low:high] < PRUNED, own_words != NO_WORD
            if not (is_context.all() and is_kept.all()):
                if (is_kept & ~is_context.repeat(sizes[low:high])).any():
                    raise inconsistent(merger.order, "first")
                table = table.select(is_context, is_kept)
                own_routes = None if own_routes is None else np.where(is_kept, own_routes, own_routes | PRUNED)
            starts.add(table.starts[1:] if fits else table.starts[1:].astype(np.int64) + words.size)
            for pile, values in zip((backoffs, words, log10s, routes), (*table[1:], own_routes), strict=True):
                if values is not None:
                    pile.add(values)
    merger.finish()
    return _Merged(starts.column(), backoffs.column(), words.column(), log10s.column()), routes.column()


def _excerpts(table: _Merged, rows: Column, step: int) -> Iterator[tuple[Array, NgramTable, Array | None]]:
    """For some slots at a time: their rows in a table in memory, that table, and where its rows are in the whole.

    The last of those origins is -1, for an empty slot.
    """
    if isinstance(table.words, np.ndarray):
        yield np.asarray(rows).astype(np.uint32, copy=False), NgramTable(*map(np.asarray, table)), None
        return
    for start, stop in pairwise(even_bounds(len(rows), step // 4 + 1)):
        wanted = np.asarray(rows[start:stop])
        slots = np.flatnonzero(wanted != (NO_ROW if wanted.dtype == np.uint32 else -1))
        slots = slots[wanted[slots].argsort()]  # files are read in ascending order
        ascending = wanted[slots].astype(np.int64)
        firsts, backoffs = picked(table.starts, ascending), picked(table.backoffs, ascending)
        sizes = np.zeros(len(wanted), np.int64)
        sizes[slots] = picked(table.starts, ascending + 1) - firsts
        for low, high in pairwise(group_bounds(running_total(sizes, int), step // 2 + 1)):
            chosen = np.flatnonzero((low <= slots) & (slots < high))
            own_sizes = sizes[slots[chosen]]
            starts = running_total(own_sizes)
            origins = (firsts[chosen] - starts[:-1]).repeat(own_sizes) + np.arange(starts[-1])
            own_rows = np.full(high - low, NO_ROW, np.uint32)
            own_rows[slots[chosen] - low] = np.arange(len(chosen))
            excerpt = NgramTable(starts, backoffs[chosen], picked(table.words, origins), picked(table.log10s, origins))
            yield own_rows, excerpt, np.append(origins, -1)
