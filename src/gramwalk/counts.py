"""A corpus's n-gram counts, to query, to smooth, to save and to add."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from gramwalk import progress
from gramwalk.arrays import Array
from gramwalk.bulk import running_total
from gramwalk.crews import Crew
from gramwalk.errors import GramwalkError, whole_number
from gramwalk.files import FileName, as_path, writing
from gramwalk.finishing import model_of
from gramwalk.formats.count_lines import count_lines
from gramwalk.model import Model
from gramwalk.storage import memory_store
from gramwalk.text.lexicon import Lexicon
from gramwalk.text.records import Reading
from gramwalk.text.scanning import NO_CONTEXT
from gramwalk.text.sources import Document
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.text.vocabulary import BOS, EOS
from gramwalk.text.weights import Weighting, training_blocks
from gramwalk.threads import even_bounds, thread_count
from gramwalk.training import budget
from gramwalk.training.adjusting import inconsistent
from gramwalk.training.corpus import Corpus, Reader, WordLimits, read_corpus
from gramwalk.training.counting import CountTable, count_ngrams
from gramwalk.training.recipe import checked_recipe
from gramwalk.training.sharding import divide
from gramwalk.training.trainer import Material, Works, estimated


class _Level(NamedTuple):
    starts: Array  # [rows of the level before + 1]: the first row that continues each shorter n-gram
    words: Array
    counts: Array


class Counts:
    """How often each n-gram occurs, from `count`. An n-gram is a string or its tokens, with any markers written out."""

    def __init__(self, tokenizer: Tokenizer, corpus: Corpus, order: int, is_listed: bool, threads: int) -> None:
        """They stay in memory, as one shard."""
        if sum(batch.size for batch in corpus.batches) > budget.LARGEST_SHARD:
            raise GramwalkError(f"Counts can hold {budget.LARGEST_SHARD:,} tokens, and this is more: use `train`.")
        self.lexicon, words = Lexicon(tokenizer, corpus.vocabulary), corpus.vocabulary.size
        division = divide(corpus.batches, words, budget.LARGEST_SHARD, memory_store(), Crew(threads))
        counted = {}
        for index, shard in enumerate(division.shards):
            progress.report("Counting", index, len(division.shards))
            counted[index] = list(count_ngrams(shard, words, threads))
            shard.batches.clear()
        self._material = Material(corpus.vocabulary, division, is_listed, counted)
        self._levels = _levels(list(chain.from_iterable(counted.values())), order)

    def __repr__(self) -> str:
        return f"<gramwalk.Counts: order {self.order}, {sum(self.sizes):,} n-grams>"

    @property
    def order(self) -> int:
        return len(self._levels)

    @property
    def sizes(self) -> list[int]:
        """The n-grams seen, by order."""
        return [int(np.count_nonzero(level.counts)) for level in self._levels]

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return self.lexicon.words

    def __getitem__(self, ngram: Document) -> int:
        """`counts["the cat"]`, `counts["<s> the"]`, `counts["sat", "</s>"]`; 0 for what was never seen."""
        length, row = self._find(ngram, 1, self.order)
        return 0 if row is None else int(self._levels[length - 1].counts[row])

    def __contains__(self, ngram: Document) -> bool:
        return self[ngram] > 0

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        """Every n-gram seen, shortest first."""
        return (words for words, _ in self.items())

    def __add__(self, other: "Counts") -> "Counts":
        """The counts of both texts together."""
        if not isinstance(other, Counts):
            return NotImplemented
        tokenizer, threads = self.lexicon.tokenizer, thread_count(None)
        if (self.order, tokenizer) != (other.order, other.lexicon.tokenizer):
            raise GramwalkError("Counts can be added only if their order and tokenizer are the same: count one again.")
        both = chain(self.items(), other.items())
        blocks = partial(training_blocks, both, tokenizer, Reading(), Weighting(counts=True), self.order, None)
        listed = self.lexicon.vocabulary.listing() + other.lexicon.vocabulary.listing()
        reader = Reader(tokenizer, self.order, memory_store(), None)
        corpus = read_corpus([blocks], reader, WordLimits(listed, None, 1), budget.Budget(None), Crew(threads))
        return Counts(tokenizer, corpus, self.order, True, threads)

    def __radd__(self, other: int) -> "Counts":
        """So that `sum` works."""
        return self if other == 0 else NotImplemented

    def items(self) -> Iterator[tuple[tuple[str, ...], int]]:
        """Every n-gram seen, shortest first, with its count."""
        return chain.from_iterable(map(self.ngrams, range(1, self.order + 1)))

    def following(self, context: Document = "") -> dict[str, int]:
        """The words seen after a context, with their counts, commonest first."""
        length, row = self._find(context, 0, self.order - 1)
        if row is None:
            return {}
        level = self._levels[length]
        rows = np.arange(level.starts[row], level.starts[row + 1])
        rows = rows[np.argsort(~level.counts[rows], kind="stable")]
        pairs = zip(level.words[rows].tolist(), level.counts[rows].tolist(), strict=True)
        return {self.vocabulary[word]: count for word, count in pairs if count and word != BOS}

    def ngrams(self, order: int) -> Iterator[tuple[tuple[str, ...], int]]:
        """The n-grams seen at one order, with their counts."""
        word = self.vocabulary.__getitem__
        return chain.from_iterable(
            zip(zip(*(map(word, column) for column in words.T.tolist()), strict=True), counts.tolist(), strict=True)
            for words, counts in self._list(whole_number("order", order, 1, self.order))
        )

    def save(self, path: FileName) -> None:
        """Write a count file as SRILM does: on each line an n-gram, a tab and its count."""
        with writing(as_path(path)) as file:
            for order in range(1, self.order + 1):
                progress.report("Writing counts", order - 1, self.order)
                for words, counts in self._list(order):
                    file.write(count_lines(words, counts, self.lexicon.vocabulary).data)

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
        works = Works(Crew(thread_count(threads)), memory_store(), budget.BEST_SHARD, budget.LARGEST_SHARD)
        return model_of(self.lexicon.tokenizer, estimated(self._material, recipe, works), works)

    def _find(self, ngram: Document, shortest: int, longest: int) -> tuple[int, int | None]:
        """An n-gram's length, and its row in that order's level if it was seen."""
        ids = self.lexicon.scan_document(ngram, bos=False, eos=False).ids
        ids = ids[ids != NO_CONTEXT]
        if not shortest <= len(ids) <= longest:
            raise GramwalkError(
                f"{ngram!r:.60} has {len(ids)} tokens: counts of order {self.order} take {shortest} to {longest} here."
            )
        row = 0
        for level, word in zip(self._levels, ids, strict=False):
            first, stop = level.starts[row : row + 2].tolist()
            row = first + int(level.words[first:stop].searchsorted(word))
            if row == stop or level.words[row] != word:
                return len(ids), None
        return len(ids), row

    def _list(self, order: int) -> Iterator[tuple[Array, Array]]:
        """Some n-grams at a time, as uint32[n-grams, order], with their counts."""
        top = self._levels[order - 1]
        for start, stop in pairwise(even_bounds(len(top.words), 4096)):
            rows = (start + np.flatnonzero(top.counts[start:stop])).astype(np.uint32)
            words, counts = np.empty((len(rows), order), np.uint32), top.counts[rows]
            for column, level in reversed(list(enumerate(self._levels[:order]))):
                words[:, column] = level.words[rows]
                rows = (level.starts.searchsorted(rows, "right") - 1).astype(np.uint32)
            yield words, counts


def _levels(tables: list[CountTable], order: int) -> list[_Level]:
    """A table has a context for each shorter n-gram that was seen, unless that ends its sentence."""
    levels = [_Level(tables[0].starts, tables[0].words, tables[0].counts)]
    nothing = np.zeros(0, np.uint32)
    for n in range(2, order + 1):
        starts, words, _, counts, _ = tables[n - 1] if n <= len(tables) else (np.zeros(1, np.uint32), *[nothing] * 4)
        contexts = running_total((levels[-1].words != EOS) & (levels[-1].counts > 0))
        if contexts[-1] != len(starts) - 1:
            raise inconsistent(n, "first or last")
        levels.append(_Level(starts[contexts], words, counts))
    return levels
