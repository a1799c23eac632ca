"""Our own model file, as docs/file-format.md describes it."""

import json
import os
import struct
import zlib
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError, whole_number
from gramwalk.formats.contents import Contents
from gramwalk.formats.image import Image, let_go
from gramwalk.text.choosing import recorded_tokenizer
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.text.vocabulary import MARKERS, PADDING, Vocabulary
from gramwalk.trie.layout import MAX_ORDER, assemble

MAGIC = b"\x89gram\r\n\0"
VERSION = 2  # version 1 lacks the tokenizer's definition and quantised levels
OPENING = struct.Struct("<8sIII")  # magic, version, the header's length and its checksum
CHECKSUM = struct.Struct("<I")
ALIGNMENT = 64
ARRAYS = {"definition": "u1", "spelling": "u1", "offsets": "<i8", "table": "<u8", "bases": "<i8", "cells": "<u4"}

ALWAYS_VERIFIED = 1 << 24  # a file of up to this many bytes is checked whenever it is opened
PIECE = 1 << 22  # bytes written or checked at a time


class Outline(NamedTuple):
    """A trie without its cells."""

    slots: list[int]
    block_bits: int
    bases: Array
    cells: int
    is_quantised: bool


def write(contents: Contents, file: BinaryIO) -> None:
    opening, trie = _front_of(contents), contents.trie
    checksum = position = 0
    for piece in chain(_pieces(np.frombuffer(opening, np.uint8)), _pieces(trie.cells.view(np.uint8), len(opening))):
        progress.report("Writing the model", position, len(opening) + trie.cells.nbytes)
        file.write(piece)
        checksum, position = zlib.crc32(piece, checksum), position + len(piece)
    file.write(_ending(position, checksum))


def size_of(contents: Contents) -> int:
    """In bytes, if it were written."""
    size = len(_front_of(contents)) + contents.trie.cells.nbytes
    return size + len(_ending(size, 0))


def complete(file: BinaryIO, opening: bytes) -> None:
    """Finish a file that has its cells, after a gap for the `front`."""
    file.write(opening)
    checksum, size = zlib.crc32(opening), os.fstat(file.fileno()).st_size
    while piece := file.read(PIECE):
        progress.report("Writing the model", file.tell(), size)
        checksum = zlib.crc32(piece, checksum)
    file.write(_ending(size, checksum))
    file.flush()
    os.fsync(file.fileno())


def front(
    tokenizer: Tokenizer, vocabulary: Vocabulary, outline: Outline, ngrams: list[int], training: dict[str, Any]
) -> bytes:
    """All that comes before the cells."""
    arrays = [
        array.reshape(-1) for array in (np.frombuffer(tokenizer.definition, np.uint8), *vocabulary, outline.bases)
    ]
    description = {
        "tokenizer": {"name": tokenizer.name, "lowercase": tokenizer.lowercase},
        "ngrams": ngrams,
        "slots": outline.slots,
        "block_bits": outline.block_bits,
        "quantised": outline.is_quantised,
        "arrays": dict(zip(ARRAYS, [*map(len, arrays), outline.cells], strict=True)),
        "training": training,
    }
    header = json.dumps(description).encode()
    opening = OPENING.pack(MAGIC, VERSION, len(header), zlib.crc32(header)) + header
    sections = memoryview(opening), *(array.view(np.uint8).data for array in arrays)
    return b"".join(part for section in sections for part in (section, bytes(-len(section) % ALIGNMENT)))


def _front_of(contents: Contents) -> bytes:
    tokenizer, vocabulary, trie, ngrams, training = contents
    outline = Outline(trie.slots, trie.block_bits, trie.bases, len(trie.cells), trie.is_quantised)
    return front(tokenizer, vocabulary, outline, ngrams, training)


def _ending(position: int, checksum: int) -> bytes:
    padding = bytes(-position % ALIGNMENT)
    return padding + CHECKSUM.pack(zlib.crc32(padding, checksum))


def read(image: Image) -> Contents:
    """The model in an image, as views of its bytes."""
    if len(image.data) < OPENING.size:
        raise image.damaged("it is cut short")
    _, version, length, checksum = OPENING.unpack_from(image.data.data)
    if not 1 <= version <= VERSION:
        raise GramwalkError(
            f"{image.name} is damaged, or in a newer format (version {version}) than this gramwalk reads: upgrade it."
        )
    header = image.data[OPENING.size :][:length]
    if zlib.crc32(header.data) != checksum:
        raise image.damaged("it is cut short" if len(header) < length else "its header does not match its checksum")
    try:
        contents = _contents(json.loads(header.tobytes()), image.data, OPENING.size + length)
    except (ValueError, TypeError, LookupError, RecursionError, GramwalkError) as error:
        raise image.damaged(str(error).rstrip(".")) from None
    if len(image.data) <= ALWAYS_VERIFIED:
        verify(image)
    return contents


def verify(image: Image) -> None:
    checksum = 0
    for index, piece in enumerate(_pieces(image.data[: -CHECKSUM.size])):
        progress.report("Verifying", index * PIECE, len(image.data))
        checksum = zlib.crc32(piece, checksum)
    if CHECKSUM.pack(checksum) != image.data[-CHECKSUM.size :].tobytes():
        raise image.damaged("its contents do not match their checksum")


def _contents(header: dict[str, Any], data: Array, position: int) -> Contents:
    """Checks all that kernels rely on without checking it themselves."""
    spans, lengths = {}, {"definition": 0} | header["arrays"]
    for name, dtype in ARRAYS.items():
        start = position + -position % ALIGNMENT
        position = start + whole_number(name, lengths[name], int(name != "definition")) * np.dtype(dtype).itemsize
        spans[name] = slice(start, position)
    size = position + -position % ALIGNMENT + CHECKSUM.size
    if len(data) != size:
        raise ValueError(f"it {'is cut short at' if len(data) < size else 'has'} {len(data):,} bytes, not {size:,}")
    definition, spelling, offsets, table, bases, cells = (
        data[spans[name]].view(dtype) for name, dtype in ARRAYS.items()
    )

    slots = [whole_number("slots", size, 0) for size in header["slots"]]
    ngrams = [whole_number("ngrams", count, 0, size) for count, size in zip(header["ngrams"], slots, strict=True)]
    whole_number("order", len(slots), 1, MAX_ORDER)
    vocabulary = Vocabulary(spelling, offsets, table.reshape(-1, 2))
    if not len(MARKERS) <= vocabulary.size == slots[0] or len(spelling) - len(PADDING) != offsets[-1]:
        raise ValueError("its vocabulary has the wrong size")
    if offsets[0] != 0 or (offsets[1:] <= offsets[:-1]).any():
        raise ValueError("its words are out of order")
    block_bits = whole_number("block_bits", header["block_bits"], 0, 32)
    trie = assemble(cells, bases, slots, block_bits, bool(header.get("quantised")))
    tokenizer = recorded_tokenizer(definition.tobytes(), **header["tokenizer"])
    return Contents(tokenizer, vocabulary, trie, ngrams, dict(header["training"]))


def _pieces(data: Array, position: int = 0) -> Iterator[memoryview]:
    """Cut at the file's multiples of PIECE. Written so, it is cached in huge pages, which makes scoring faster."""
    cuts = [0, *range(PIECE - position % PIECE, len(data), PIECE), len(data)]
    for start, stop in pairwise(cuts):
        yield data[start:stop].data
        let_go(data[start:stop])
