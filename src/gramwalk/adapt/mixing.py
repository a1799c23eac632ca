"""Linear interpolation, as one back-off model that lists every n-gram that any of its parts lists."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.adapt.families import LN_10, normalise, unigrams_of
from gramwalk.arrays import Array
from gramwalk.bulk import gathered
from gramwalk.errors import GramwalkError
from gramwalk.formats.assembly import Assembly, Linked
from gramwalk.formats.contents import Contents
from gramwalk.text.scanning import NO_CONTEXT, scan
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.text.vocabulary import (
    BOS,
    MARKERS,
    NO_WORD,
    UNK,
    GrowingVocabulary,
    Vocabulary,
    ranked_listing,
    vocabulary_of,
)
from gramwalk.threads import even_bounds, map_in_order
from gramwalk.trie.layout import Trie
from gramwalk.trie.listing import Listing, list_ngrams
from gramwalk.trie.scoring import score_each

PIECE = 1 << 17  # words scored at a time
MOST_ROUNDS = 2000
SETTLED = 1e-7  # no weight moves further in the last round
LEAST_WEIGHT = 1e-9  # so that tuning leaves every word possible


class Part(NamedTuple):
    """A model within a vocabulary that all share."""

    trie: Trie
    shared_ids: Array  # uint32[its words]
    own_ids: Array  # uint32[shared words]; NO_WORD for those that it lacks


def tuned_weights(models: list[Contents], tokenizer: Tokenizer, blocks: Iterator[bytes], threads: int) -> Array:
    """The weights under which packed text is likeliest, by expectation maximisation."""
    vocabulary = _union(models)
    parts = [_part(model, vocabulary) for model in models]

    def probabilities(block: bytes) -> Array:
        ids = scan(block, tokenizer, vocabulary).ids
        ids[ids == NO_WORD] = UNK
        return np.array([_probabilities(part, ids)[ids != BOS] for part in parts])

    chances = np.hstack([np.empty((len(parts), 0)), *map_in_order(probabilities, blocks, threads)])
    chances = np.ascontiguousarray(chances[:, chances.any(axis=0)])
    if not chances.size:
        raise GramwalkError("The text to tune on is empty: give text with at least one word in it.")
    chances /= chances.max(axis=0)
    weights = np.full(len(parts), 1 / len(parts))
    for done in range(MOST_ROUNDS):
        progress.report("Tuning the weights", done, None)
        shares = weights * (chances @ (1 / (weights @ chances)))  # of all tokens, that each model accounts for
        before, weights = weights, np.maximum(shares / shares.sum(), LEAST_WEIGHT)
        if np.abs(weights - before).max() < SETTLED:
            break
    return np.asarray(weights / weights.sum())


def mixed(models: list[Contents], weights: Array, tokenizer: Tokenizer, threads: int) -> Contents:
    """The weights sum to 1. A model of weight 0 leaves no trace, for its words would be impossible."""
    training = {"source": "mixture", "weights": weights.tolist()}
    models, weights = [model for model, weight in zip(models, weights, strict=True) if weight], weights[weights > 0]
    vocabulary, log10s = _unigrams(models, weights)
    parts = [_part(model, vocabulary) for model in models]
    top = max(model.trie.order for model in models)
    counts = [sum(sum(model.ngrams[order : order + 1]) for model in models) for order in range(top)]
    assembly = Assembly(counts, vocabulary, np.arange(vocabulary.size), log10s, np.zeros_like(log10s))

    def linked(order: int, job: tuple[int, tuple[int, int]]) -> Linked:
        return assembly.link(_new_ngrams(parts, weights, order, *job))

    def batches(order: int) -> Iterator[Linked]:
        sizes = (sum(part.trie.slots[order - 1 : order]) for part in parts)
        jobs = [
            (index, span) for index, size in enumerate(sizes) for span in pairwise(even_bounds(size, PIECE // order))
        ]
        for done, batch in enumerate(map_in_order(partial(linked, order), jobs, threads)):
            progress.report(f"Mixing {order}-grams", done, len(jobs))
            yield batch

    for order in range(2, top + 1):
        assembly.add_order(batches(order))
    contents = assembly.contents("mixture", threads)
    normalise(contents.trie, threads)
    return contents._replace(tokenizer=tokenizer, training=training)


def _union(models: list[Contents]) -> Vocabulary:
    growing = GrowingVocabulary()
    for model in models:
        growing.add(model.vocabulary.listing())
    return growing.snapshot()


def _part(model: Contents, vocabulary: Vocabulary) -> Part:
    shared_ids, own_ids = vocabulary.ids_of(model.vocabulary.listing()), np.full(vocabulary.size, NO_WORD, np.uint32)
    own_ids[shared_ids] = np.arange(len(shared_ids))
    return Part(model.trie, shared_ids, own_ids)


def _unigrams(models: list[Contents], weights: Array) -> tuple[Vocabulary, Array]:
    """The mixture's words, likeliest first, and their log10s."""
    union = _union(models)
    chances = np.zeros(union.size)
    for model, weight in zip(models, weights, strict=True):
        log10s = unigrams_of(model.trie).log10s
        chances[_part(model, union).shared_ids] += weight * 10 ** log10s.astype(float)
    chances[BOS] = 1
    listing, ranked = ranked_listing(union.listing(), np.arange(len(MARKERS), union.size), chances)
    return vocabulary_of(listing), _log10s(chances[ranked])


def _new_ngrams(parts: list[Part], weights: Array, order: int, index: int, span: tuple[int, int]) -> Listing:
    """Those in some slots of one part that no earlier part lists, with their mixed log10s."""
    words, log10s, _ = list_ngrams(*span, parts[index].trie, order)
    shared = gathered(parts[index].shared_ids, words.reshape(-1)).reshape(words.shape)
    chances = weights[index] * np.exp(LN_10 * log10s.astype(float))
    is_new = np.ones(len(words), bool)
    is_new[np.flatnonzero(words[:, 1:] == BOS) // (order - 1)] = False  # no text can reach these
    for other, (trie, _, own_ids) in enumerate(parts):
        if other == index:
            continue
        # Only rows whose last word it knows, and only as many words as it can use.
        rows = np.flatnonzero(is_new & (own_ids[shared[:, -1]] != NO_WORD))
        length = min(order, trie.order)
        stream = np.full((len(rows), 1 + length), NO_CONTEXT, np.uint32)
        stream[:, 1:] = own_ids[shared[rows, -length:]]
        own_log10s, matched = (values[length :: length + 1] for values in score_each(stream.reshape(-1), trie))
        chances[rows] += weights[other] * np.exp(LN_10 * own_log10s)
        if other < index:
            listed = np.flatnonzero(matched == order)
            is_new[rows[listed[(stream[listed] != NO_WORD).all(axis=1)]]] = False
    log10s = _log10s(chances[is_new])
    return Listing(shared.compress(is_new, axis=0), log10s, np.zeros_like(log10s))


def _probabilities(part: Part, ids: Array) -> Array:
    own_ids = gathered(part.own_ids, ids)
    return np.where(own_ids == NO_WORD, 0.0, np.exp(LN_10 * score_each(own_ids, part.trie)[0]))


def _log10s(chances: Array) -> Array:
    with np.errstate(divide="ignore"):
        log10s: Array = np.log10(np.minimum(chances, 1)).astype(np.float32)
    return log10s
