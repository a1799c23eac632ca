"""Held-out perplexity and size, by order and smoother, from one count."""

import math
import warnings
from collections.abc import Iterable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gramwalk import markup, progress
from gramwalk.api import count
from gramwalk.arrays import Array
from gramwalk.counts import Counts
from gramwalk.errors import GramwalkError, GramwalkWarning, one_of, optional, whole_number
from gramwalk.files import FileName, as_path, check_writable, writing
from gramwalk.formats import native
from gramwalk.results import Evaluation, evaluation_of, warn_of_unknown_words
from gramwalk.text.records import Reading
from gramwalk.text.sources import Source, source_blocks
from gramwalk.threads import map_in_order, thread_count
from gramwalk.training.smoothers import SMOOTHERS
from gramwalk.trie.layout import MAX_ORDER
from gramwalk.trie.scoring import TALLY, tally
from gramwalk.tuning import search_k

LOG_K_RANGE = -12, 6
PICTURES = (".png", ".svg", ".pdf")
HEADING = "order", "smoothing", "k", "perplexity", "on known words", "n-grams", "MB"


class Trial(NamedTuple):
    order: int
    smoothing: str
    k: float | None  # the best for the held-out text, under add-k
    perplexity: float
    perplexity_known: float
    unknown_share: float
    ngrams: int
    bytes: int  # of the model's file


class Comparison(list[Trial]):
    """A list of trials, by order and then by smoother, that prints as a table."""

    @property
    def best(self) -> Trial:
        """On known words. All trials know the same ones, and Katz would win merely by giving `<unk>` the most."""
        return min(self, key=lambda trial: trial.perplexity_known)

    def __str__(self) -> str:
        return "\n".join([*markup.aligned([HEADING, *self._rows()]), "", self._verdict()])

    def _repr_html_(self) -> str:
        styles = ("font-weight: bold" * (trial == self.best) for trial in self)
        return f"{markup.table(self._rows(), HEADING, styles)}<p>{self._verdict()}</p>"

    def plot(self, path: FileName | None = None) -> Any:
        """A Matplotlib figure of perplexity against order and against size. It is saved, given a file's name."""
        check_plot(path)
        figure = optional("matplotlib.figure", "A plot").Figure((10, 4.2), layout="constrained")
        by_order, by_size = figure.subplots(1, 2, sharey=True)
        for smoothing in dict.fromkeys(trial.smoothing for trial in self):
            own = [trial for trial in self if trial.smoothing == smoothing]
            perplexities = [trial.perplexity_known for trial in own]
            label = smoothing + ", best k" * (smoothing == "add-k")
            by_order.plot([trial.order for trial in own], perplexities, "o-", label=label)
            by_size.plot([trial.bytes / 1e6 for trial in own], perplexities, "o-")
        by_order.set(
            xlabel="order",
            ylabel="held-out perplexity on known words",
            yscale="log",
            xticks=sorted({t.order for t in self}),
        )
        by_size.set(xlabel="model file, MB")
        ticker = optional("matplotlib.ticker", "A plot")
        by_order.yaxis.set(
            major_formatter=ticker.LogFormatter(), minor_formatter=ticker.LogFormatter(minor_thresholds=(2, 0.5))
        )
        by_order.legend()
        for axes in (by_order, by_size):
            axes.grid(which="both", alpha=0.25)
        if path is not None:
            with writing(as_path(path)) as file:
                figure.savefig(file, format=as_path(path).suffix[1:].lower(), dpi=150)
        return figure

    def _rows(self) -> list[tuple[str, ...]]:
        return [
            (
                str(order),
                smoothing,
                f"{k:.3g}" if k else "",
                f"{every:,.2f}",
                f"{known:,.2f}",
                f"{ngrams:,}",
                f"{size / 1e6:,.2f}",
            )
            for order, smoothing, k, every, known, _, ngrams, size in self
        ]

    def _verdict(self) -> str:
        order, smoothing, *_ = best = self.best
        return f"Best on known words: {smoothing} at order {order}. Unknown words: {best.unknown_share:.1%}."


def compare(
    source: Source | Counts,
    held_out: Source,
    orders: Iterable[int] | None = None,
    smoothers: Iterable[str] | None = None,
    *,
    field: str | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    **counting: Any,
) -> Comparison:
    """Try each smoother at each order: by default all five, at orders 1 to 5. Further options go to `count`."""
    if wrong := counting.keys() & {"order", "smoothing"}:
        raise GramwalkError(f"compare takes `orders` and `smoothers`, not `{wrong.pop()}`.")
    if orders is None:
        orders = range(1, 1 + (source.order if isinstance(source, Counts) else 5))
    orders = sorted({whole_number("Each order", order, 1, MAX_ORDER) for order in _listed(orders)})
    smoothers = _listed(SMOOTHERS if smoothers is None else smoothers)
    for smoothing in smoothers:
        one_of("smoothing", smoothing, SMOOTHERS)
    if not orders or not smoothers:
        raise GramwalkError("There is nothing to compare: give at least one order and one smoother.")
    if not isinstance(source, Counts):
        source = count(source, orders[-1], field=field, encoding=encoding, threads=threads, **counting)
    elif counting:
        raise GramwalkError(f"{', '.join(counting)} can only apply while counting: pass it to `count`.")
    blocks = source_blocks(held_out, source.lexicon.tokenizer, Reading(encoding, field))
    judge = _Judge(source, [source.lexicon.scan(block).ids.copy() for block in blocks], thread_count(threads))

    comparison, log_k = Comparison(), -1.0
    with warnings.catch_warnings(action="ignore", category=GramwalkWarning):  # fallback discounts, in model after model
        for order, smoothing in product(orders, dict.fromkeys(smoothers)):
            progress.report(f"Trying {smoothing} at order {order}", len(comparison), len(orders) * len(smoothers))
            with progress.muted():
                k = None
                if smoothing == "add-k":
                    curve = search_k(partial(judge.add_k, order), (log_k - 0.5, log_k, log_k + 0.5), *LOG_K_RANGE)
                    k = float(f"{min(curve, key=curve.__getitem__):.3g}")
                    log_k = math.log10(k)
                trial, evaluation = judge.tried(order, smoothing, k)
            comparison.append(trial)
    warn_of_unknown_words(evaluation.unknown, evaluation.words)
    return comparison


def check_plot(path: FileName | None) -> None:
    """Refuse now what `plot` would refuse after a long job."""
    optional("matplotlib", "A plot")
    if path is not None:
        check_writable(as_path(path))
        if as_path(path).suffix.lower() not in PICTURES:
            raise GramwalkError(f"{path} does not say what kind of picture it is: end it in {', '.join(PICTURES)}.")


class _Judge(NamedTuple):
    counts: Counts
    streams: list[Array]  # the held-out text, as ids that all its models share
    threads: int

    def tried(self, order: int, smoothing: str, k: float | None) -> tuple[Trial, Evaluation]:
        contents = self.counts.smooth(smoothing, k=k, order=order, threads=self.threads).contents
        tallies = map_in_order(lambda ids: tally(ids, contents.trie), self.streams, self.threads)
        result = evaluation_of(np.concatenate([np.empty((0, TALLY)), *tallies]))
        figures = result.perplexity, result.perplexity_known, result.unknown_share
        return Trial(order, smoothing, k, *figures, sum(contents.ngrams), native.size_of(contents)), result

    def add_k(self, order: int, k: float) -> float:
        return self.tried(order, "add-k", k)[0].perplexity


def _listed(choices: Any) -> list[Any]:
    return list(choices) if isinstance(choices, Iterable) and not isinstance(choices, str) else [choices]
