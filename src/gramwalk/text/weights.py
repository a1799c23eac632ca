"""Training input in which each sentence or n-gram comes with a count."""

import math
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, islice
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError, whole_number
from gramwalk.text.batches import Fault
from gramwalk.text.records import TEXT, Reading, Records
from gramwalk.text.scanning import pack_documents
from gramwalk.text.sources import Source, encode, files_of, items_of, source_blocks
from gramwalk.text.tokenizers import ASCII_SPACES, Exact, Tokenizer

MAX_WEIGHT = 10**15
PAIRS = 4096  # taken at a time
WHOLE_NUMBER = re.compile(r"\s*\d{1,16}(?:\.0{1,2}|(?:\.\d+)?[eE]\+?\d\d?)?\s*", re.ASCII)  # 1.000 may be a thousand
FIRST_FIELD = re.compile(r"\s*(\S+)\s?(.*)", re.DOTALL)

Pairs: TypeAlias = tuple[Sequence[Any], list[int]]  # texts, and their weights


class Block(NamedTuple):
    packed: bytes  # lines; or, with weights, documents
    weights: Array | None = None  # int64, one a document
    lists_ngrams: bool = False  # its documents are n-grams, not sentences


class Weighting(NamedTuple):
    weights: str | None = None  # "first" or "last" on a line, or a record's field
    counts: bool = False  # each line is an n-gram and then its count

    def checked(self) -> "Weighting":
        if self.weights is not None and not isinstance(self.weights, str):
            raise GramwalkError(
                'weights must be "first", "last" or a field\'s name: pair each sentence with its weight instead.'
            )
        return Weighting(self.weights, bool(self.counts))


def training_blocks(
    source: Source, tokenizer: Tokenizer, how: Reading, weighting: Weighting, order: int, out: Path | None
) -> Iterator[Block]:
    items = iter(source.items() if isinstance(source, Mapping) else items_of(source))
    opening = list(islice(items, 1))
    items = chain(opening, items)
    if weighting == Weighting() and not any(map(_is_pair, opening)):
        return map(Block, source_blocks(items, tokenizer, how, out))
    sets: Iterable[tuple[str, Iterable[Pairs]]] = [("The input", _given_pairs(items))]
    if any(isinstance(item, os.PathLike) for item in opening):
        are_lines = how.field is None and weighting.weights in (None, "first", "last")  # even if named .tsv
        files = (Records(path, how, is_text=are_lines) for path in files_of(items, out))
        sets = ((records.name, _file_pairs(records, weighting.weights or "last")) for records in files)
    return chain.from_iterable(
        _ngram_blocks(pairs, tokenizer, order, name) if weighting.counts else _sentence_blocks(pairs, tokenizer)
        for name, pairs in sets
    )


def _is_pair(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], Real)


def _given_pairs(items: Iterator[Any]) -> Iterator[Pairs]:
    while pairs := list(islice(items, PAIRS)):
        for pair in pairs:
            if not _is_pair(pair):
                raise GramwalkError(f"Expected a text and its weight, not {pair!r:.60}: give one for each.")
        weights = [int(weight) if isinstance(weight, float) and weight.is_integer() else weight for _, weight in pairs]
        yield [text for text, _ in pairs], [whole_number("Each weight", weight, 0, MAX_WEIGHT) for weight in weights]


def _file_pairs(records: Records, place: str) -> Iterator[Pairs]:
    if records.kind == TEXT and place not in ("first", "last"):
        raise GramwalkError(
            f'{records.name} is plain text, so its weights are "first" or "last" on each line, not {place!r:.40}.'
        )
    for (texts, *fields), numbers, _ in records.texts(place):
        if not fields:
            filled = list(map(str.strip, texts))
            numbers, cuts = (
                list(compress(numbers, filled)),
                [_cut_weight(line, place) for line in compress(texts, filled)],
            )
            texts, fields = [text for text, _ in cuts], [[weight for _, weight in cuts]]
        if _are_short_integers(fields[0]):  # the usual case, quickly
            yield texts, list(map(int, fields[0]))
        else:
            yield (
                texts,
                [_weight(value, records.place(number)) for value, number in zip(fields[0], numbers, strict=True)],
            )


def _are_short_integers(values: list[Any]) -> bool:
    if not set(map(type, values)) <= {str, int}:
        return False
    spelled = list(map(str, values))
    return all(map(str.isdecimal, spelled)) and max(map(len, spelled), default=0) < 16


def _weight(given: object, place: str) -> int:
    is_number = not isinstance(given, list | dict) and WHOLE_NUMBER.fullmatch(str(given))
    value = float(str(given)) if is_number else math.inf
    if value > MAX_WEIGHT or not value.is_integer():
        cause = given.cause if isinstance(given, Fault) else f"has {reprlib.repr(given):.40} for a count"
        raise GramwalkError(f"{place} {cause}: give a whole number from 0 to 10^15.")
    return int(value)


def _cut_weight(line: str, place: str) -> tuple[str, str]:
    """A line's text and its weight, without the one space or tab between them."""
    if place == "first":
        match = FIRST_FIELD.match(line)
        assert match  # the line is not blank
        return match[2], match[1]
    text, _, weight = line.rstrip(ASCII_SPACES).replace("\t", " ").rpartition(" ")
    return text, weight


def _sentence_blocks(pairs: Iterable[Pairs], tokenizer: Tokenizer) -> Iterator[Block]:
    for texts, weights in pairs:
        if seen := [text for text, weight in zip(texts, weights, strict=True) if weight]:
            yield Block(pack_documents(encode(seen, tokenizer)), np.array(list(filter(None, weights)), np.int64))


def _ngram_blocks(pairs: Iterable[Pairs], tokenizer: Tokenizer, order: int, name: str) -> Iterator[Block]:
    """The n-grams are tokens already."""
    longest, is_closed = 0, True  # whether all the longest open a sentence, so that none could be longer
    for texts, weights in pairs:
        lines = [tokenizer.cased(text) if isinstance(text, str) else tokenizer.line_of(text) for text in texts]
        ngrams = encode(lines, Exact())
        lengths = np.fromiter(map(len, map(bytes.split, ngrams)), int, len(ngrams))
        if not lengths.all():
            raise GramwalkError(f"{name} has a count without an n-gram: remove it.")
        if (most := int(lengths.max(initial=0))) >= longest:
            openings = (ngram.split(maxsplit=1)[0] for ngram in compress(ngrams, (lengths == most).tolist()))
            longest, is_closed = most, (is_closed or most > longest) and all(word == b"<s>" for word in openings)
        if any(weights):
            yield Block(pack_documents(compress(ngrams, weights)), np.array(list(filter(None, weights))), True)
    if longest < order and not is_closed:
        raise GramwalkError(f"{name} has counts only up to order {longest}: ask for that order, not {order}.")
