"""Parsing a block of ARPA's n-gram lines. Spaces, tabs and CR separate their fields."""

from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.formats.decimals import read_decimal
from gramwalk.jit import kernel
from gramwalk.jit.intrinsics import prefetch, stack_array
from gramwalk.text.scanning import DOCUMENT_BYTE, find_separators
from gramwalk.text.vocabulary import BLOCK, NEWLINE, NO_WORD, OVERREAD, Vocabulary, find_word, home_bucket
from gramwalk.trie.listing import Listing

BACKSLASH, VERTICAL_TAB, FORM_FEED = b"\\\v\f"
ROUNDING = 1e-3  # a log10 up to this is taken for 0
LARGEST_BACKOFF = 1e30


# Why parsing stops.
BLOCK_END, HEADING, NO_NUMBER, POSITIVE, TOO_FEW, TOO_MANY, UNLISTED_WORD = range(7)


class Parsed(NamedTuple):
    listing: Listing
    row_lines: Array  # uint32: the line ends before each row
    spelling: bytes  # at order 1, the words, a line each
    stop: int
    position: int  # of the field where it stopped
    lines: int  # line ends before that


def parse(block: bytes, order: int, vocabulary: Vocabulary) -> Parsed:
    """Parse whole lines, which PADDING follows, up to the first heading or fault."""
    rows = len(block) // (2 * order + 2) + 2
    listing = Listing(np.empty((rows, order), np.uint32), np.empty(rows, np.float32), np.empty(rows, np.float32))
    spelling = np.empty(len(block) if order == 1 else 0, np.uint8)
    ids, row_lines = listing.words.reshape(-1), np.empty(rows, np.uint32)
    stop, position, lines, rows, letters = _parse(block, vocabulary, listing, ids, row_lines, spelling)
    listing = Listing(*(column[:rows] for column in listing))
    return Parsed(listing, row_lines[:rows], spelling[:letters].tobytes(), stop, position, lines)


@kernel
def _parse(
    text: bytes, vocabulary: Vocabulary, listing: Listing, ids: Array, row_lines: Array, spelling: Array
) -> tuple[int, int, int, int, int]:
    """Gives why it stopped, its position, and the lines, rows and letters so far. `ids` is `listing.words`, flat."""
    order = listing.words.shape[1]
    separators = stack_array(BLOCK, np.int64)
    starts, lengths, buckets = stack_array(BLOCK, np.int64), stack_array(BLOCK, np.int64), stack_array(BLOCK, np.int64)
    start = field = lines = rows = letters = found = 0
    stop = BLOCK_END
    for block in range(0, len(text) - OVERREAD, BLOCK):
        words = 0
        for index in range(find_separators(text, block, min(block + BLOCK, len(text) - OVERREAD), False, separators)):
            end = separators[index]
            if text[end] in (VERTICAL_TAB, FORM_FEED, DOCUMENT_BYTE):  # lmplz leaves them inside words
                continue
            if end > start:
                if 0 < field <= order:
                    starts[words], lengths[words] = start, end - start
                    buckets[words] = home_bucket(vocabulary.table, text, start, end - start)
                    prefetch(vocabulary.table, 2 * buckets[words])
                    words += 1
                elif field > order + 1:
                    stop = TOO_MANY
                else:
                    value = read_decimal(text, start, end)
                    if field == 0 and value <= ROUNDING:
                        listing.log10s[rows], listing.backoffs[rows], row_lines[rows] = min(value, 0.0), 0.0, lines
                    elif field > 0 and value <= LARGEST_BACKOFF:
                        listing.backoffs[rows] = value
                    elif field == 0 and text[start] == BACKSLASH:
                        stop = HEADING
                    else:
                        stop = POSITIVE if value > 0 else NO_NUMBER
                field += 1
            if text[end] == NEWLINE and 0 < field <= order and not stop:
                stop = TOO_FEW
            if stop:
                break
            if text[end] == NEWLINE:
                lines, rows, field = lines + 1, rows + (field > 0), 0
            start = end + 1

        for index in range(words):
            if order == 1:
                for position in range(starts[index], starts[index] + lengths[index]):
                    spelling[letters] = text[position]
                    letters += 1
                spelling[letters] = NEWLINE
                letters += 1
                continue
            ids[found], _ = find_word(vocabulary, text, starts[index], lengths[index], buckets[index])
            if ids[found] == NO_WORD:
                return UNLISTED_WORD, starts[index], lines, 0, 0
            found += 1
        if stop:
            break
    return stop, start, lines, rows, letters
