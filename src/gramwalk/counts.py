"""A corpus's n-gram counts, to query and to smooth."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from gramwalk.errors import GramwalkError, warn, whole_number
from gramwalk.formats.contents import Contents
from gramwalk.model import Model
from gramwalk.text.lexicon import Lexicon
from gramwalk.text.scanning import NO_CONTEXT
from gramwalk.text.sources import Document
from gramwalk.text.vocabulary import BOS
from gramwalk.threads import even_bounds, thread_count
from gramwalk.training.counting import CountTable
from gramwalk.training.estimation import estimate
from gramwalk.training.recipe import Recipe, checked_recipe
from gramwalk.trie.building import build_trie


class Counts:
    """How often each n-gram occurs, from `count`. An n-gram is a string or its tokens, with any markers written out."""

    def __init__(self, lexicon: Lexicon, tables: list[CountTable]) -> None:
        self._lexicon, self._tables = lexicon, tables

    def __repr__(self) -> str:
        return f"<gramwalk.Counts: order {self.order}, {sum(len(table.words) for table in self._tables):,} n-grams>"

    @property
    def order(self) -> int:
        return len(self._tables)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return self._lexicon.words

    def __getitem__(self, ngram: Document) -> int:
        """`counts["the cat"]`, `counts["<s> the"]`, `counts["sat", "</s>"]`; 0 for what was never seen."""
        length, row = self._find(ngram, 1, self.order)
        return 0 if row is None else int(self._tables[length - 1].counts[row])

    def __contains__(self, ngram: Document) -> bool:
        return self[ngram] > 0

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        """Every n-gram seen, shortest first."""
        return (words for order in range(1, self.order + 1) for words, _ in self.ngrams(order))

    def following(self, context: Document = "") -> dict[str, int]:
        """The words seen after a context, with their counts, commonest first."""
        length, row = self._find(context, 0, self.order - 1)
        if row is None:
            return {}
        table = self._tables[length]
        rows = np.arange(table.starts[row], table.starts[row + 1])
        rows = rows[np.argsort(~table.counts[rows], kind="stable")]
        pairs = zip(table.words[rows].tolist(), table.counts[rows].tolist(), strict=True)
        return {self.vocabulary[word]: count for word, count in pairs if count and word != BOS}

    def ngrams(self, order: int) -> Iterator[tuple[tuple[str, ...], int]]:
        """The n-grams seen at one order, with their counts."""
        return self._list(self._tables[: whole_number("order", order, 1, self.order)])

    def smooth(
        self,
        smoothing: str = "kneser-ney",
        *,
        k: float | None = None,
        prune: int | Iterable[int] | None = None,
        order: int | None = None,
        threads: int | None = None,
    ) -> Model:
        """A model of these counts, as `train` would make it. `order` may be lower than that of the counts."""
        order = self.order if order is None else whole_number("order", order, 1, self.order)
        recipe = checked_recipe(order, smoothing, k, prune)
        return model_of(self._lexicon, self._tables[:order], recipe, thread_count(threads))

    def _find(self, ngram: Document, shortest: int, longest: int) -> tuple[int, int | None]:
        """An n-gram's length, and its row in that order's table if it was seen."""
        ids = self._lexicon.scan_document(ngram, bos=False, eos=False).ids
        ids = ids[ids != NO_CONTEXT]
        if not shortest <= len(ids) <= longest:
            raise GramwalkError(
                f"{ngram!r:.60} has {len(ids)} tokens: counts of order {self.order} take {shortest} to {longest} here."
            )
        row = 0
        for table, word in zip(self._tables, ids, strict=False):
            first, stop = table.starts[row : row + 2].tolist()
            row = first + int(table.words[first:stop].searchsorted(word))
            if row == stop or table.words[row] != word:
                return len(ids), None
        return len(ids), row

    def _list(self, tables: list[CountTable]) -> Iterator[tuple[tuple[str, ...], int]]:
        for span in pairwise(even_bounds(len(tables[-1].words), 4096)):
            rows = np.arange(*span, dtype=np.uint32)
            counts = tables[-1].counts[rows].tolist()
            columns = []
            for table in reversed(tables):
                columns.append([self.vocabulary[word] for word in table.words[rows].tolist()])
                rows = (table.starts.searchsorted(rows, "right") - 1).astype(np.uint32)
            ngrams = zip(*reversed(columns), strict=True)
            yield from ((words, count) for words, count in zip(ngrams, counts, strict=True) if count)


def model_of(lexicon: Lexicon, tables: list[CountTable], recipe: Recipe, threads: int) -> Model:
    """Smooth the counts. Empties `tables`, so that their memory is freed unless another list holds them."""
    vocabulary, estimates, training = estimate(tables, lexicon.vocabulary, recipe, threads)
    if orders := training["fallback_orders"]:
        warn(
            f"The counts give no valid {recipe.smoothing} discounts at order {', '.join(map(str, orders))}, as is "
            "usual for a small text or vocabulary, so fallback discounts are used there."
        )
    ngrams = [len(table.words) for table in estimates]
    return Model(Contents(lexicon.tokenizer, vocabulary, build_trie(estimates, threads), ngrams, training))
