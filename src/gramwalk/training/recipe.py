"""How counts are to be smoothed and pruned."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from gramwalk.errors import GramwalkError, one_of, real_number, whole_number
from gramwalk.training.smoothers import SMOOTHERS

DEFAULT_K = 0.1
MAX_COUNT = (1 << 32) - 1  # of a threshold or a padded vocabulary


class LmplzOptions(NamedTuple):
    """What only `gramwalk lmplz` asks of Kneser-Ney."""

    discount_fallback: tuple[float, ...] = ()  # for counts 1, 2 and 3; the last repeats
    allowed_words: list[str] | None = None  # n-grams that hold any other word are pruned
    interpolate_unigrams: bool = True  # if not, all that the unigrams leave over goes to `<unk>`
    vocab_pad: int = 0  # the least V

    def checked(self) -> "LmplzOptions":
        if len(self.discount_fallback) > 3 or not all(0 < d <= c for c, d in enumerate(self.discount_fallback, 1)):
            raise GramwalkError("--discount_fallback takes up to three discounts, above 0 and at most 1, 2 and 3.")
        if whole_number("vocab_pad", self.vocab_pad, 0, MAX_COUNT) and not self.interpolate_unigrams:
            raise GramwalkError("--vocab_pad needs interpolated unigrams: leave out one of the two options.")
        return self


class Recipe(NamedTuple):
    smoothing: str
    k: float
    prune: list[int]  # a threshold an order
    lmplz: LmplzOptions

    @property
    def order(self) -> int:
        return len(self.prune)


def checked_recipe(
    order: int, smoothing: str, k: float | None, prune: int | Iterable[int] | None, lmplz: LmplzOptions | None = None
) -> Recipe:
    one_of("smoothing", smoothing, SMOOTHERS)
    if k is not None and smoothing != "add-k":
        raise GramwalkError(f"k has no effect on {smoothing} smoothing: choose add-k, or leave k out.")
    given = list(islice(prune, order + 1)) if isinstance(prune, Iterable) else [prune or 0]
    thresholds = [whole_number("Each value of prune", value, 0, MAX_COUNT) for value in given] or [0]
    if len(thresholds) > order or thresholds != sorted(thresholds):
        raise GramwalkError(f"prune takes up to {order} counts, one an order, that never decrease: for example 0 0 1.")
    thresholds += thresholds[-1:] * (order - len(thresholds))
    return Recipe(
        smoothing,
        real_number("k", DEFAULT_K if k is None else k, 1e-30, 1e30),
        thresholds,
        lmplz.checked() if lmplz else LmplzOptions(),
    )
