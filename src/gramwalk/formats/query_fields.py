"""What KenLM's `query` prints for each word: `word=id order log10`, and a tab."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.formats.decimals import MAX_WIDTH, write_decimal
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.text.scanning import DOCUMENT_END, Scan
from gramwalk.text.vocabulary import NEWLINE, NO_WORD, Vocabulary
from gramwalk.trie.layout import Trie
from gramwalk.trie.scoring import score_each
from gramwalk.trie.tracing import trace
from gramwalk.trie.window import is_predicted, word_of

EQUALS, SPACE, TAB, ZERO = b"= \t0"


def word_fields(scanned: Scan, vocabulary: Vocabulary, trie: Trie) -> list[str]:
    """A string for each document."""
    ids, strangers = scanned
    known = ids[ids < vocabulary.size]
    letters = len(strangers) + int((vocabulary.offsets[known + 1] - vocabulary.offsets[known]).sum())
    out = np.empty(letters + len(ids) * (16 + MAX_WIDTH), np.uint8)
    log10s, orders = trace(ids, trie)[0][:2] if trie.is_hashed else score_each(ids, trie)
    size = _format(ids, strangers, vocabulary, log10s, orders, out)
    return out[:size].tobytes().decode(errors="replace").split("\n")[:-1]


@inlined
def _write_whole(number: int, then: int, out: Array, position: int) -> int:
    end, rest = position + 1, number // 10
    while rest:
        end, rest = end + 1, rest // 10
    for index in range(end - 1, position - 1, -1):
        out[index], number = ZERO + number % 10, number // 10
    out[end] = then
    return end + 1


@kernel
def _format(ids: Array, strangers: bytes, vocabulary: Vocabulary, log10s: Array, orders: Array, out: Array) -> int:
    position = stranger = 0
    for index in range(len(ids)):
        token = as_int(ids[index])
        if token == DOCUMENT_END:
            out[position] = NEWLINE
            position += 1
        if not is_predicted(token):
            continue
        if token == NO_WORD:
            while strangers[stranger] != NEWLINE:
                out[position] = strangers[stranger]
                position, stranger = position + 1, stranger + 1
            stranger += 1
        else:
            for letter in range(vocabulary.offsets[token], vocabulary.offsets[token + 1] - 1):
                out[position] = vocabulary.spelling[letter]
                position += 1
        out[position] = EQUALS
        position = _write_whole(word_of(token, len(vocabulary.offsets) - 1), SPACE, out, position + 1)
        position = _write_whole(as_int(orders[index]), SPACE, out, position)
        position = write_decimal(np.float32(log10s[index]), out, position)
        out[position] = TAB
        position += 1
    return position
