"""Scoring a stream of ids: a block of tokens at a time, order by order, so that cache misses overlap."""

from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_float, as_int, inlined, kernel
from gramwalk.jit.intrinsics import stack_array
from gramwalk.text.scanning import DOCUMENT_END, scan_into
from gramwalk.text.vocabulary import EOS, NO_WORD, UNK, Vocabulary
from gramwalk.trie import probing
from gramwalk.trie.layout import (
    IS_HASHED,
    ORDER,
    Level,
    Trie,
    backoff_at,
    children,
    home_slot,
    level_of,
    log10_at,
    next_slot,
    prefetch_slot,
    word_at,
)
from gramwalk.trie.window import BLOCK, WINDOW, is_context, is_predicted, word_of

SCRATCH = 3 * WINDOW
SHORT_TEXT = 2048  # bytes
SHORT_TEXT_IDS = 2 * SHORT_TEXT

# What is summed for each document.
TOTAL_LOG10, KNOWN_LOG10, TOKENS, UNKNOWN, SENTENCES, TALLY = range(6)


def tally(ids: Array, trie: Trie) -> Array:
    """float64[documents, TALLY]. A stream that is not divided into documents counts as one."""
    tallies = np.empty((np.count_nonzero(ids == DOCUMENT_END) + 1, TALLY))
    documents = _tally_into(ids, len(ids), trie, tallies.reshape(-1))
    return tallies[: documents or 1]


def score_each(ids: Array, trie: Trie) -> tuple[Array, Array]:
    """Each predicted token's log10, and the order that matched."""
    log10s, matched = np.empty(len(ids)), np.empty(len(ids), np.uint8)
    _score_each_into(ids, trie, log10s, matched)
    return log10s, matched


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
    size, _ = scan_into(text, Vocabulary(spelling, offsets, table), unicode_spaces, bos, eos, False, ids, strangers)
    _tally_into(ids, size - 1, Trie(cells, directory), tallies)
    return as_float(tallies[TOTAL_LOG10])


class Window(NamedTuple):
    """Scratch space, by a token's position."""

    words: Array
    log10s: Array
    matched: Array  # the longest n-gram found that ends here; 0 where nothing is predicted
    slots: Array  # of that n-gram
    firsts: Array  # the run of siblings being searched
    stops: Array
    # Lists of positions. They grow by adding a condition to their length, which needs no branch.
    found: Array  # where an n-gram of the current order ends
    searching: Array


@inlined
def window_in(wide: Array, narrow: Array, log10s: Array, matched: Array) -> Window:
    """Within int64[SCRATCH] and uint32[SCRATCH]."""
    second, third = WINDOW, 2 * WINDOW
    return Window(narrow, log10s, matched, wide, wide[second:], wide[third:], narrow[second:], narrow[third:])


@inlined
def _score_unigrams(window: Window, ids: Array, unigrams: Level) -> int:
    """Gives the length of `found`."""
    count = 0
    for position in range(len(ids)):
        token = as_int(ids[position])
        word = word_of(token, unigrams.words)
        window.words[position] = window.slots[position] = word
        window.log10s[position], window.matched[position] = log10_at(unigrams, word), is_predicted(token)
        window.found[np.uint64(count)] = position
        count += is_context(token)
    window.words[len(ids)], window.matched[len(ids)], window.log10s[len(ids)] = UNK, 0, 0.0
    return count


@inlined
def score_next_order(window: Window, contexts: int, order: int, level: Level, above: Level) -> int:
    """Try to extend each n-gram that was found at `order` by the next token. Gives the new length of `found`."""
    words, log10s, matched, slots, firsts, stops, found, searching = window
    # Pay each context's back-off, and fetch where its child would be. It can exist only if its suffix does.
    pending, homes = 0, stack_array(WINDOW, np.int64)
    for index in range(contexts):
        context, position = slots[found[index]], found[index] + np.uint32(1)
        log10s[position] += backoff_at(level, context)
        first, size = children(level, context, above)
        firsts[position], stops[position] = first, first + size
        homes[position] = first + home_slot(as_int(words[position]), size, level.words)
        prefetch_slot(above, homes[position])
        searching[np.uint64(pending)] = position
        pending += (matched[position] == order) & (size > 0)

    # All searches take one step a round. A loop for each, as in `find_child`, would mispredict its end.
    count = rounds = 0
    while pending:
        unfinished, pending = pending, 0
        rounds += 1
        for index in range(unfinished):
            position = searching[index]
            slot = slots[position] = homes[position]
            homes[position] = next_slot(slot, firsts[position], stops[position])
            prefetch_slot(above, slot + 1)
            there, word = word_at(above, slot), words[position]
            found[np.uint64(count)] = searching[np.uint64(pending)] = position
            count += there == word
            pending += (there < word) & (rounds < stops[position] - firsts[position])

    for index in range(count):  # a longer match replaces the score so far
        log10s[found[index]], matched[found[index]] = log10_at(above, slots[found[index]]), order + 1
    return count


@inlined
def _score_window(ids: Array, trie: Trie, log10s: Array, matched: Array) -> None:
    """Write the log10 of each predicted token of fewer than WINDOW ids, and the order that matched."""
    if trie.directory[IS_HASHED]:
        probing.score_window(ids, trie, log10s, matched)
        return
    window = window_in(stack_array(SCRATCH, np.int64), stack_array(SCRATCH, np.uint32), log10s, matched)
    count = _score_unigrams(window, ids, level_of(trie, 1))
    for order in range(1, trie.directory[ORDER]):
        count = score_next_order(window, count, order, level_of(trie, order), level_of(trie, order + 1))


@kernel
def _score_each_into(ids: Array, trie: Trie, log10s: Array, matched: Array) -> None:
    window_log10s, window_matched = stack_array(WINDOW, np.float64), stack_array(WINDOW, np.uint32)
    for block in range(0, len(ids), BLOCK):
        start, stop = max(0, block - trie.directory[ORDER] + 1), min(block + BLOCK, len(ids))
        _score_window(ids[start:stop], trie, window_log10s, window_matched)
        for position in range(block, stop):
            log10s[position], matched[position] = window_log10s[position - start], window_matched[position - start]


@kernel
def _tally_into(ids: Array, size: int, trie: Trie, tallies: Array) -> int:
    """Write a row for each document of `ids[:size]` and one for what follows the last. Gives the documents."""
    log10s, matched = stack_array(WINDOW, np.float64), stack_array(WINDOW, np.uint32)
    log10 = known_log10 = 0.0
    tokens = unknown = sentences = row = 0
    for block in range(0, size + 1, BLOCK):
        start, stop = max(0, block - trie.directory[ORDER] + 1), min(block + BLOCK, size)
        _score_window(ids[start:stop], trie, log10s, matched)
        for position in range(block, min(block + BLOCK, size + 1)):
            token = as_int(ids[position]) if position < size else DOCUMENT_END
            if is_predicted(token):
                is_unknown = (token == UNK) | (token == NO_WORD)
                log10 += log10s[position - start]
                known_log10 += 0.0 if is_unknown else log10s[position - start]
                tokens += 1
                unknown += is_unknown
                sentences += token == EOS
            elif token == DOCUMENT_END:
                tallies[row + TOTAL_LOG10], tallies[row + KNOWN_LOG10] = log10, known_log10
                tallies[row + TOKENS], tallies[row + UNKNOWN], tallies[row + SENTENCES] = tokens, unknown, sentences
                log10 = known_log10 = 0.0
                tokens = unknown = sentences = 0
                row += TALLY
    return row // TALLY - 1
