"""The smoothers. Each says, for one order, which counts to use and what to hold back from them.

With Z the sum of a context's counts, T the number of words seen after it, and E = per_word * T + flat,

    p(w | h) = (count(h w) - discount) / (Z + E) + gamma(h) * p(w | h without its first word)

where gamma is whatever is left. A smoother that backs off gives the second term only to words not seen after h.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.histogram import histogram

KATZ_LIMIT = 5  # the highest count that Katz discounts


class Order(NamedTuple):
    """What a smoother sees of one order."""

    counts: Array
    opening: slice  # the rows that start with `<s>`
    longer_suffixes: Array | None  # the suffix of each n-gram of the next order; None at the top
    outcomes: int  # V


class Rule(NamedTuple):
    counts: Array
    discounts: tuple[float, ...] = (0.0,)  # for counts 1, 2, ...; the last serves all higher counts
    per_word: float = 0.0
    flat: float = 0.0
    backs_off: bool = False
    fell_back: bool = False  # the counts gave no valid discounts


def kneser_ney(order: Order, k: float) -> Rule:
    """Interpolated modified Kneser-Ney (Chen and Goodman 1998)."""
    counts = order.counts
    if order.longer_suffixes is not None:  # below the top, count the distinct words that come before
        counts = histogram(order.longer_suffixes, len(counts))
        counts[order.opening] = order.counts[order.opening]
    t = _counts_of_counts(counts)
    if all(t[1:4]):
        discounts = [c - (c + 1) * _y(t) * t[c + 1] / t[c] for c in (1, 2, 3)]
        if min(discounts) > 0:
            return Rule(counts, tuple(map(float, discounts)))
    return Rule(counts, (0.5, 1.0, 1.5), fell_back=True)


def add_k(order: Order, k: float) -> Rule:
    """(count + k) / (Z + kV) where the context is of full length or opens the sentence; elsewhere uniform."""
    counts = order.counts
    if order.longer_suffixes is not None:
        counts = np.zeros_like(counts)
        counts[order.opening] = order.counts[order.opening]
    return Rule(counts, flat=k * order.outcomes)


def witten_bell(order: Order, k: float) -> Rule:
    """Each distinct word after a context is one more event: that of seeing something new."""
    return Rule(order.counts, per_word=1.0)


def absolute(order: Order, k: float) -> Rule:
    """One discount for all counts (Ney, Essen and Kneser 1994)."""
    t = _counts_of_counts(order.counts)
    return Rule(order.counts, (float(_y(t)),)) if all(t[1:3]) else Rule(order.counts, (0.5,), fell_back=True)


def katz(order: Order, k: float) -> Rule:
    """Back-off with Good-Turing discounts (Katz 1987)."""
    t = _counts_of_counts(order.counts)
    if all(t[1 : KATZ_LIMIT + 2]) and (common := Fraction((KATZ_LIMIT + 1) * t[KATZ_LIMIT + 1], t[1])) < 1:
        ratios = [(Fraction((c + 1) * t[c + 1], c * t[c]) - common) / (1 - common) for c in range(1, KATZ_LIMIT + 1)]
        if all(0 < ratio <= 1 for ratio in ratios):
            discounts = (float(c * (1 - ratio)) for c, ratio in enumerate(ratios, 1))
            return Rule(order.counts, (*discounts, 0.0), backs_off=True)
    return absolute(order, k)._replace(backs_off=True, fell_back=True)


SMOOTHERS: dict[str, Callable[[Order, float], Rule]] = {
    "kneser-ney": kneser_ney,
    "add-k": add_k,
    "witten-bell": witten_bell,
    "absolute": absolute,
    "katz": katz,
}


def _counts_of_counts(counts: Array) -> list[int]:
    """Element c is the number of n-grams with count c."""
    return list(map(int, histogram(counts, KATZ_LIMIT + 3)))


def _y(t: list[int]) -> Fraction:
    return Fraction(t[1], t[1] + 2 * t[2])
