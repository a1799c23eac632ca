"""What a run of the filter found, in memory that does not grow with the input."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramwalk import markup
from gramwalk.filtering.marks import BROKEN, EMPTY, MOSTLY_UNKNOWN, NO_TEXT, STATUSES, Marked
from gramwalk.text.records import Records
from gramwalk.text.vocabulary import MIXER

# Bins are of the log10 of the perplexity, or of the cross-entropy difference, which is the log10 of a ratio of two.
LOWEST, STEP, BINS = -10.0, 0.005, 4000
BANDS = 12
TAIL = 0.005  # of the documents, at each end, share the open band there
SAMPLES = 3  # a band
EXCERPT = 600  # characters
BAR = 30  # characters


class Sample(NamedTuple):
    place: str
    score: float
    text: str  # its beginning


class Band(NamedTuple):
    high: float  # its scores are below this, and none is below the band before's
    documents: int
    samples: list[Sample]


class Census:
    """Counts and samples of documents. Those of several files add up."""

    def __init__(self, is_difference: bool) -> None:
        self.is_difference = is_difference
        self.statuses, self.counts = np.zeros(STATUSES, np.int64), np.zeros(BINS, np.int64)
        self.firsts: dict[int, str] = {}  # where each status without a score was first met
        self._lots = np.full(BINS, np.iinfo(np.uint64).max)  # a bin's sample is its document with the lowest lot
        self._samples: dict[int, Sample] = {}

    def count(self, records: Records, marked: Marked) -> None:
        (columns, numbers, _), marks = marked
        self.statuses += (statuses := np.bincount(marks["status"], minlength=STATUSES))
        for status in (EMPTY + np.flatnonzero(statuses[EMPTY:])).tolist():
            self.firsts.setdefault(status, records.place(numbers[int((marks["status"] == status).argmax())]))
        rows = np.flatnonzero(marks["status"] < EMPTY)
        ranks = marks["rank"][rows]
        places = (ranks if self.is_difference else np.log10(np.maximum(ranks, 1e-9))) - LOWEST
        bins, lots = (places / STEP + 1e-9).clip(0, BINS - 1).astype(int), ranks.view(np.uint64) * MIXER
        np.add.at(self.counts, bins, 1)
        for index in np.flatnonzero(lots < self._lots[bins]).tolist():
            text, place = columns[0][rows[index]], records.place(numbers[rows[index]])
            excerpt = text[:EXCERPT] + "…" * (len(text) > EXCERPT)
            self._offer(int(bins[index]), lots[index], Sample(place, float(ranks[index]), excerpt))

    def add(self, later: "Census") -> None:
        self.statuses += later.statuses
        self.counts += later.counts
        self.firsts = later.firsts | self.firsts
        for index, sample in later._samples.items():
            self._offer(index, later._lots[index], sample)

    def bands(self) -> list[Band]:
        if not (total := self.counts.sum()):
            return []
        low, high = self.counts.cumsum().searchsorted([TAIL * total, (1 - TAIL) * total]).tolist()
        width = (high - low) // BANDS + 1
        bands = []
        for start, stop in pairwise([0, *range(low + width, high + 1, width), BINS]):
            edge = round(LOWEST + stop * STEP, 9) if stop < BINS else np.inf
            drawn = sorted(self._samples.keys() & range(start, stop), key=self._lots.__getitem__)[:SAMPLES]
            samples = [self._samples[index] for index in sorted(drawn)]
            bands.append(Band(edge if self.is_difference else 10**edge, int(self.counts[start:stop].sum()), samples))
        return bands

    def _offer(self, index: int, lot: np.uint64, sample: Sample) -> None:
        if lot < self._lots[index]:
            self._lots[index], self._samples[index] = lot, sample


@dataclass(frozen=True)
class Summary:
    """`empty`, `missing` and `broken` documents have no score."""

    documents: int
    kept: int
    empty: int  # without a word
    missing: int  # without the field, or with no text in it
    broken: int  # left out
    mostly_unknown: int  # more than half of their words are unknown to the model
    ranked_by: str  # "perplexity" or "cross-entropy difference"
    bound: float | None  # on that, if any; with `keep`, the last kept document's
    bands: list[Band]

    def __str__(self) -> str:
        lines = markup.labelled(self.readable())
        if rows := self.histogram():
            table = [self.heading, *rows]
            figures = markup.aligned([row[:-1] for row in table])
            lines += ["", *(f"{line}  {row[-1]}".rstrip() for line, row in zip(figures, table, strict=True))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return markup.table(self.readable().items()) + markup.table(self.histogram(), self.heading)

    @property
    def heading(self) -> tuple[str, str, str, str]:
        return self.ranked_by, "documents", "so far", ""

    def readable(self) -> dict[str, str]:
        counts = {"kept": self.kept, "empty": self.empty, "without text": self.missing, "broken": self.broken}
        counts["mostly unknown words"] = self.mostly_unknown
        figures = {"documents": f"{self.documents:,}"}
        for label, count in counts.items():
            if count or label == "kept":
                figures[label] = f"{count:,} ({count / max(self.documents, 1):.1%})"
        if self.bound is not None and np.isfinite(self.bound):
            figures["cut-off"] = f"{self.ranked_by} {self.bound:.12g}"
        return figures

    def histogram(self) -> list[tuple[str, str, str, str]]:
        """For each band: its range, its documents, the share of all scored ones up to its end, and a bar."""
        sizes = np.array([band.documents for band in self.bands])
        return [
            (
                f"under {spelled(band.high)}" if np.isfinite(band.high) else "the rest" if len(sizes) > 1 else "any",
                f"{band.documents:,}",
                f"{so_far / sizes.sum():.1%}",
                "█" * -(-BAR * band.documents // sizes.max()),
            )
            for band, so_far in zip(self.bands, sizes.cumsum(), strict=True)
        ]


def spelled(score: float) -> str:
    return f"{score:.0f}" if 1000 <= score < 1e9 else f"{score:.4g}"


def summary_of(census: Census, kept: int, bound: float | None) -> Summary:
    empty, missing, broken, unknown = census.statuses[[EMPTY, NO_TEXT, BROKEN, MOSTLY_UNKNOWN]].tolist()
    ranked_by = "cross-entropy difference" if census.is_difference else "perplexity"
    return Summary(int(census.statuses.sum()), kept, empty, missing, broken, unknown, ranked_by, bound, census.bands())
