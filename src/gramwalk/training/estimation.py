"""From count tables to probabilities and back-off weights, order by order from the unigrams up.

In and out: a table an order, sorted by context and then by word.
"""

import math
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.histogram import AHEAD
from gramwalk.jit import as_int, kernel
from gramwalk.jit.intrinsics import prefetch
from gramwalk.text.vocabulary import BOS, EOS, MARKERS, UNK, Vocabulary, vocabulary_of
from gramwalk.threads import group_bounds, over_spans
from gramwalk.training.counting import CountTable
from gramwalk.training.recipe import Recipe
from gramwalk.training.smoothers import SMOOTHERS, Order
from gramwalk.trie.building import NgramTable

LOG10_E = math.log10(math.e)


class Estimate(NamedTuple):
    vocabulary: Vocabulary  # without pruned words
    tables: list[NgramTable]
    training: dict[str, Any]  # how they were made


class _Smoothing(NamedTuple):
    """A smoother's rule, as the kernel takes it."""

    counts: Array  # uint32[rows]
    kept: Array  # bool[rows]
    discounts: Array  # float64, by count from 0
    per_word: float
    flat: float
    backs_off: bool
    outcomes: int


def estimate(tables: list[CountTable], vocabulary: Vocabulary, recipe: Recipe, threads: int) -> Estimate:
    """Empties `tables` as it goes, to free their memory."""
    unigrams = tables[0].counts.copy()
    unigrams[BOS] = 0  # never predicted
    kept_words = _kept_words(unigrams, vocabulary, recipe)
    outcomes = int(kept_words.sum()) - 1
    # Below the unigrams is a uniform distribution, or else one that gives everything to `<unk>`.
    shorter, below = np.array([1 / max(outcomes, recipe.lmplz.vocab_pad)]), tables[0].suffixes
    if not recipe.lmplz.interpolate_unigrams:
        shorter, below = np.array([0.0, 1.0]), (tables[0].words == UNK).astype(np.uint32)
    tables[0] = tables[0]._replace(counts=unigrams, suffixes=below)

    estimates, discounts, fallbacks = [], [], []
    kept_contexts, opening = np.ones(1, bool), slice(BOS, BOS + 1)
    for n, threshold in enumerate(recipe.prune, 1):
        progress.report("Smoothing", n - 1, len(recipe.prune))
        table = tables.pop(0)
        if n > 1:
            opening = slice(table.starts[opening.start], table.starts[opening.stop])
        order = Order(table.counts, opening, tables[0].suffixes if tables else None, outcomes)
        rule = SMOOTHERS[recipe.smoothing](order, recipe.k)
        if rule.fell_back and recipe.lmplz.discount_fallback:
            rule = rule._replace(discounts=recipe.lmplz.discount_fallback)
        discounts.append(list(rule.discounts))
        if rule.fell_back and len(table.words):
            fallbacks.append(n)

        kept = kept_words if n == 1 else table.counts > threshold
        if recipe.lmplz.allowed_words is not None:
            kept = kept & kept_words[table.words] & kept_contexts.repeat(np.diff(table.starts))
        by_count = np.array([0.0, *rule.discounts])
        smoothing = _Smoothing(rule.counts, kept, by_count, rule.per_word, rule.flat, rule.backs_off, outcomes)
        rows = len(table.words)
        result = NgramTable(
            table.starts, np.empty(len(kept_contexts), np.float32), table.words, np.empty(rows, np.float32)
        )
        probabilities = np.empty(rows if tables else 0)
        bounds = group_bounds(table.starts)
        over_spans(_smooth, bounds, table.suffixes, smoothing, shorter, probabilities, result, threads=threads)
        estimates.append(result if kept.all() and kept_contexts.all() else result.select(kept_contexts, kept))
        shorter, kept_contexts = probabilities, kept

    estimates[0].log10s[BOS] = 0  # as KenLM writes it
    if not kept_words.all():
        vocabulary = vocabulary_of(b"\n".join([*compress(vocabulary.listing().split(b"\n"), kept_words), b""]))
        new_ids = kept_words.cumsum(dtype=np.uint32) - np.uint32(1)
        estimates = [table._replace(words=new_ids[table.words]) for table in estimates]
    training = {
        "smoothing": recipe.smoothing,
        "k": recipe.k if recipe.smoothing == "add-k" else None,
        "prune": recipe.prune,
        "discounts": discounts if any(map(any, discounts)) else None,
        "fallback_orders": fallbacks,
        "tokens": int(unigrams.sum()),
        "sentences": int(unigrams[EOS]),
    }
    return Estimate(vocabulary, estimates, training)


def _kept_words(counts: Array, vocabulary: Vocabulary, recipe: Recipe) -> Array:
    kept: Array = (counts > recipe.prune[0]) | (recipe.prune[0] == 0)
    if (allowed := recipe.lmplz.allowed_words) is not None:
        kept &= np.isin(np.arange(len(kept)), vocabulary.ids_of("\n".join([*allowed, ""]).encode()))
    kept[: len(MARKERS)] = True
    return kept


@kernel
def _smooth(
    start: int, stop: int, suffixes: Array, rule: _Smoothing, shorter: Array, probabilities: Array, result: NgramTable
) -> None:
    """Apply the formula in `smoothers` to contexts `start:stop`.

    `shorter` holds the probabilities (float64) of the order before. This order's go to `probabilities`, unless empty.
    """
    top_count = len(rule.discounts) - 1
    for context in range(start, stop):
        first, end = as_int(result.starts[context]), as_int(result.starts[context + 1])
        total = seen = listed = listed_total = 0
        freed = covered = 0.0
        for row in range(first, end):
            prefetch(shorter, suffixes[min(row + AHEAD, len(suffixes) - 1)])
            count = as_int(rule.counts[row])
            total += count
            seen += count > 0
            if rule.kept[row] and count > 0:
                listed += 1
                listed_total += count
                freed += rule.discounts[min(count, top_count)]
                covered += shorter[suffixes[row]]
            else:
                freed += count

        extra = rule.per_word * seen + rule.flat
        is_complete = rule.backs_off and listed == rule.outcomes  # no word to back off to, so nothing is discounted
        if is_complete:
            total = listed_total
        elif freed + extra == 0:
            extra = 1.0
        gamma = 1.0 if is_complete else (freed + extra) / (total + extra)
        if rule.backs_off and not is_complete:
            gamma /= 1 - covered  # only the words not listed here share it
        result.backoffs[context] = math.log(gamma) * LOG10_E

        for row in range(first, end):
            count = as_int(rule.counts[row])
            discount = 0.0 if is_complete else rule.discounts[min(count, top_count)]
            probability = (count - discount) / (total + extra)
            if count == 0 or not rule.backs_off:
                probability += gamma * shorter[suffixes[row]]
            result.log10s[row] = min(math.log(probability) * LOG10_E, 0.0)
            if len(probabilities):
                probabilities[row] = probability
