"""From a shard's raw counts to those that its smoother uses, with all that later stages need of its n-grams' words."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import add_counts, gathered, histogram
from gramwalk.errors import GramwalkError
from gramwalk.storage import Column, Store
from gramwalk.text.vocabulary import BOS, EOS, MARKERS
from gramwalk.training.counting import CountTable
from gramwalk.training.recipe import Recipe
from gramwalk.training.sharding import NO_ROUTE, Router, Shard
from gramwalk.training.smoothers import SMOOTHERS, TALLIED, LowerCounts


class Setting(NamedTuple):
    """What all shards have in common."""

    recipe: Recipe
    router: Router
    allowed: Column | None  # bool[words]: an n-gram with any other word is pruned
    parts: Array  # the first words of the trie's parts, and then the number of words
    is_listed: bool  # the counts come from count files, and so may not agree with each other
    store: Store


class AdjustedTable(NamedTuple):
    """As a CountTable."""

    starts: Column
    words: Column
    suffixes: Column
    counts: Column
    kept: Column | None  # bool[rows]; None if all are
    routes: Column | None  # the shard with each row's children; None at the top order
    part_rows: Array  # the first row of each part of the trie
    tally: Array  # element c is the number of rows with count c


class Extensions(NamedTuple):
    """The n-grams one word longer than those of some table."""

    suffixes: Column  # their rows there; for a hub's table, their last words
    counts: Column | None  # raw; only where they are listed


class Adjusted(NamedTuple):
    tables: list[AdjustedTable]
    extensions: Extensions | None  # of its hub's n-grams


def inconsistent(order: int, end: str) -> GramwalkError:
    return GramwalkError(
        f"The counts disagree: a {order}-gram has a higher count than its {end} {order - 1} "
        f"word{'s' * (order > 2)}. A count file must list every order from 1 up."
    )


def adjust(shard: Shard, tables: Iterable[CountTable], longer: list[Extensions], setting: Setting) -> Adjusted:
    """`longer` is for a hub: what its shards have found."""
    recipe, store = setting.recipe, setting.store
    adjusted: list[AdjustedTable] = []
    own_extensions = None
    allowed = None if setting.allowed is None else np.asarray(setting.allowed)
    is_allowed = None if allowed is None else allowed & allowed[list(shard.ending)].all()
    routes = np.empty(0, np.uint32)
    wanted = islice(tables, max(recipe.order - shard.lowest_order + 1, 0))
    for order, (table, after) in enumerate(pairwise(chain(wanted, [None])), shard.lowest_order):
        assert table is not None
        extensions = (
            longer if after is None else [Extensions(after.suffixes, after.counts if setting.is_listed else None)]
        )
        counts = _smoothed_counts(table, order, extensions, shard.counts is not None, setting)

        kept = table.counts > recipe.prune[order - 1]
        if allowed is not None and is_allowed is not None:
            is_allowed = is_allowed[table.suffixes] & allowed.repeat(np.diff(table.first_rows))
            kept &= is_allowed
        if order == 1:
            kept |= (recipe.prune[0] == 0) & (True if allowed is None else allowed)
            kept[: len(MARKERS)] = True

        if order < recipe.order:
            routes = gathered(routes, table.suffixes) if adjusted else _routes(shard, table, setting.router)
            if setting.is_listed or order == 1:
                routes[table.counts == 0] = NO_ROUTE
        adjusted.append(
            AdjustedTable(
                store.keep(table.starts),
                store.keep(table.words),
                store.keep(table.suffixes),
                store.keep(counts),
                None if kept.all() else store.keep(kept),
                store.keep(routes) if order < recipe.order else None,
                table.first_rows[setting.parts],
                histogram(counts, TALLIED),
            )
        )
        if len(adjusted) == 1:
            own_extensions = Extensions(adjusted[0].suffixes, store.keep(table.counts) if setting.is_listed else None)
    return Adjusted(adjusted, own_extensions)


def _smoothed_counts(table: CountTable, order: int, longer: list[Extensions], is_hub: bool, setting: Setting) -> Array:
    kind = SMOOTHERS[setting.recipe.smoothing].lower_counts if order < setting.recipe.order else LowerCounts.RAW
    found = np.zeros(len(table.first_rows) - 1 if is_hub else len(table.words), np.uint32)
    for suffixes in _checked(table, order, longer, is_hub):
        if kind is LowerCounts.EXTENSIONS:
            add_counts(suffixes, found)
    if kind is LowerCounts.RAW:
        counts = table.counts.copy() if order == 1 else table.counts
    else:
        counts = (found[table.words] if is_hub else found).astype(table.counts.dtype, copy=False)
        opening = slice(*table.first_rows[BOS : BOS + 2])
        counts[opening] = table.counts[opening]
    if order == 1:
        counts[BOS] = 0  # never predicted
    return counts


def _checked(table: CountTable, order: int, longer: list[Extensions], is_hub: bool) -> Iterator[Array]:
    """The suffixes of the longer n-grams that were seen."""
    for extensions in longer:
        suffixes = np.asarray(extensions.suffixes)
        if extensions.counts is not None:
            counts, shorter = np.asarray(extensions.counts), table.counts
            if is_hub:
                shorter = np.zeros(len(table.first_rows) - 1, np.int64)
                shorter[table.words] = table.counts
            if (counts > shorter[suffixes]).any():
                raise inconsistent(order + 1, "last")
            suffixes = suffixes[counts > 0]
        yield suffixes


def _routes(shard: Shard, table: CountTable, router: Router) -> Array:
    """For a shard's first table. Longer n-grams go where their suffixes do, since no hub ends like them."""
    words: list[Array | int] = [table.words, *reversed(shard.ending)]
    if shard.counts is None:
        words.append(np.arange(len(table.first_rows) - 1, dtype=np.uint32).repeat(np.diff(table.first_rows)))
    routes = router.routes(*words)
    routes[table.words == EOS] = NO_ROUTE
    return routes
