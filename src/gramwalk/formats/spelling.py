"""Writing words as text in kernels."""

from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.jit.intrinsics import load_eight, prefetch, store_eight
from gramwalk.text.vocabulary import Vocabulary

SPACE = ord(" ")


@kernel
def letters_in(words: Array, vocabulary: Vocabulary) -> int:
    """The bytes that the words take, each with one separator. Ids outside the vocabulary take none."""
    total = 0
    for word in words:
        if word < len(vocabulary.offsets) - 1:
            prefetch(vocabulary.spelling, vocabulary.offsets[word])
            total += vocabulary.offsets[word + 1] - vocabulary.offsets[word]
    return total


@inlined
def write_word(word: int, vocabulary: Vocabulary, out: Array, position: int) -> int:
    """Write at `out[position]`, and scribble on up to seven bytes after it. Gives the position after."""
    start, length, done = vocabulary.offsets[word], vocabulary.offsets[word + 1] - vocabulary.offsets[word] - 1, 0
    while done < length:
        store_eight(out, position + done, load_eight(vocabulary.spelling, start + done))
        done += 8
    return as_int(position + length)


@inlined
def write_ngram(words: Array, row: int, vocabulary: Vocabulary, out: Array, position: int) -> int:
    """The same for a row of words, with spaces between them."""
    for column in range(words.shape[1]):
        position = write_word(words[row, column], vocabulary, out, position) + 1
        out[position - 1] = SPACE
    return position - 1
