"""Scoring a stream of ids: a block of tokens at a time, order by order, so that cache misses overlap."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_float, as_int, inlined, kernel
from gramwalk.jit.intrinsics import stack_array
from gramwalk.text.scanning import DOCUMENT_END, NO_CONTEXT, scan_into
from gramwalk.text.vocabulary import BOS, EOS, NO_WORD, UNK, Vocabulary
from gramwalk.trie.layout import (
    MAX_ORDER,
    NO_SLOT,
    ORDER,
    Trie,
    backoff_at,
    children,
    home_slot,
    level_of,
    log10_at,
    prefetch_slot,
    probe,
)

BLOCK = 256  # tokens
WINDOW = BLOCK + MAX_ORDER  # with the context before them and one position after

SHORT_TEXT = 2048  # bytes
SHORT_TEXT_IDS = 2 * SHORT_TEXT

# What is summed for each document.
LOG10, KNOWN_LOG10, TOKENS, UNKNOWN, SENTENCES, TALLY = range(6)


def tally(ids: Array, trie: Trie) -> Array:
    """float64[documents, TALLY]. A stream that is not divided into documents counts as one."""
    tallies = np.empty((np.count_nonzero(ids == DOCUMENT_END) + 1, TALLY))
    documents = _tally_into(ids, len(ids), trie, tallies.reshape(-1))
    return tallies[: documents or 1]


@kernel
def score_short_text(
    text: bytes,
    spelling: Array,
    offsets: Array,
    table: Array,
    cells: Array,
    directory: Array,
    unicode_spaces: bool,
    bos: bool,
    eos: bool,
) -> float:
    """The score of one packed, normalised document of up to SHORT_TEXT bytes. Plain arrays make the call cheaper."""
    ids = stack_array(SHORT_TEXT_IDS, np.uint32)
    strangers = stack_array(SHORT_TEXT, np.uint8)
    tallies = stack_array(TALLY, np.float64)
    size, _ = scan_into(text, Vocabulary(spelling, offsets, table), unicode_spaces, bos, eos, ids, strangers)
    _tally_into(ids, size - 1, Trie(cells, directory), tallies)
    return as_float(tallies[LOG10])


@inlined
def _is_predicted(token: int) -> bool:
    return (token != BOS) & (token != NO_CONTEXT) & (token != DOCUMENT_END)


@inlined
def _score_window(ids: Array, start: int, size: int, trie: Trie, log10s: Array) -> None:
    """Write the log10 of each predicted token of `ids[start:start + size]`, seeing nothing before `start`."""
    words = stack_array(WINDOW, np.uint32)
    matched = stack_array(WINDOW, np.uint32)  # the longest n-gram found that ends here
    # The contexts still alive: each one's slot, and the position of the token that follows it.
    slots = stack_array(WINDOW, np.int64)
    positions = stack_array(WINDOW, np.uint32)
    sizes = stack_array(WINDOW, np.int64)
    homes = stack_array(WINDOW, np.int64)

    level = level_of(trie, 1)
    alive = 0
    for position in range(size):
        token = as_int(ids[start + position])
        word = token if token < level.words else UNK
        words[position], matched[position], log10s[position] = word, _is_predicted(token), log10_at(level, word)
        slots[alive], positions[alive] = word, position + 1
        alive += _is_predicted(token) | (token == BOS)
    words[size], matched[size], log10s[size] = UNK, 0, 0.0

    for order in range(1, trie.directory[ORDER]):
        above = level_of(trie, order + 1)
        # Pay every context's back-off. An n-gram can exist only if its suffix does: fetch where it would be.
        pending = 0
        for index in range(alive):
            position = positions[index]
            log10s[position] += backoff_at(level, slots[index])
            first, siblings = children(level, slots[index], above)
            home = home_slot(as_int(words[position]), siblings, level.words)
            prefetch_slot(above, first + home)
            slots[pending], positions[pending], sizes[pending], homes[pending] = first, position, siblings, home
            pending += (matched[position] == order) & (siblings > 0)
        # An n-gram that is found replaces the score so far, and is a context for the next order.
        alive = 0
        for index in range(pending):
            position = positions[index]
            slot = probe(above, slots[index], sizes[index], homes[index], as_int(words[position]))
            if slot != NO_SLOT:
                log10s[position], matched[position] = log10_at(above, slot), order + 1
                prefetch_slot(above, slot + 1)
                slots[alive], positions[alive] = slot, position + 1
                alive += 1
        level = above


@kernel
def _tally_into(ids: Array, size: int, trie: Trie, tallies: Array) -> int:
    """Write a row for each document of `ids[:size]` and one for what follows the last. Gives the documents."""
    log10s = stack_array(WINDOW, np.float64)
    log10 = known_log10 = 0.0
    tokens = unknown = sentences = row = 0
    for block in range(0, size + 1, BLOCK):
        start, stop = max(0, block - trie.directory[ORDER] + 1), min(block + BLOCK, size)
        _score_window(ids, start, stop - start, trie, log10s)
        for position in range(block, min(block + BLOCK, size + 1)):
            token = as_int(ids[position]) if position < size else DOCUMENT_END
            if _is_predicted(token):
                is_unknown = (token == UNK) | (token == NO_WORD)
                log10 += log10s[position - start]
                known_log10 += 0.0 if is_unknown else log10s[position - start]
                tokens += 1
                unknown += is_unknown
                sentences += token == EOS
            elif token == DOCUMENT_END:
                tallies[row + LOG10], tallies[row + KNOWN_LOG10] = log10, known_log10
                tallies[row + TOKENS], tallies[row + UNKNOWN], tallies[row + SENTENCES] = tokens, unknown, sentences
                log10 = known_log10 = 0.0
                tokens = unknown = sentences = 0
                row += TALLY
    return row // TALLY - 1
