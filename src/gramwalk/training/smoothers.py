"""The smoothers. Each says which counts to use and, for one order, what to hold back from them.

With Z the sum of a context's counts, T the number of words seen after it, and E = per_word * T + flat,

    p(w | h) = (count(h w) - discount) / (Z + E) + gamma(h) * p(w | h without its first word)

where gamma is whatever is left. A smoother that backs off gives the second term only to words not seen after h.
"""

from collections.abc import Callable
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

KATZ_LIMIT = 5  # the highest count that Katz discounts
TALLIED = KATZ_LIMIT + 3  # counts from 0 up, the last with all higher ones


class Order(NamedTuple):
    """What a smoother sees of one order."""

    t: list[int]  # element c is the number of n-grams with count c
    outcomes: int  # V
    k: float


class Rule(NamedTuple):
    discounts: tuple[float, ...] = (0.0,)  # for counts 1, 2, ...; the last serves all higher counts
    per_word: float = 0.0
    flat: float = 0.0
    backs_off: bool = False
    fell_back: bool = False  # the counts gave no valid discounts


def kneser_ney(order: Order) -> Rule:
    """Interpolated modified Kneser-Ney (Chen and Goodman 1998)."""
    t = order.t
    if all(t[1:4]):
        discounts = [c - (c + 1) * _y(t) * t[c + 1] / t[c] for c in (1, 2, 3)]
        if min(discounts) > 0:
            return Rule(tuple(map(float, discounts)))
    return Rule((0.5, 1.0, 1.5), fell_back=True)


def add_k(order: Order) -> Rule:
    """(count + k) / (Z + kV) where the context is of full length or opens the sentence; elsewhere uniform."""
    return Rule(flat=order.k * order.outcomes)


def witten_bell(order: Order) -> Rule:
    """Each distinct word after a context is one more event: that of seeing something new."""
    return Rule(per_word=1.0)


def absolute(order: Order) -> Rule:
    """One discount for all counts (Ney, Essen and Kneser 1994)."""
    return Rule((float(_y(order.t)),)) if all(order.t[1:3]) else Rule((0.5,), fell_back=True)


def katz(order: Order) -> Rule:
    """Back-off with Good-Turing discounts (Katz 1987)."""
    t = order.t
    if all(t[1 : KATZ_LIMIT + 2]) and (common := Fraction((KATZ_LIMIT + 1) * t[KATZ_LIMIT + 1], t[1])) < 1:
        ratios = [(Fraction((c + 1) * t[c + 1], c * t[c]) - common) / (1 - common) for c in range(1, KATZ_LIMIT + 1)]
        if all(0 < ratio <= 1 for ratio in ratios):
            discounts = (float(c * (1 - ratio)) for c, ratio in enumerate(ratios, 1))
            return Rule((*discounts, 0.0), backs_off=True)
    return absolute(order)._replace(backs_off=True, fell_back=True)


class LowerCounts(Enum):
    """What counts for an n-gram below the top order that does not open a sentence."""

    RAW = auto()
    EXTENSIONS = auto()  # the distinct words that come before it
    NOTHING = auto()


class Smoother(NamedTuple):
    rule: Callable[[Order], Rule]
    lower_counts: LowerCounts = LowerCounts.RAW


SMOOTHERS = {
    "kneser-ney": Smoother(kneser_ney, LowerCounts.EXTENSIONS),
    "add-k": Smoother(add_k, LowerCounts.NOTHING),
    "witten-bell": Smoother(witten_bell),
    "absolute": Smoother(absolute),
    "katz": Smoother(katz),
}


def _y(t: list[int]) -> Fraction:
    return Fraction(t[1], t[1] + 2 * t[2])
