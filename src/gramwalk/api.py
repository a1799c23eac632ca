"""The ways to get counts and models from text."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from gramwalk.counts import Counts
from gramwalk.crews import Cluster, Crew, crew_for
from gramwalk.errors import GramwalkError, whole_number
from gramwalk.files import FileName, as_path, check_writable, refuse_to_overwrite
from gramwalk.finishing import model_of
from gramwalk.model import Model
from gramwalk.storage import Store, memory_store
from gramwalk.text.choosing import refuse_to_overwrite_tokenizer, tokenizer_for
from gramwalk.text.lexicon import Lexicon
from gramwalk.text.records import Reading
from gramwalk.text.sources import Source, shared_files, source_blocks
from gramwalk.text.vocabulary import MARKER_LISTING, vocabulary_of
from gramwalk.text.weights import Block, Weighting, training_blocks
from gramwalk.threads import thread_count
from gramwalk.training.budget import Budget
from gramwalk.training.corpus import Reader, read_corpus, word_limits
from gramwalk.training.recipe import LmplzOptions, checked_recipe
from gramwalk.training.sharding import divide
from gramwalk.training.trainer import Material, Works, estimated
from gramwalk.trie.layout import MAX_ORDER
from gramwalk.workspace import workspace_for

DEFAULT_ORDER = 3


def train(
    source: Source,
    order: int = DEFAULT_ORDER,
    smoothing: str = "kneser-ney",
    *,
    k: float | None = None,
    prune: int | Iterable[int] | None = None,
    tokenizer: FileName = "words",
    lowercase: bool = False,
    vocabulary: FileName | Iterable[str] | None = None,
    max_words: int | None = None,
    min_count: int = 1,
    field: str | None = None,
    weights: str | None = None,
    counts: bool = False,
    encoding: str = "utf-8",
    threads: int | None = None,
    memory: int | str | None = None,
    temp_dir: FileName | None = None,
    scheduler: Any = None,
    out: FileName | None = None,
    lmplz: LmplzOptions | None = None,
) -> Model:
    """Train a model on a file, a folder, or an iterable of sentences (strings or lists of tokens) or Paths.

    smoothing: kneser-ney, add-k (with `k`, 0.1 by default), witten-bell, absolute or katz.
    prune: drop n-grams seen at most this often, a value an order; the last repeats.
    tokenizer: words, exact, prose, chars, or the file of a tokenizer.json or a SentencePiece model.
    vocabulary, max_words, min_count: keep only the words listed, the commonest, or those seen this often.
    field: the text's field in JSONL, CSV or Parquet; "text" by default.
    weights: "first" or "last" on each line, or a field's name. A mapping, or (sentence, weight) pairs, needs none.
    counts: the source lists n-grams with their counts, as SRILM's count files do.
    memory: the most that this process may take, such as "4G"; by default, most of what is free.
    temp_dir: for what does not fit; by default the folder of `out`.
    scheduler: a Dask client, a scheduler's address, or "local".
    out: also save the model there.
    lmplz: for `gramwalk lmplz` only.
    """
    if isinstance(source, Counts):
        raise GramwalkError("These are counts, not sentences: call their `smooth` method to get a model.")
    order, threads = whole_number("order", order, 1, MAX_ORDER), thread_count(threads)
    recipe, weighting = checked_recipe(order, smoothing, k, prune, lmplz), Weighting(weights, counts).checked()
    splitter = tokenizer_for(tokenizer, lowercase)
    limits = word_limits(vocabulary, max_words, min_count, splitter, encoding)
    path = None if out is None else as_path(out)
    if path:
        check_writable(path)
        refuse_to_overwrite_tokenizer(tokenizer, path)
        if isinstance(vocabulary, str | os.PathLike):
            refuse_to_overwrite(Path(vocabulary), path)

    def blocks_of(share: Source) -> Callable[[], Iterator[Block]]:
        return partial(
            training_blocks, share, splitter, Reading(encoding, field), weighting, order, path and path.absolute()
        )

    with workspace_for(temp_dir, path) as workspace, crew_for(scheduler, threads) as crew:
        budget = Budget(memory, crew if isinstance(crew, Cluster) else None)
        store = Store(lambda: workspace.folder, budget.reading_allowance)
        shares = shared_files(source, 4 * crew.size, path) if crew.is_remote else [source]
        reader = Reader(splitter, order, store, None if crew.is_remote else budget)
        words, batches = read_corpus(list(map(blocks_of, shares)), reader, limits, budget, crew)

        plan = budget.plan(words.size, sum(batch.size for batch in batches), store.used, threads)
        store.allowance = plan.allowance
        works = Works(crew if crew.is_remote else Crew(plan.tasks), store, plan.shard, plan.step)
        material = Material(words, divide(batches, words.size, plan.shard, store, works.crew), weighting.counts, {})
        return model_of(splitter, estimated(material, recipe, works), works, path)


def count(
    source: Source,
    order: int = DEFAULT_ORDER,
    *,
    tokenizer: FileName = "words",
    lowercase: bool = False,
    vocabulary: FileName | Iterable[str] | None = None,
    max_words: int | None = None,
    min_count: int = 1,
    field: str | None = None,
    weights: str | None = None,
    counts: bool = False,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Counts:
    """Count the n-grams up to an order, in memory, to query, save or smooth them. The options are `train`'s."""
    order, threads = whole_number("order", order, 1, MAX_ORDER), thread_count(threads)
    splitter, weighting = tokenizer_for(tokenizer, lowercase), Weighting(weights, counts).checked()
    limits = word_limits(vocabulary, max_words, min_count, splitter, encoding)
    blocks = partial(training_blocks, source, splitter, Reading(encoding, field), weighting, order, None)
    corpus = read_corpus([blocks], Reader(splitter, order, memory_store(), None), limits, Budget(None), Crew(threads))
    return Counts(splitter, corpus, order, weighting.counts, threads)


def tokenize(
    source: Source,
    *,
    tokenizer: FileName = "words",
    lowercase: bool = False,
    field: str | None = None,
    encoding: str = "utf-8",
) -> Iterator[list[str]]:
    """A source's sentences, each as the tokens that `train` would count, without sentence markers."""
    lexicon = Lexicon(tokenizer_for(tokenizer, lowercase), vocabulary_of(MARKER_LISTING))
    blocks = source_blocks(source, lexicon.tokenizer, Reading(encoding, field))
    return (sentence for block in blocks for sentence in lexicon.sentences(lexicon.scan(block)))
