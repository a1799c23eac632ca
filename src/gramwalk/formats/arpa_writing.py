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
from gramwalk.formats.spelling import letters_in, write_ngram
from gramwalk.jit import kernel
from gramwalk.text.vocabulary import Vocabulary
from gramwalk.threads import even_bounds, map_in_order
from gramwalk.trie.listing import Listing, list_ngrams

TAB, NEWLINE = b"\t\n"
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
    letters = letters_in(listing.words.reshape(-1), contents.vocabulary)
    out = np.empty(letters + len(listing.words) * 2 * MAX_WIDTH, np.uint8)
    return out[: _format_lines(listing, contents.vocabulary, order < contents.trie.order, out)]


@kernel
def _format_lines(listing: Listing, vocabulary: Vocabulary, with_backoffs: bool, out: Array) -> int:
    """Gives the bytes written."""
    position = 0
    for row in range(len(listing.words)):
        position = write_decimal(listing.log10s[row], out, position)
        out[position] = TAB
        position = write_ngram(listing.words, row, vocabulary, out, position + 1)
        if with_backoffs:
            out[position] = TAB
            position = write_decimal(listing.backoffs[row], out, position + 1)
        out[position] = NEWLINE
        position += 1
    return position
