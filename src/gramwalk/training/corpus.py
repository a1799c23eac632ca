"""Reading a training text into windows of ids, numbered by falling count."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import add_counts, gathered
from gramwalk.crews import Crew
from gramwalk.errors import GramwalkError, whole_number
from gramwalk.files import FileName, as_path
from gramwalk.storage import Column, Store
from gramwalk.text.reading import read_lines
from gramwalk.text.scanning import DOCUMENT_END, NO_CONTEXT, Scan, scan
from gramwalk.text.sources import encode
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.text.vocabulary import (
    BOS,
    EOS,
    MARKER_LISTING,
    MARKERS,
    NO_WORD,
    UNK,
    GrowingVocabulary,
    Vocabulary,
    ranked_listing,
    vocabulary_of,
)
from gramwalk.text.weights import MAX_WEIGHT, Block
from gramwalk.threads import map_in_order
from gramwalk.training import windows
from gramwalk.training.budget import Budget
from gramwalk.training.windows import Windows

ROUND = 1 << 20  # ids looked up between additions to the vocabulary
SAMPLED_WORDS = 1 << 15


class Corpus(NamedTuple):
    vocabulary: Vocabulary
    batches: list[Windows]


@dataclass(frozen=True)
class WordLimits:
    """Which words stay in the vocabulary. The others become `<unk>`."""

    listed: bytes | None  # a line each
    max_words: int | None
    min_count: int


def word_limits(
    listed: FileName | Iterable[str] | None, max_words: int | None, min_count: int, tokenizer: Tokenizer, encoding: str
) -> WordLimits:
    if isinstance(listed, str | os.PathLike):
        path = as_path(listed)
        lines = [line.strip(" \t") for lines in read_lines(path, encoding) for line in lines]
        for number, line in enumerate(lines, 1):
            if " " in line or "\t" in line:
                raise GramwalkError(f"Line {number} of {path} is {line!r:.60}: a vocabulary has one word a line.")
        listed = [line for line in lines if line]
    if listed is None:
        listing = None
    elif words := encode([listed], tokenizer)[0]:
        listing = tokenizer.normalise(words.decode()).encode().replace(b" ", b"\n") + b"\n"
    else:
        raise GramwalkError("The vocabulary lists no words: list some, or leave it out to keep all.")
    return WordLimits(
        listing,
        None if max_words is None else whole_number("max_words", max_words, 1),
        whole_number("min_count", min_count, 1),
    )


class Reader(NamedTuple):
    """What each task needs to read its share of the input."""

    tokenizer: Tokenizer
    order: int
    store: Store
    budget: Budget | None  # None on a cluster, whose workers see a part of the vocabulary each


class _Share(NamedTuple):
    """Some of the input, with its words numbered in order of first appearance."""

    batches: list[Windows]
    listing: Column  # uint8: its words, a line each
    counts: Column  # int64[words]


def read_corpus(
    shares: list[Callable[[], Iterator[Block]]], reader: Reader, limits: WordLimits, budget: Budget, crew: Crew
) -> Corpus:
    """Each of `shares` gives some of the input's blocks, on whichever machine calls it."""
    parts = crew.run("Reading", partial(_read_share, reader), shares)
    if not any(part.batches for part in parts):
        raise GramwalkError("The corpus is empty: give text with at least one word in it.")
    vocabulary, new_ids = _chosen_words(parts, limits, budget, reader.store)
    tasks = [(batch, ids) for part, ids in zip(parts, new_ids, strict=True) for batch in part.batches]
    del parts
    return Corpus(vocabulary, crew.run("Numbering words", partial(_renumbered, reader.store), tasks))


