"""The one trainer. It takes shards through their stages, whoever runs the tasks and wherever the arrays lie.

windows -> shards -> counts -> adjusted counts -> (discounts) -> estimates -> parts of the trie
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress, groupby
from typing import Any, NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import running_total
from gramwalk.crews import Crew
from gramwalk.storage import Store
from gramwalk.text.vocabulary import BOS, EOS, MARKERS, NO_WORD, UNK, Vocabulary, vocabulary_of
from gramwalk.threads import group_bounds
from gramwalk.training.adjusting import Adjusted, Extensions, Setting, adjust
from gramwalk.training.counting import CountTable, count_ngrams
from gramwalk.training.estimation import Distribution, Estimated, EstimatedTable, Formula, Task, estimate
from gramwalk.training.merging import PRUNED, Part, lay_out, source_of
from gramwalk.training.recipe import Recipe
from gramwalk.training.sharding import Division, Shard
from gramwalk.training.smoothers import SMOOTHERS, TALLIED, Order, Rule
from gramwalk.trie.building import NgramTable, Site, finish, place_children

MOST_PARTS = 1 << 10


class Works(NamedTuple):
    """The means to train with."""

    crew: Crew
    store: Store
    shard: int  # windows
    step: int  # n-grams


class Material(NamedTuple):
    vocabulary: Vocabulary
    division: Division
    is_listed: bool  # in count files
    counted: dict[int, list[CountTable]]  # the shards that are counted already


class Estimate(NamedTuple):
    """A model that is not laid out yet."""

    vocabulary: Vocabulary  # without pruned words
    tables: list[dict[int, EstimatedTable]]  # for each order, by shard
    parts: Array  # the first words of the trie's parts, by their ids before pruning
    training: dict[str, Any]  # how it was made

    @property
    def ngrams(self) -> list[int]:
        return [sum(table.ngrams for table in tables.values()) for tables in self.tables]

    @property
    def slots(self) -> list[int]:
        return [sum(int(table.part_slots.sum()) for table in tables.values()) for tables in self.tables]


def estimated(material: Material, recipe: Recipe, works: Works) -> Estimate:
    """Empties the shards' batches as it goes, to free them."""
    vocabulary, shards, store = material.vocabulary, material.division.shards, works.store
    unigrams = np.asarray(shards[0].counts)
    parts = np.array(group_bounds(running_total(unigrams, int), max(works.shard, int(unigrams.sum()) // MOST_PARTS)))
    allowed = (
        None if recipe.lmplz.allowed_words is None else store.keep(_allowed(vocabulary, recipe.lmplz.allowed_words))
    )
    setting = Setting(recipe, material.division.router, allowed, parts, material.is_listed, store)
    adjusted = _adjusted(material, setting, works.crew)

    kept = adjusted[0].tables[0].kept
    new_ids = None if kept is None else store.keep(np.asarray(kept).cumsum(dtype=np.uint32) - np.uint32(1))
    if kept is not None:
        vocabulary = vocabulary_of(b"\n".join([*compress(vocabulary.listing().split(b"\n"), np.asarray(kept)), b""]))
    tallies = np.zeros((recipe.order, TALLIED), np.int64)
    for index in adjusted:
        for order, table in enumerate(adjusted[index].tables, shards[index].lowest_order):
            tallies[order - 1] += table.tally
    rules = [_rule(Order(tally, vocabulary.size - 1, recipe.k), recipe) for tally in tallies.tolist()]

    formula = Formula(rules, len(unigrams), vocabulary.size - 1, new_ids, store)
    tables: list[dict[int, EstimatedTable]] = [{} for _ in rules]
    for index, shard in _smoothed(shards, adjusted, formula, recipe, works.crew).items():
        for order, estimates in enumerate(shard.tables, shards[index].lowest_order):
            tables[order - 1][index] = estimates
    discounts = [list(rule.discounts) for rule in rules]
    training = {
        "smoothing": recipe.smoothing,
        "k": recipe.k if recipe.smoothing == "add-k" else None,
        "prune": recipe.prune,
        "discounts": discounts if any(map(any, discounts)) else None,
        "fallback_orders": [n for n, rule in enumerate(rules, 1) if rule.fell_back and tallies[n - 1, 1:].any()],
        "tokens": int(unigrams.sum() - unigrams[BOS]),
        "sentences": int(unigrams[EOS]),
    }
    return Estimate(vocabulary, tables, parts, training)


def lay_out_trie(estimate: Estimate, site: Site, works: Works) -> Array:
    """Write the trie's cells, and give its blocks' bases. Empties the estimate's tables."""
    unigrams, longer = estimate.tables[0][0], estimate.tables[1:]
    estimate.tables.clear()
    words = np.asarray(unigrams.words)
    is_kept = words != NO_WORD
    table = NgramTable(*map(np.asarray, unigrams[:4])).select(np.ones(1, bool), is_kept)
    _, pieces = place_children(site, 0, 0, np.zeros(1, np.uint32), table, 0, threads=1)

    parts = []
    if unigrams.routes is not None:
        routes = np.where(is_kept, unigrams.routes, np.asarray(unigrams.routes) | PRUNED)
        first_slots = running_total(is_kept, int)[estimate.parts][None, :].repeat(1 + len(longer), axis=0)
        for level, tables in zip(first_slots[1:], longer, strict=True):
            level[:] = running_total(sum((table.part_slots for table in tables.values()), 0 * level[1:]), int)
        for part in range(len(estimate.parts) - 1):
            sources = [[source_of(shard, table, part) for shard, table in tables.items()] for tables in longer]
            own_routes = routes[estimate.parts[part] : estimate.parts[part + 1]]
            parts.append(Part(own_routes, first_slots[:, part].tolist(), sources))
    for placed in works.crew.run("Building the model", partial(lay_out, site, works.step, works.store), parts):
        pieces += placed
    return finish(site, pieces)


def _allowed(vocabulary: Vocabulary, words: list[str]) -> Array:
    allowed = np.zeros(vocabulary.size, bool)
    allowed[vocabulary.ids_of("\n".join([*words, *MARKERS, ""]).encode())] = True
    return allowed


def _rule(order: Order, recipe: Recipe) -> Rule:
    rule = SMOOTHERS[recipe.smoothing].rule(order)
    given = recipe.lmplz.discount_fallback
    return rule._replace(discounts=given) if rule.fell_back and given else rule


def _waves(shards: list[Shard], order: int) -> list[list[int]]:
    """The hubs, by the length of their ending, and then all other shards. A shard needs only those before it."""

    def depth(index: int) -> int:
        return order if shards[index].counts is None else len(shards[index].ending)

    needed = (index for index, shard in enumerate(shards) if shard.lowest_order <= order)
    return [list(wave) for _, wave in groupby(sorted(needed, key=depth), depth)]


def _adjusted(material: Material, setting: Setting, crew: Crew) -> dict[int, Adjusted]:
    shards, words = material.division.shards, material.vocabulary.size
    adjusted: dict[int, Adjusted] = {}
    extensions: dict[int, list[Extensions]] = {}
    for wave in reversed(_waves(shards, setting.recipe.order)):
        tasks = [(_emptied(shards[index]), material.counted.get(index), extensions.pop(index, [])) for index in wave]
        for index, result in zip(wave, crew.run("Counting", partial(_count, words, setting), tasks), strict=True):
            adjusted[index] = result._replace(extensions=None)
            extensions.setdefault(shards[index].hub, []).extend(filter(None, [result.extensions]))
    return adjusted


def _emptied(shard: Shard) -> Shard:
    """A copy that takes over the shard's batches."""
    copy = shard._replace(batches=shard.batches.copy())
    shard.batches.clear()
    return copy


def _count(
    words: int, setting: Setting, task: tuple[Shard, Iterable[CountTable] | None, list[Extensions]], threads: int
) -> Adjusted:
    shard, tables, longer = task
    return adjust(shard, count_ngrams(shard, words, threads) if tables is None else tables, longer, setting)


def _smoothed(
    shards: list[Shard], adjusted: dict[int, Adjusted], formula: Formula, recipe: Recipe, crew: Crew
) -> dict[int, Estimated]:
    # Below the unigrams is a uniform distribution, or else one that gives everything to `<unk>`.
    words, share = np.arange(formula.words), 1 / max(formula.outcomes, recipe.lmplz.vocab_pad)
    floor = np.full(len(words), share) if recipe.lmplz.interpolate_unigrams else (words == UNK).astype(float)
    below = {-1: Distribution(formula.store.keep(words), formula.store.keep(floor))}
    smooth: Callable[[Task, int], Estimated] = partial(estimate, formula)
    estimates = {}
    for wave in _waves(shards, recipe.order):
        tasks = [
            Task(adjusted.pop(index).tables, shard.lowest_order, shard.counts is not None, below[shard.hub])
            for index, shard in zip(wave, map(shards.__getitem__, wave), strict=True)
        ]
        for index, result in zip(wave, crew.run("Smoothing", smooth, tasks), strict=True):
            estimates[index] = result._replace(distribution=None)
            if result.distribution:
                below[index] = result.distribution
    return estimates
