"""The form in which a corpus is counted: each predicted token with the words before it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.storage import Column, Store, joined
from gramwalk.text.vocabulary import EOS
from gramwalk.threads import even_bounds

BATCH = 1 << 19  # windows


class Windows(NamedTuple):
    """Column 0 holds the tokens, column 1 the word before each, and so on. No n-gram reaches back to an EOS."""

    ids: Column  # uint32
    firsts: tuple[int, ...]  # where each column starts in `ids`
    size: int
    weights: Column | None  # int64; None where each window counts once


def column_of(batches: list[Windows], age: int) -> Array:
    return joined([batch.ids[batch.firsts[age] :][: batch.size] for batch in batches], np.uint32)


def weights_of(batches: list[Windows]) -> Array | None:
    weights = [batch.weights for batch in batches if batch.weights is not None]
    return joined(weights, np.int64) if weights else None


def stacked(columns: Array, weights: Array | None) -> Windows:
    """Of uint32[columns, windows]."""
    size = columns.shape[1]
    return Windows(columns.reshape(-1), tuple(age * size for age in range(len(columns))), size, weights)


def of_sentences(texts: list[Array], weights: Array | None, order: int) -> list[Windows]:
    """Each column is the text itself, shifted. A long sentence runs on through several batches."""
    ids, firsts = np.concatenate([np.full(order - 1, EOS, np.uint32), *texts]), tuple(range(order - 1, -1, -1))
    return [
        Windows(ids[start : stop + order - 1], firsts, stop - start, None if weights is None else weights[start:stop])
        for start, stop in pairwise(even_bounds(len(ids) - order + 1, BATCH))
    ]


def of_ngrams(words: Array, lengths: Array, counts: Array, order: int) -> Windows:
    """Windows that give each listed n-gram exactly its count. `words` has the n-grams one after another.

    A window adds its weight to all its suffixes, which are listed with counts of their own. So a second window, without
    the first word, takes that back. A third, of no weight, makes the n-gram a context even if nothing follows it.
    """
    ends, fits = lengths.cumsum() - 1, lengths <= order
    ends, lengths, counts = ends[fits], lengths[fits], counts[fits]
    ages = np.arange(order)[:, None]
    whole = np.where(ages < lengths, words.take(ends - ages, mode="clip"), np.uint32(EOS))
    has_suffix, is_context = lengths > 1, (lengths < order) & (whole[0] != EOS)
    suffixes = np.where(ages < lengths - 1, whole, np.uint32(EOS))[:, has_suffix]
    contexts = np.roll(whole[:, is_context], 1, axis=0)  # their last column is EOS
    weights = np.concatenate([counts, -counts[has_suffix], np.zeros(contexts.shape[1], np.int64)])
    return stacked(np.ascontiguousarray(np.hstack([whole, suffixes, contexts])), weights)


def stored(batch: Windows, store: Store) -> Windows:
    weights = None if batch.weights is None else store.keep(np.asarray(batch.weights))
    return batch._replace(ids=store.keep(np.asarray(batch.ids)), weights=weights)
