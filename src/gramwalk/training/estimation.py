"""From a shard's adjusted counts to probabilities and back-off weights, order by order from its lowest up.

In and out: a table an order, sorted by context and then by word.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import AHEAD, running_total
from gramwalk.jit import as_int, kernel
from gramwalk.jit.intrinsics import prefetch
from gramwalk.storage import Column, Store
from gramwalk.text.vocabulary import BOS, NO_WORD
from gramwalk.threads import group_bounds, over_spans
from gramwalk.training.adjusting import AdjustedTable
from gramwalk.training.smoothers import Rule
from gramwalk.trie.building import NgramTable, slots_for

LOG10_E = math.log10(math.e)


class Formula(NamedTuple):
    """What all shards have in common."""

    rules: list[Rule]  # by order
    words: int  # in the vocabulary, before any is pruned
    outcomes: int  # V
    new_ids: Column | None  # uint32[words], where some are pruned
    store: Store


class Distribution(NamedTuple):
    """The probabilities of a hub's followers."""

    words: Column
    probabilities: Column  # float64


class EstimatedTable(NamedTuple):
    """As an NgramTable. Below the top order a pruned n-gram keeps its row, with NO_WORD, for its route."""

    starts: Column
    backoffs: Column
    words: Column
    log10s: Column
    routes: Column | None
    part_contexts: Array  # the first context of each part of the trie
    part_slots: Array  # the slots that each part's rows will take
    ngrams: int


class Estimated(NamedTuple):
    tables: list[EstimatedTable]
    distribution: Distribution | None  # of a hub


class Task(NamedTuple):
    tables: list[AdjustedTable]
    lowest_order: int
    is_hub: bool
    below: Distribution  # its hub's


class _Smoothing(NamedTuple):
    """A smoother's rule, as the kernel takes it."""

    counts: Array  # uint32[rows]
    kept: Array  # bool[rows]
    discounts: Array  # float64, by count from 0
    per_word: float
    flat: float
    backs_off: bool
    outcomes: int


def estimate(formula: Formula, task: Task, threads: int) -> Estimated:
    shorter = np.zeros(formula.words)
    shorter[np.asarray(task.below.words)] = np.asarray(task.below.probabilities)
    estimates = []
    for order, table in enumerate(task.tables, task.lowest_order):
        rule, rows = formula.rules[order - 1], len(table.words)
        kept = np.ones(rows, bool) if table.kept is None else np.asarray(table.kept)
        by_count = np.array([0.0, *rule.discounts])
        smoothing = _Smoothing(
            np.asarray(table.counts), kept, by_count, rule.per_word, rule.flat, rule.backs_off, formula.outcomes
        )
        starts, words = np.asarray(table.starts), np.asarray(table.words)
        result = NgramTable(starts, np.empty(len(starts) - 1, np.float32), words, np.empty(rows, np.float32))
        probabilities = np.empty(0 if table.routes is None else rows)
        arguments = np.asarray(table.suffixes), smoothing, shorter, probabilities, result
        over_spans(_smooth, group_bounds(starts), *arguments, threads=threads)
        if order == 1:
            result.log10s[BOS] = 0  # as KenLM writes it
        estimates.append(_stored(result, kept, table, formula))
        shorter = probabilities
    is_needed = task.is_hub and len(task.tables) and len(shorter)
    return Estimated(estimates, Distribution(task.tables[0].words, formula.store.keep(shorter)) if is_needed else None)


def _stored(result: NgramTable, kept: Array, table: AdjustedTable, formula: Formula) -> EstimatedTable:
    starts, words, log10s, keep = table.starts, table.words, result.log10s, formula.store.keep
    kept_starts = result.starts
    if table.kept is not None or formula.new_ids is not None:
        kept_starts = running_total(kept)[result.starts]
        ids = result.words if formula.new_ids is None else np.asarray(formula.new_ids)[result.words]
        if table.routes is None:
            starts, words, log10s = keep(kept_starts), keep(ids[kept]), log10s[kept]
        else:
            words = keep(np.where(kept, ids, np.uint32(NO_WORD)))
    contexts = result.starts[:-1].searchsorted(table.part_rows)
    slots = [slots_for(kept_starts[start : stop + 1], formula.outcomes + 1) for start, stop in pairwise(contexts)]
    columns = starts, keep(result.backoffs), words, keep(log10s), table.routes
    return EstimatedTable(*columns, contexts, np.array(slots, np.int64), int(kept_starts[-1]))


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
