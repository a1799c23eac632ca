"""What KenLM's `query` prints for a line: `word=id order log10` and a tab for each word, then `Total: log10 OOV: n`."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.formats.decimals import MAX_DECIMAL, MAX_WIDTH, MINUS, write_decimal, write_whole
from gramwalk.formats.spelling import letters_in, write_word
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.text.scanning import DOCUMENT_END, Scan
from gramwalk.text.vocabulary import NEWLINE, NO_WORD, UNK, Vocabulary
from gramwalk.trie.layout import Trie
from gramwalk.trie.scoring import score_each
from gramwalk.trie.window import is_predicted, word_of

EQUALS, SPACE, TAB = b"= \t"
TOTAL, OOV, INF = (np.frombuffer(text, np.uint8) for text in (b"Total: ", b" OOV: ", b"inf"))


def answered(scanned: Scan, vocabulary: Vocabulary, trie: Trie, by_word: bool, by_line: bool) -> tuple[bytes, Array]:
    """The text for some documents, and their sums: the log10, that of known words, the tokens and the unknown ones."""
    ids, strangers = scanned
    letters = len(strangers) + letters_in(ids, vocabulary)
    out = np.empty(letters + len(ids) * (48 + MAX_WIDTH), np.uint8)  # for any id, order and number, or a line's total
    size, *sums = _write(ids, strangers, vocabulary, *score_each(ids, trie), by_word, by_line, out)
    return out[:size].tobytes(), np.array(sums)


@inlined
def _copy(letters: Array, out: Array, position: int) -> int:
    """Like all that write here, it gives the position after."""
    for index in range(len(letters)):
        out[position + index] = letters[index]
    return position + len(letters)


@inlined
def _write_log10(log10: float, out: Array, position: int) -> int:
    if abs(np.float32(log10)) < MAX_DECIMAL:
        return write_decimal(np.float32(log10), out, position)
    out[position] = MINUS
    position += log10 < 0
    return write_whole(round(abs(log10)), out, position) if abs(log10) < 1e18 else _copy(INF, out, position)


@inlined
def _write_after_word(word: int, order: int, log10: float, out: Array, position: int) -> int:
    out[position] = EQUALS
    position = write_whole(word, out, position + 1)
    out[position] = SPACE
    position = write_whole(order, out, position + 1)
    out[position] = SPACE
    position = _write_log10(log10, out, position + 1)
    out[position] = TAB
    return position + 1


@kernel
def _write(
    ids: Array,
    strangers: bytes,
    vocabulary: Vocabulary,
    log10s: Array,
    orders: Array,
    by_word: bool,
    by_line: bool,
    out: Array,
) -> tuple[int, float, float, int, int]:
    """Gives the bytes written, and the sums."""
    position = stranger = tokens = unknown = line_unknown = 0
    log10 = known_log10 = line_log10 = 0.0
    for index in range(len(ids)):
        token = as_int(ids[index])
        if is_predicted(token):
            word = word_of(token, len(vocabulary.offsets) - 1)
            line_log10, line_unknown, tokens = line_log10 + log10s[index], line_unknown + (word == UNK), tokens + 1
            known_log10 += 0.0 if word == UNK else log10s[index]
            if by_word:
                if token == NO_WORD:
                    while strangers[stranger] != NEWLINE:
                        out[position] = strangers[stranger]
                        position, stranger = position + 1, stranger + 1
                    stranger += 1
                else:
                    position = write_word(word, vocabulary, out, position)
                position = _write_after_word(word, as_int(orders[index]), log10s[index], out, position)
        elif token == DOCUMENT_END:
            if by_line:
                position = _write_log10(line_log10, out, _copy(TOTAL, out, position))
                position = write_whole(line_unknown, out, _copy(OOV, out, position))
                out[position] = NEWLINE
                position += 1
            log10, unknown, line_log10, line_unknown = log10 + line_log10, unknown + line_unknown, 0.0, 0
    return position, log10, known_log10, tokens, unknown
