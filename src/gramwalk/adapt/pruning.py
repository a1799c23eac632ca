"""Relative-entropy pruning (Stolcke 1998, "Entropy-based pruning of backoff language models").

An n-gram's worth is the rise in the model's own cross-entropy if it alone were dropped. Here it is also at least that
of each n-gram whose prefix or suffix it is, so that whatever is kept keeps those too.
"""

from itertools import pairwise

import numpy as np

from gramwalk import progress
from gramwalk.adapt.families import (
    AHEAD,
    LN_10,
    NOISE,
    SPAN,
    Family,
    damaged,
    is_outcome,
    left_over,
    next_family,
    normalise,
    probability_at,
    unigram_family,
    unigrams_of,
)
from gramwalk.arrays import Array
from gramwalk.bulk import running_total
from gramwalk.formats.contents import Contents
from gramwalk.jit import as_int, kernel
from gramwalk.jit.intrinsics import prefetch
from gramwalk.text.vocabulary import BOS, EOS
from gramwalk.threads import even_bounds, over_spans
from gramwalk.trie.building import NgramTable, build_trie
from gramwalk.trie.layout import Trie, backoff_at, children, level_of, log10_at, word_at

EMPTY = -1.0  # the worth of a slot without an n-gram
STEPS = 6  # of the bigrams' Markov chain
IMPOSSIBLE = -99.0  # stands for any lower log10


def pruned(contents: Contents, threshold: float | None, ngrams: int | None, threads: int) -> Contents:
    """Keep what raises perplexity by at least the share `threshold`, or else the `ngrams` of most worth."""
    trie = contents.trie
    worths = _worths(trie, threads)
    if threshold is not None:
        kept = [worth >= np.log1p(threshold) for worth in worths]
    else:
        kept = _best(worths, min(ngrams or 0, sum(contents.ngrams)) - trie.slots[0])
    del worths
    kept[:0] = [np.ones(1, bool), np.ones(trie.slots[0], bool)]
    tables = [_kept_children(trie, order, kept[order], kept[order + 1]) for order in range(trie.order)]
    sizes = [len(table.words) for table in tables]
    normalise(smaller := build_trie(tables, threads), threads)
    how = {"pruned_from": sum(contents.ngrams), "threshold": threshold}
    return contents._replace(trie=smaller, ngrams=sizes, training=contents.training | how)


def _worths(trie: Trie, threads: int) -> list[Array]:
    """float32[slots] for each order from 2, in nats."""
    chances = _word_chances(trie)  # the log10 of each context, by the chain rule
    families, worths = [unigram_family(trie)], [np.zeros(trie.slots[0], np.float32)]
    for order in range(1, trie.order):
        progress.report("Weighing n-grams", order - 1, trie.order - 1)
        families.append(family := next_family(families[-1], threads))
        worths.append(np.full(trie.slots[order], EMPTY, np.float32))
        longer_chances = np.empty(trie.slots[order] * (order + 1 < trie.order), np.float32)
        over_spans(_weigh, family.bounds, family, chances, worths[-1], longer_chances, threads=threads)
        chances = longer_chances
    for order in range(trie.order - 1, 1, -1):
        family = families.pop()
        over_spans(_pass_down, family.bounds, family, worths[order], worths[order - 1], threads=1)
    return worths[1:]


def _word_chances(trie: Trie) -> Array:
    """The log10 of each word's share of text written by the bigrams, which its unigram need not be.

    Kneser-Ney's unigrams make common words far too rare, so that their n-grams would be undervalued.
    """
    _, log10s, backoffs = unigrams_of(trie)
    unigrams, weights = (10 ** values.astype(float).clip(IMPOSSIBLE, -IMPOSSIBLE) for values in (log10s, backoffs))
    unigrams[BOS] = 0
    chances = unigrams
    for _ in range(STEPS * (trie.order > 1)):
        contexts = chances.copy()
        contexts[[BOS, EOS]] = chances[EOS], 0  # a sentence opens as often as one ends
        chances = (contexts @ weights) * unigrams
        over_spans(_add_bigrams, even_bounds(len(chances), SPAN), trie, contexts, unigrams, chances, threads=1)
        chances = chances.clip(10**IMPOSSIBLE)
        chances /= chances.sum()
    chances[BOS] = chances[EOS]
    return np.asarray(np.log10(chances), np.float32)


