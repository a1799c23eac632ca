"""What the models make of each document."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError
from gramwalk.model import Model
from gramwalk.results import evaluations_of
from gramwalk.text.batches import Batch, Fault
from gramwalk.text.records import Records
from gramwalk.threads import map_in_order
from gramwalk.trie.scoring import tally

# A document's status. From EMPTY on it has no score, and NaN stands for each.
SCORED, MOSTLY_UNKNOWN, EMPTY, NO_TEXT, BROKEN, STATUSES = range(6)

# `rank` is what documents are ranked by: the perplexity, or else the cross-entropy difference.
MARKS = np.dtype([("perplexity", "<f8"), ("rank", "<f8"), ("status", "u1")])
HIGHEST = 1e300  # JSON has no infinity
ENOUGH_TO_TELL = 1000  # records without the field


class Marked(NamedTuple):
    batch: Batch
    marks: Array


class Marker(NamedTuple):
    model: Model
    against: Model | None
    added: list[str]  # the fields that will hold the scores
    skips_broken: bool

    def marked(self, records: Records, threads: int) -> Iterator[Marked]:
        """A file's records with their marks."""
        return map_in_order(self._mark, self._checked(records), threads)

    def _checked(self, records: Records) -> Iterator[tuple[Batch, list[str], Array]]:
        """Each batch with its texts, which are empty where there is none, and the statuses that are known so far."""
        lacking, first_fault, has_text = 0, "", False
        for batch in records.batches([records.field], whole=True, absent=self.added):
            texts = batch.columns[0].copy()
            statuses = np.full(len(texts), SCORED, np.uint8)
            for index in _not_strings(texts):
                value, texts[index] = texts[index], ""
                if value is None:
                    continue
                fault = records.fault_in(value)
                complaint = f"{records.place(batch.numbers[index])} {fault.cause}"
                if fault.is_broken and not self.skips_broken:
                    raise GramwalkError(f"{complaint}: mend it, or leave such records out with --skip-broken.")
                statuses[index] = BROKEN if fault.is_broken else NO_TEXT
                lacking, first_fault = lacking + 1, first_fault or complaint
            has_text |= bool((statuses == SCORED).any())
            if not has_text and lacking >= ENOUGH_TO_TELL:
                break
            yield batch, texts, statuses
        if lacking and not has_text:
            raise GramwalkError(f"{first_fault}, and the records after it have no text either: check --field.")

    def _mark(self, checked: tuple[Batch, list[str], Array]) -> Marked:
        batch, texts, statuses = checked
        own = _evaluated(self.model, texts)
        words, perplexity = own["tokens"] - own["sentences"], np.minimum(own["perplexity"], HIGHEST)
        marks = np.empty(len(texts), MARKS)
        # Rounded here, so that a bound applies to the very number that is written.
        marks["perplexity"] = marks["rank"] = perplexity.round(4)
        if self.against:
            general = np.minimum(_evaluated(self.against, texts)["perplexity"], HIGHEST)
            marks["rank"] = np.log10(perplexity / general).round(6) + 0.0  # never -0
        marks["status"] = np.maximum(statuses, np.where(words, MOSTLY_UNKNOWN * (2 * own["unknown"] > words), EMPTY))
        marks["perplexity"][words == 0] = marks["rank"][words == 0] = np.nan
        return Marked(batch, marks)


def _evaluated(model: Model, texts: list[str]) -> Array:
    """As one block, because after each kernel this thread must wait for the one that parses records."""
    ids = model.lexicon.scan_documents(texts, bos=True, eos=True).ids
    return np.asarray(evaluations_of(tally(ids, model.contents.trie)[: len(texts)]))


def _not_strings(values: list[Any | Fault]) -> list[int]:
    if set(map(type, values)) == {str}:
        return []
    return [index for index, value in enumerate(values) if type(value) is not str]
