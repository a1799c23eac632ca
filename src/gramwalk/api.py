"""The ways to get counts and models from text, and all else that the package exports."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from gramwalk.counts import Counts, model_of
from gramwalk.errors import whole_number
from gramwalk.files import FileName, as_path, check_writable, refuse_to_overwrite
from gramwalk.model import Model, load
from gramwalk.results import Evaluation, Step, Token
from gramwalk.text.lexicon import Lexicon
from gramwalk.text.sources import Source, source_blocks
from gramwalk.text.tokenizers import Tokenizer, tokenizer_named
from gramwalk.text.vocabulary import MARKER_LISTING, vocabulary_of
from gramwalk.threads import thread_count
from gramwalk.training.corpus import WordLimits, read_corpus, word_limits
from gramwalk.training.counting import CountTable, count_ngrams
from gramwalk.training.recipe import LmplzOptions, checked_recipe
from gramwalk.trie.layout import MAX_ORDER
from gramwalk.walk import Walk

__all__ = ["Counts", "Evaluation", "Model", "Step", "Token", "Walk", "count", "load", "tokenize", "train"]

DEFAULT_ORDER = 3


def train(
    source: Source,
    order: int = DEFAULT_ORDER,
    smoothing: str = "kneser-ney",
    *,
    k: float | None = None,
    prune: int | Iterable[int] | None = None,
    tokenizer: str = "words",
    lowercase: bool = False,
    vocabulary: FileName | Iterable[str] | None = None,
    max_words: int | None = None,
    min_count: int = 1,
    encoding: str = "utf-8",
    threads: int | None = None,
    out: FileName | None = None,
    lmplz: LmplzOptions | None = None,
) -> Model:
    """Train a model on a file, a folder, or an iterable of sentences (strings or lists of tokens) or Paths.

    smoothing: kneser-ney, add-k (with `k`, 0.1 by default), witten-bell, absolute or katz.
    prune: drop n-grams seen at most this often, a value an order; the last repeats.
    tokenizer: words, exact, prose or chars.
    vocabulary, max_words, min_count: keep only the words listed, the commonest, or those seen this often.
    out: also save the model there.
    lmplz: for `gramwalk lmplz` only.
    """
    order, threads = whole_number("order", order, 1, MAX_ORDER), thread_count(threads)
    recipe = checked_recipe(order, smoothing, k, prune, lmplz)
    splitter = tokenizer_named(tokenizer, lowercase)
    limits = word_limits(vocabulary, max_words, min_count, splitter, encoding)
    path = None if out is None else as_path(out)
    if path:
        check_writable(path)
        if isinstance(vocabulary, str | os.PathLike):
            refuse_to_overwrite(Path(vocabulary), path)
    model = model_of(*_count(source, order, splitter, limits, encoding, threads, path), recipe, threads)
    if path:
        model.save(path, threads=threads)
    return model


def count(
    source: Source,
    order: int = DEFAULT_ORDER,
    *,
    tokenizer: str = "words",
    lowercase: bool = False,
    vocabulary: FileName | Iterable[str] | None = None,
    max_words: int | None = None,
    min_count: int = 1,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Counts:
    """Count the n-grams up to an order, to query them or to smooth them in several ways. The options are `train`'s."""
    order, threads = whole_number("order", order, 1, MAX_ORDER), thread_count(threads)
    splitter = tokenizer_named(tokenizer, lowercase)
    limits = word_limits(vocabulary, max_words, min_count, splitter, encoding)
    return Counts(*_count(source, order, splitter, limits, encoding, threads, None))


def tokenize(
    source: Source, *, tokenizer: str = "words", lowercase: bool = False, encoding: str = "utf-8"
) -> Iterator[list[str]]:
    """A source's sentences, each as the tokens that `train` would count, without sentence markers."""
    lexicon = Lexicon(tokenizer_named(tokenizer, lowercase), vocabulary_of(MARKER_LISTING))
    blocks = source_blocks(source, lexicon.tokenizer, encoding)
    return (sentence for block in blocks for sentence in lexicon.sentences(lexicon.scan(block)))


def _count(
    source: Source, order: int, tokenizer: Tokenizer, limits: WordLimits, encoding: str, threads: int, out: Path | None
) -> tuple[Lexicon, list[CountTable]]:
    corpus = read_corpus(source_blocks(source, tokenizer, encoding, out), tokenizer, limits, threads)
    return Lexicon(tokenizer, corpus.vocabulary), count_ngrams(corpus, order, threads)
