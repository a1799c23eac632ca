"""The lines of a count file, as SRILM writes them: an n-gram, a tab and its count."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.formats.decimals import MAX_WIDTH, write_whole
from gramwalk.formats.spelling import letters_in, write_ngram
from gramwalk.jit import as_int, kernel
from gramwalk.text.vocabulary import Vocabulary

TAB, NEWLINE = b"\t\n"


def count_lines(words: Array, counts: Array, vocabulary: Vocabulary) -> Array:
    """The text (uint8) for uint32[n-grams, order]."""
    out = np.empty(letters_in(words.reshape(-1), vocabulary) + len(words) * MAX_WIDTH, np.uint8)
    return out[: _write(words, counts, vocabulary, out)]


@kernel
def _write(words: Array, counts: Array, vocabulary: Vocabulary, out: Array) -> int:
    position = 0
    for row in range(len(words)):
        position = write_ngram(words, row, vocabulary, out, position)
        out[position] = TAB
        position = write_whole(as_int(counts[row]), out, position + 1)
        out[position] = NEWLINE
        position += 1
    return position
