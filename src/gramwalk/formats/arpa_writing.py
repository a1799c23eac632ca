"""Writing ARPA text, strictly: tabs between fields, and a back-off on every line below the top order."""

from functools import partial
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.formats.contents import Contents
from gramwalk.formats.decimals import MAX_WIDTH, write_decimal
from gramwalk.formats.image import let_go
from gramwalk.jit import kernel
from gramwalk.jit.intrinsics import load_eight, prefetch, store_eight
from gramwalk.text.vocabulary import Vocabulary
from gramwalk.threads import even_bounds, map_in_order
from gramwalk.trie.listing import Listing, list_ngrams

TAB, SPACE, NEWLINE = b"\t \n"
PIECE = 1 << 17  # words formatted at a time
PIECES_HELD = 8


def write(contents: Contents, file: BinaryIO, threads: int) -> None:
    counts = "".join(f"ngram {order}={count}\n" for order, count in enumerate(contents.ngrams, 1))
    file.write(f"\\data\\\n{counts}".encode())
    for order, slots in enumerate(contents.trie.slots, 1):
        file.write(f"\n\\{order}-grams:\n".encode())
        spans = list(pairwise(even_bounds(slots, PIECE // order)))
        for done, lines in enumerate(map_in_order(partial(_lines, contents, order), spans, threads)):
            progress.report(f"Writing {order}-grams", done, len(spans))
            file.write(lines.data)
            if done % PIECES_HELD == 0:
                let_go(contents.trie.cells)
    file.write(b"\n\\end\\\n")


def _lines(contents: Contents, order: int, span: tuple[int, int]) -> Array:
    listing = list_ngrams(*span, contents.trie, order)
    out = np.empty(_letters(listing, contents.vocabulary) + len(listing.words) * 2 * MAX_WIDTH, np.uint8)
    return out[: _format_lines(listing, contents.vocabulary, order < contents.trie.order, out)]


@kernel
def _letters(listing: Listing, vocabulary: Vocabulary) -> int:
    """The bytes that the words take, each with one separator."""
    total = 0
    for word in listing.words.flat:
        prefetch(vocabulary.spelling, vocabulary.offsets[word])
        total += vocabulary.offsets[word + 1] - vocabulary.offsets[word]
    return total


@kernel
def _format_lines(listing: Listing, vocabulary: Vocabulary, with_backoffs: bool, out: Array) -> int:
    """Gives the bytes written."""
    position = 0
    for row in range(len(listing.words)):
        position = write_decimal(listing.log10s[row], out, position)
        for column in range(listing.words.shape[1]):
            out[position] = SPACE if column else TAB
            word = listing.words[row, column]
            start, length = vocabulary.offsets[word], vocabulary.offsets[word + 1] - vocabulary.offsets[word]
            done = 0
            while done < length - 1:  # what is copied past the word's end is overwritten next
                store_eight(out, position + 1 + done, load_eight(vocabulary.spelling, start + done))
                done += 8
            position += length
        if with_backoffs:
            out[position] = TAB
            position = write_decimal(listing.backoffs[row], out, position + 1)
        out[position] = NEWLINE
        position += 1
    return position
