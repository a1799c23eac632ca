"""Dividing the windows into shards that can be counted and smoothed apart.

An n-gram, its siblings, its suffixes and its left extensions all end their contexts with the same word. So windows are
divided by that word. Where one word has too many for a shard, it becomes a *hub*: its own followers are counted
centrally, and its windows are divided again by the word before. The empty context, with the unigrams, is the first hub.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import add_counts, gathered, running_total, scattered, sorted_places
from gramwalk.crews import Crew
from gramwalk.storage import Column, Store
from gramwalk.text.vocabulary import EOS
from gramwalk.threads import group_bounds
from gramwalk.training import windows
from gramwalk.training.windows import Windows, column_of, weights_of

NO_ROUTE = 0x7FFFFFFF


class Shard(NamedTuple):
    """A hub has the n-grams whose context is `ending`. Any other shard has some of those with longer contexts."""

    ending: tuple[int, ...]  # the words that all its contexts end with
    hub: int  # the shard with its n-grams' shortest suffixes; -1 for the unigrams
    batches: list[Windows]  # without the columns of `ending`; empty for a hub
    counts: Column | None = None  # of a hub's followers: int64[words]

    @property
    def lowest_order(self) -> int:
        return len(self.ending) + (2 if self.counts is None else 1)


class Router(NamedTuple):
    """Finds the shard that has a context's children."""

    keys: Array  # int64, ascending: a shard << 32 | the first of a range of words before its ending
    shards: Array  # uint32: the shard for each such range

    def routes(self, *words: Array | int) -> Array:
        """For contexts that are given as a column for each word, newest first."""
        routes = np.zeros(1, np.uint32)
        for word in words:
            routes = self.shards[self.keys.searchsorted(routes.astype(np.int64) << 32 | word, "right") - 1]
        return routes


class Division(NamedTuple):
    shards: list[Shard]  # each after its hub
    router: Router


def divide(batches: list[Windows], words: int, size: int, store: Store, crew: Crew) -> Division:
    """Into shards of at most `size` windows. Empties `batches`."""
    shards, ranges = [Shard((), -1, batches)], {0: 0}
    hubs = [0]
    while hubs:  # a round for each length of ending
        tasks = [(hub, group) for hub in hubs for group in _groups(shards[hub].batches, size)]
        bounds = {}
        for hub, (counts, older) in _surveys(hubs, tasks, words, store, crew).items():
            shards[hub].batches.clear()
            shards[hub] = shards[hub]._replace(counts=counts)
            bounds[hub] = _bounds(np.asarray(older), size)
        hubs, firsts = [], {}
        for hub, (edges, is_hub) in bounds.items():
            firsts[hub] = len(shards)
            for word, becomes_hub in zip(edges, is_hub, strict=False):
                ranges[hub << 32 | word] = ranges[len(shards) << 32] = len(shards)
                hubs += [len(shards)] * becomes_hub
                shards.append(Shard((word,) * becomes_hub + shards[hub].ending, hub, []))
        jobs = [(firsts[hub], *bounds[hub], group) for hub, group in tasks if bounds[hub][1]]
        del tasks
        for dealt in crew.run("Sharding", partial(_dealt, store), jobs):
            for shard, share in dealt:
                shards[shard].batches.extend(share)
    keys = sorted(ranges)
    return Division(shards, Router(np.array(keys, np.int64), np.array([ranges[key] for key in keys], np.uint32)))


def _groups(batches: list[Windows], size: int) -> list[list[Windows]]:
    """Batches for one task each, which holds all their columns at once."""
    starts = running_total(np.array([batch.size * max(len(batch.firsts), 6) for batch in batches]), int)
    return [batches[start:stop] for start, stop in pairwise(group_bounds(starts, 6 * size))]


def _surveys(
    hubs: list[int], tasks: list[tuple[int, list[Windows]]], words: int, store: Store, crew: Crew
) -> dict[int, tuple[Column, Column]]:
    """For each hub, its followers' counts and the windows with each word before it."""
    groups: dict[int, list[Windows]] = {hub: [] for hub in hubs}
    for hub, group in tasks:
        groups[hub] += group
    ways = -(-crew.size // len(hubs))
    shares = [(hub, batches[way::ways]) for hub, batches in groups.items() for way in range(min(ways, len(batches)))]
    results = crew.run("Surveying", partial(_survey, words, store), [share for _, share in shares])
    surveys: dict[int, tuple[Column, Column]] = {}
    for (hub, _), result in zip(shares, results, strict=True):
        if hub in surveys:
            counts, older = (
                store.keep(np.add(*map(np.asarray, pair))) for pair in zip(surveys[hub], result, strict=True)
            )
            result = counts, older
        surveys[hub] = result
    return surveys


def _survey(words: int, store: Store, batches: list[Windows], threads: int) -> tuple[Column, Column]:
    counts, older = np.zeros(words, np.int64), np.zeros(words, np.int64)
    for batch in batches:
        add_counts(column_of([batch], 0), counts, weights_of([batch]))
        if len(batch.firsts) > 1:
            add_counts(column_of([batch], 1), older)
    older[EOS] = 0
    return store.keep(counts), store.keep(older)


def _bounds(older: Array, size: int) -> tuple[list[int], list[bool]]:
    """The edges of the ranges of words that make a shard each, and which of those are hubs. None if nothing is left."""
    if not older.any():
        return [], []
    edges = group_bounds(running_total(older, int), size)
    return edges, (older[edges[:-1]] > size).tolist()


def _dealt(
    store: Store, job: tuple[int, list[int], list[bool], list[Windows]], threads: int
) -> list[tuple[int, list[Windows]]]:
    """The windows that each shard gets, given the first of those shards and their ranges."""
    first, edges, is_hub, batches = job
    if is_hub == [False]:
        return [(first, batches)]
    shard_of = np.arange(len(is_hub), dtype=np.uint32).repeat(np.diff(edges))
    shard_of[EOS] = len(is_hub)  # these windows reach no further
    places, starts = sorted_places(gathered(shard_of, column_of(batches, 1)), len(is_hub) + 1)
    columns = np.empty((len(batches[0].firsts), len(places)), np.uint32)
    for age, column in enumerate(columns):
        scattered(column_of(batches, age), places, column, threads)
    if (weights := weights_of(batches)) is not None:
        unsorted, weights = weights, np.empty_like(weights)
        weights[places] = unsorted

    shares = []
    for shard, (start, stop) in enumerate(pairwise(starts[:-1].tolist())):
        if stop > start:
            ages = [age for age in range(len(columns)) if age != 1 or not is_hub[shard]]
            share = windows.stacked(columns[ages, start:stop], None if weights is None else weights[start:stop].copy())
            shares.append((first + shard, [windows.stored(share, store)]))
    return shares