def _read_share(reader: Reader, blocks: Callable[[], Iterator[Block]], threads: int) -> _Share:
    growing, counts, total = GrowingVocabulary(), np.zeros(0, np.int64), 0.0
    growing.add(MARKER_LISTING)
    batches, unread = [], map(reader.budget.check_block, blocks()) if reader.budget else blocks()
    for scans in _rounds(unread, reader.tokenizer, growing, threads):
        seen = growing.snapshot()
        if reader.budget and not reader.budget.can_read(seen.size, len(seen.spelling)):
            reader.budget.check(*_final_size(seen, unread, reader.tokenizer))
        if seen.size > len(counts):
            counts = np.concatenate([counts, np.zeros(seen.size + seen.size // 2 - len(counts), np.int64)])
        for batch in _windows_of(scans, reader.order):
            weights = windows.weights_of([batch])
            total += batch.size if weights is None else np.abs(weights).sum(dtype=float)
            if total > 1000 * MAX_WEIGHT:
                raise GramwalkError(f"The weights add up to over {1000 * MAX_WEIGHT:.0e}, the limit: scale them down.")
            add_counts(windows.column_of([batch], 0), counts, weights)
            batches.append(windows.stored(batch, reader.store))
    seen = growing.snapshot()
    listing = np.frombuffer(seen.listing(), np.uint8).copy()
    return _Share(batches, reader.store.keep(listing), reader.store.keep(counts[: seen.size].copy()))


def _final_size(seen: Vocabulary, unread: Iterator[Block], tokenizer: Tokenizer) -> tuple[int, int]:
    """The words and letters that a vocabulary would grow to, from a sample of the new words that is chosen by hash."""
    sample: set[bytes] = set()
    one_in = 1
    for block in unread:
        strangers = set(scan(block.packed, tokenizer, seen).strangers.splitlines())
        sample.update(word for word in strangers if not zlib.crc32(word) % one_in)
        while len(sample) > SAMPLED_WORDS:
            one_in *= 2
            sample = {word for word in sample if not zlib.crc32(word) % one_in}
    return seen.size + one_in * len(sample), len(seen.spelling) + one_in * (sum(map(len, sample)) + len(sample))


def _rounds(
    blocks: Iterator[Block], tokenizer: Tokenizer, growing: GrowingVocabulary, threads: int
) -> Iterator[list[tuple[Block, Array]]]:
    """Blocks with their ids, some at a time.

    Threads look up the words known so far. The new ones are added between rounds, when nothing reads the table.
    """

    def look_up(vocabulary: Vocabulary, block: Block) -> tuple[Block, Scan]:
        is_text = not block.lists_ngrams
        ids, strangers = scan(block.packed, tokenizer, vocabulary, bos=is_text, eos=is_text)
        return block._replace(packed=b""), Scan(ids.copy(), strangers)

    round_size = 1
    while scans := list(map_in_order(partial(look_up, growing.snapshot()), islice(blocks, round_size), threads)):
        for _, (ids, strangers) in scans:
            ids[ids == NO_WORD] = growing.add(strangers)
        yield [(block, ids) for block, (ids, _) in scans]
        round_size = min(2 * round_size, 1 + round_size * ROUND // (1 + sum(len(scan.ids) for _, scan in scans)), 64)


def _windows_of(scans: list[tuple[Block, Array]], order: int) -> list[Windows]:
    blocks, texts = zip(*scans, strict=True)
    if blocks[0].weights is None:
        return windows.of_sentences(list(texts), None, order)
    ids, weights = np.concatenate(texts), np.concatenate([np.asarray(block.weights) for block in blocks])
    ends = np.flatnonzero(ids == DOCUMENT_END)
    lengths = np.diff(ends, prepend=-1) - 1
    if blocks[0].lists_ngrams:
        lengths -= ids[ends - lengths] == NO_CONTEXT
        listed = windows.of_ngrams(ids[ids < DOCUMENT_END], lengths, weights, order)
        return [listed] * (listed.size > 0)
    is_blank = (lengths == 2) & (ids[ends - 2] == BOS) & (ids[ends - 1] == EOS)
    is_kept = np.repeat(~is_blank, lengths)
    return windows.of_sentences([ids[ids != DOCUMENT_END][is_kept]], weights.repeat(lengths)[is_kept], order)


def _chosen_words(
    parts: list[_Share], limits: WordLimits, budget: Budget, store: Store
) -> tuple[Vocabulary, list[Column]]:
    """The vocabulary, and for each part the id that each of its words has there."""
    growing = GrowingVocabulary()
    growing.add(MARKER_LISTING + (limits.listed or b""))
    listed = growing.snapshot().size
    shared_ids = []
    for part in parts:
        shared_ids.append(store.keep(growing.add(np.asarray(part.listing).tobytes())))
        budget.check(growing.snapshot().size, len(growing.snapshot().spelling))
    listing, counts = growing.snapshot().listing(), np.zeros(growing.snapshot().size, np.int64)
    del growing
    for part, ids in zip(parts, shared_ids, strict=True):
        counts[np.asarray(ids)] += np.asarray(part.counts)

    candidates = np.arange(len(MARKERS), len(counts) if limits.listed is None else listed)
    if limits.min_count > 1:
        candidates = candidates[counts[candidates] >= min(limits.min_count, np.iinfo(np.int64).max)]
    listing, kept = ranked_listing(listing, candidates, counts, limits.max_words)
    new_ids = np.full(len(counts), UNK, np.uint32)
    new_ids[kept] = np.arange(len(kept))
    return vocabulary_of(listing), [store.keep(new_ids[np.asarray(ids)]) for ids in shared_ids]


def _renumbered(store: Store, task: tuple[Windows, Column], threads: int) -> Windows:
    batch, new_ids = task
    return batch._replace(ids=store.keep(gathered(np.asarray(new_ids), np.asarray(batch.ids), threads=threads)))