def _best(worths: list[Array], count: int) -> list[Array]:
    """Masks of exactly `count` n-grams. Ties go to the lower order, so no prefix or suffix is left behind."""
    every = np.concatenate([np.array([np.inf], np.float32), *worths])
    every.partition(place := max(len(every) - 1 - count, 0))
    least, masks = max(every[place], 0), []
    ties = count - sum(np.count_nonzero(worth > least) for worth in worths)
    for worth in worths:
        masks.append(worth > least)
        masks[-1][tied := np.flatnonzero(worth == least)[:ties]] = True
        ties -= len(tied)
    return masks


def _kept_children(trie: Trie, order: int, contexts: Array, kept: Array) -> NgramTable:
    """The table of the next order. Its contexts and its rows are in the order of their slots."""
    slots, rows = np.flatnonzero(contexts), np.count_nonzero(kept)
    sizes, words, log10s = np.empty(len(slots), np.uint32), np.empty(rows, np.uint32), np.empty(rows, np.float32)
    row = 0
    for start, stop in pairwise(even_bounds(len(slots))):
        row += _extract(trie, order, slots[start:stop], kept, sizes[start:stop], words[row:], log10s[row:])
    if row != rows:
        raise damaged()
    return NgramTable(running_total(sizes), np.zeros(len(slots), np.float32), words, log10s)


@kernel
def _add_bigrams(start: int, stop: int, trie: Trie, contexts: Array, unigrams: Array, chances: Array) -> None:
    """Add what the listed bigrams give to each word, beyond what backing off would."""
    level, above = level_of(trie, 1), level_of(trie, 2)
    for context in range(start, stop):
        first, size = children(level, context, above)
        weight = np.exp(LN_10 * min(backoff_at(level, context), -IMPOSSIBLE))
        for slot in range(first, first + size):
            if is_outcome(above, slot):
                word = word_at(above, slot)
                chances[word] += contexts[context] * (probability_at(above, slot) - weight * unigrams[word])


@kernel
def _weigh(start: int, stop: int, family: Family, chances: Array, worths: Array, longer_chances: Array) -> None:
    level, above = level_of(family.trie, family.order), level_of(family.trie, family.order + 1)
    for context in range(start, stop):
        first, size = children(level, context, above)
        if size == 0:
            continue
        left, lower_left = left_over(family, level, above, context)
        left, lower_left = max(left, NOISE), max(lower_left, NOISE)
        ln_backoff, chance = np.log(left / lower_left), np.exp(LN_10 * chances[context])
        for slot in range(first, first + size):
            worths[slot] = 0.0 if word_at(above, slot) < above.words else EMPTY
            if len(longer_chances):
                longer_chances[slot] = chances[context] + log10_at(above, slot)
            if is_outcome(above, slot):
                ln_own = LN_10 * max(log10_at(above, slot), IMPOSSIBLE)
                ln_lower = LN_10 * max(log10_at(level, as_int(family.suffixes[slot])), IMPOSSIBLE)
                own = np.exp(ln_own)
                ln_new_backoff = np.log((left + own) / (lower_left + np.exp(ln_lower)))
                rise = own * (ln_own - ln_lower - ln_new_backoff) + left * (ln_backoff - ln_new_backoff)
                worths[slot] = chance * rise if rise > 0 else 0.0


@kernel
def _pass_down(start: int, stop: int, family: Family, worths: Array, shorter: Array) -> None:
    level, above = level_of(family.trie, family.order), level_of(family.trie, family.order + 1)
    for context in range(start, stop):
        first, size = children(level, context, above)
        for slot in range(first, first + size):
            prefetch(shorter, family.suffixes[min(slot + 4 * AHEAD, above.slots - 1)])
            suffix = family.suffixes[slot]
            shorter[context], shorter[suffix] = max(shorter[context], worths[slot]), max(shorter[suffix], worths[slot])


@kernel
def _extract(trie: Trie, order: int, contexts: Array, kept: Array, sizes: Array, words: Array, log10s: Array) -> int:
    """Write the kept children of some contexts, and give how many they are."""
    level, above = level_of(trie, order), level_of(trie, order + 1)
    row = 0
    for index in range(len(contexts)):
        first, size = children(level, contexts[index], above)
        first_row = row
        for slot in range(first, first + size):
            if kept[slot] and row < len(words):
                words[row], log10s[row] = min(word_at(above, slot), above.words - 1), log10_at(above, slot)
                row += 1
        sizes[index] = row - first_row
    return row
