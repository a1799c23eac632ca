"""Which documents are kept."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gramwalk.arrays import Array
from gramwalk.filtering.marks import BROKEN
from gramwalk.storage import FileArray

PIECE = 1 << 18  # marks read at a time
DIGIT = 16  # bits
SIGN = np.uint64(1 << 63)


@dataclass
class Cut:
    """Without a bound it keeps every record that can be read; with one, only those that have a score."""

    perplexity: float | None = None
    rank: float | None = None
    ties: float = math.inf  # how many more may be kept whose rank is just the bound

    def keeps(self, marks: Array) -> Array:
        kept: Array = marks["status"] != BROKEN
        if self.perplexity is not None:
            kept &= marks["perplexity"] <= self.perplexity
        if self.rank is not None:
            is_tied = marks["rank"] == self.rank
            kept &= (marks["rank"] < self.rank) | (is_tied & (is_tied.cumsum() <= self.ties))
            self.ties -= np.count_nonzero(is_tied)
        return kept


def best(count: int, files: list[FileArray]) -> list[Cut]:
    """For each file of marks, the cut that together with the others keeps the `count` best. Ties go to the first."""
    if not count:
        return [Cut(rank=-math.inf) for _ in files]
    # A radix selection: each pass over the files settles one more digit of the last rank to keep.
    settled = 0
    for shift in range(64 - DIGIT, -1, -DIGIT):
        tally = np.zeros(1 << DIGIT, np.int64)
        for ranks in (ranks for file in files for ranks in _ranks(file)):
            digits = _sortable(ranks) >> np.uint64(shift)
            np.add.at(tally, digits[digits >> np.uint64(DIGIT) == np.uint64(settled)].astype(np.uint16), 1)
        digit = int(tally.cumsum().searchsorted(count))
        settled, count = settled << DIGIT | digit, count - int(tally[:digit].sum())
    bits = np.uint64(settled)
    bound, cuts = float((bits ^ SIGN if bits >= SIGN else ~bits).view(float)), []
    for file in files:
        cuts.append(Cut(rank=bound, ties=count))
        count -= sum(int((ranks == bound).sum()) for ranks in _ranks(file))
    return cuts


def _ranks(marks: FileArray) -> Iterator[Array]:
    for start in range(0, len(marks), PIECE):
        ranks = np.asarray(marks[start : start + PIECE])["rank"]
        yield ranks[~np.isnan(ranks)]


def _sortable(ranks: Array) -> Array:
    """Integers in the same order as the floats."""
    bits = ranks.view(np.uint64)
    return np.where(bits >= SIGN, ~bits, bits | SIGN)
