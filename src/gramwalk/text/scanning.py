"""From lines of space-separated tokens to a stream of ids.

In the stream, each sentence opens with BOS, or with NO_CONTEXT where it is to have no beginning. A word outside the
vocabulary is NO_WORD, and is called a stranger. DOCUMENT_END follows each document of a batch.
A `literal` scan reads markers as KenLM does, as words like any other: each is its id plus LITERAL.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.jit.intrinsics import bytes_between, load_eight, lowest_bit, prefetch, stack_array
from gramwalk.text.tokenizers import UNICODE_SPACES, Tokenizer
from gramwalk.text.vocabulary import (
    BLOCK,
    BOS,
    EOS,
    MARKERS,
    NEWLINE,
    NO_WORD,
    OVERREAD,
    PADDING,
    UNK,
    Vocabulary,
    find_word,
    home_bucket,
)

NO_CONTEXT = NO_WORD - 1
DOCUMENT_END = NO_WORD - 2
LITERAL = DOCUMENT_END - len(MARKERS)

DOCUMENT_BYTE = 0xFF  # never part of UTF-8
DOCUMENT_TAIL = bytes([DOCUMENT_BYTE]) + PADDING
NORMALISED = 1 << 12  # bytes at a time

TAB, RETURN, SPACE = b"\t\r "
# Each Unicode space's bytes as a little-endian number.
SPACE_CODES = np.array([int.from_bytes(space.encode(), "little") for space in UNICODE_SPACES], np.uint32)


class Scan(NamedTuple):
    ids: Array  # uint32
    strangers: bytes  # a line for each NO_WORD in `ids`


def pack_lines(lines: bytes) -> bytes:
    return lines + (b"\n" + PADDING)


def pack_documents(documents: Iterable[bytes]) -> bytes:
    return DOCUMENT_TAIL[:1].join(documents) + DOCUMENT_TAIL


def scan(
    packed: bytes,
    tokenizer: Tokenizer,
    vocabulary: Vocabulary,
    bos: bool = True,
    eos: bool = True,
    literal: bool = False,
) -> Scan:
    """The ids of packed text.

    Normalising all text would take longer than scanning it. The vocabulary's words are normalised already, so only
    strangers can need it: they are normalised, and looked up again if that changed any.
    """
    ids = np.empty(3 * len(packed), np.uint32)  # at worst, each byte is an empty document
    letters = np.empty(len(packed), np.uint8)
    rules = tokenizer.is_unicode_aware, bool(bos), bool(eos), literal
    size, used = scan_into(packed, vocabulary, *rules, ids, letters)
    ids, strangers = ids[:size], letters[:used].tobytes()
    if (normalised := b"".join(_normalised(strangers, tokenizer))) == strangers:
        return Scan(ids, strangers)
    retried = scan(pack_lines(normalised.replace(b"\n", b" ")), tokenizer, vocabulary, bos=False, eos=False)
    ids[ids == NO_WORD] = retried.ids[1:]
    return Scan(ids, retried.strangers)


def _normalised(lines: bytes, tokenizer: Tokenizer) -> Iterator[bytes]:
    """In pieces, because one odd character makes a whole string wide in memory and slow to normalise."""
    start = 0
    while start < len(lines):
        stop = lines.find(b"\n", start + NORMALISED) + 1 or len(lines)
        yield tokenizer.normalise(lines[start:stop].decode()).encode()
        start = stop


@inlined
def _unicode_space_width(text: bytes, position: int) -> int:
    """The bytes taken by the Unicode space at `position`, or 0 if there is none."""
    width = 2 if text[position] < 0xE0 else 3
    code = as_int(load_eight(text, position)) & ((1 << 8 * width) - 1)
    found = False
    for index in range(len(SPACE_CODES)):
        found |= SPACE_CODES[index] == code
    return width if found else 0


@inlined
def _unicode_space_bits(text: bytes, base: int) -> int:
    """Bit i says whether `text[base + i]` is part of a Unicode space."""
    bits = 0
    for back in range(1, 3 if base else 0):  # one that began before `base`
        if text[base - back] >= 0xC2:
            bits |= ((1 << _unicode_space_width(text, base - back)) - 1) >> back
    leads = bytes_between(text, base, 0xC2, 0xC2) | bytes_between(text, base, 0xE1, 0xE3)
    leads |= bytes_between(text, base, 0xEF, 0xEF)
    while leads:
        bits |= ((1 << _unicode_space_width(text, base + lowest_bit(leads))) - 1) << lowest_bit(leads)
        leads &= leads - 1
    return bits


@inlined
def find_separators(text: bytes, start: int, stop: int, unicode_spaces: bool, separators: Array) -> int:
    """List the position of each byte of white space or document end, 64 bytes at a time. Gives how many."""
    count = 0
    for base in range(start, stop, 64):
        bits = bytes_between(text, base, TAB, RETURN) | bytes_between(text, base, SPACE, SPACE)
        bits |= bytes_between(text, base, DOCUMENT_BYTE, DOCUMENT_BYTE)
        if unicode_spaces:
            bits |= _unicode_space_bits(text, base)
        while bits:
            separators[count] = base + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


@kernel
def scan_into(
    text: bytes,
    vocabulary: Vocabulary,
    unicode_spaces: bool,
    bos: bool,
    eos: bool,
    literal: bool,
    ids: Array,
    strangers: Array,
) -> tuple[int, int]:
    """Write the ids (uint32) and the strangers (uint8) of packed text, and give how much of each was written."""
    separators = stack_array(BLOCK, np.int64)
    buckets = stack_array(BLOCK, np.int64)
    size = used = start = document_start = 0
    in_sentence = False
    for block in range(0, len(text) - OVERREAD, BLOCK):
        # Three passes, so that no branch hangs on a byte and no look-up waits for memory.
        count = find_separators(text, block, min(block + BLOCK, len(text) - OVERREAD), unicode_spaces, separators)
        opening = start
        for index in range(count):
            buckets[index] = home_bucket(vocabulary.table, text, opening, separators[index] - opening)
            prefetch(vocabulary.table, 2 * buckets[index])
            opening = separators[index] + 1

        for index in range(count):
            stop = separators[index]
            if stop > start:
                word, _ = find_word(vocabulary, text, start, stop - start, buckets[index])
                if word == NO_WORD:
                    for position in range(start, stop):
                        strangers[used] = text[position]
                        used += 1
                    strangers[used] = NEWLINE
                    used += 1
                if literal and word < len(MARKERS):
                    word += LITERAL
                # Markers count only at the ends of a line. Anywhere else they are unknown words.
                if in_sentence:
                    if ids[size - 1] == EOS:
                        ids[size - 1] = UNK
                    word = UNK if word == BOS else word
                elif word != BOS:
                    ids[size] = BOS if bos else NO_CONTEXT
                    size += 1
                ids[size] = word
                size += 1
                in_sentence = True
            start = stop + 1

            separator = text[stop]
            if separator in (NEWLINE, RETURN, DOCUMENT_BYTE):
                if separator == DOCUMENT_BYTE and size == document_start:  # a document without words is `<s> </s>`
                    ids[size] = BOS if bos else NO_CONTEXT
                    size += 1
                    in_sentence = True
                if in_sentence and eos and ids[size - 1] != EOS:
                    ids[size] = EOS
                    size += 1
                in_sentence = False
                if separator == DOCUMENT_BYTE:
                    ids[size] = DOCUMENT_END
                    size += 1
                    document_start = size
    return size, used
