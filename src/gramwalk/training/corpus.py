"""Reading a training text into one array of ids, numbered by falling count."""

import os
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError, whole_number
from gramwalk.files import FileName, as_path
from gramwalk.histogram import histogram
from gramwalk.text.reading import read_lines
from gramwalk.text.scanning import scan
from gramwalk.text.sources import encode
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.text.vocabulary import (
    EOS,
    MARKER_LISTING,
    MARKERS,
    NO_WORD,
    UNK,
    GrowingVocabulary,
    Vocabulary,
    vocabulary_of,
)
from gramwalk.threads import even_bounds, map_in_order, over_spans

MAX_TOKENS = (1 << 32) - 2  # with sentence markers; positions and counts are uint32


class Corpus(NamedTuple):
    vocabulary: Vocabulary
    text: Array  # uint32: `</s>`, and then `<s> ... </s>` for each sentence
    counts: Array  # uint32[words], without the opening `</s>`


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


def read_corpus(blocks: Iterator[bytes], tokenizer: Tokenizer, limits: WordLimits, threads: int) -> Corpus:
    growing = GrowingVocabulary()
    growing.add(MARKER_LISTING + (limits.listed or b""))
    listed = growing.snapshot().size
    ids = _read_ids(blocks, tokenizer, growing, threads)
    seen = growing.snapshot()
    counts = histogram(ids, seen.size)

    words = seen.listing().split(b"\n")
    candidates = np.arange(len(MARKERS), seen.size if limits.listed is None else listed)
    if limits.min_count > 1:
        candidates = candidates[counts[candidates] >= min(limits.min_count, MAX_TOKENS)]
    kept = np.concatenate([np.arange(len(MARKERS)), _ranked(candidates, counts, words)[: limits.max_words]])
    new_ids = np.full(seen.size, UNK, np.uint32)
    new_ids[kept] = np.arange(len(kept))

    vocabulary = vocabulary_of(b"\n".join([*map(words.__getitem__, kept.tolist()), b""]))
    return Corpus(vocabulary, _renumbered(ids, new_ids, threads), np.bincount(new_ids, counts).astype(np.uint32))


def _read_ids(blocks: Iterator[bytes], tokenizer: Tokenizer, growing: GrowingVocabulary, threads: int) -> Array:
    """The text, with its words numbered in order of first appearance.

    Threads look up the words known so far. The new ones are added between rounds, when nothing reads the table.
    """
    text, round_size = array("I"), 1
    while True:
        look_up = partial(scan, tokenizer=tokenizer, vocabulary=growing.snapshot())
        scans = list(map_in_order(look_up, islice(blocks, round_size), threads))
        if not scans:
            break
        for ids, strangers in scans:
            ids[ids == NO_WORD] = growing.add(strangers)
            text.frombytes(ids.view(np.uint8).data)
        if len(text) > MAX_TOKENS:
            raise GramwalkError(f"The corpus has more than {MAX_TOKENS:,} tokens, the limit: train on a part of it.")
        round_size = min(2 * round_size, 16 * threads)
    if not text:
        raise GramwalkError("The corpus is empty: give text with at least one word in it.")
    return np.frombuffer(text, np.uint32)


def _ranked(ids: Array, counts: Array, words: list[bytes]) -> Array:
    """By falling count, ties by bytes."""
    heads = np.array(words, "S8").view(">u8")  # sorting by these first leaves Python's sort little to do
    alphabetical = np.array(sorted(ids[heads[ids].argsort()].tolist(), key=words.__getitem__), np.int64)
    return alphabetical[np.argsort(~counts[alphabetical], kind="stable")]


def _renumbered(ids: Array, new_ids: Array, threads: int) -> Array:
    text = np.empty(1 + len(ids), np.uint32)
    text[0] = EOS

    def renumber(start: int, stop: int) -> None:
        new_ids.take(ids[start:stop], out=text[1:][start:stop], mode="clip")

    over_spans(renumber, even_bounds(len(ids)), threads=threads)
    return text
