"""The ways to get a model from other models."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gramwalk.adapt.mixing import mixed, tuned_weights
from gramwalk.adapt.pruning import pruned
from gramwalk.adapt.quantising import quantised
from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError, real_number, whole_number
from gramwalk.files import FileName, as_path, check_writable, refuse_to_overwrite
from gramwalk.formats.contents import Contents
from gramwalk.model import Model, opened
from gramwalk.text.choosing import common_tokenizer
from gramwalk.text.records import Reading
from gramwalk.text.sources import Source, source_blocks
from gramwalk.threads import thread_count

ModelOrFile: TypeAlias = Model | FileName


def mix(
    models: Iterable[ModelOrFile],
    weights: Iterable[float] | None = None,
    *,
    tune: Source | None = None,
    field: str | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    out: FileName | None = None,
) -> Model:
    """Interpolate models into one, with a weight for each, or with the weights that best predict the text `tune`.

    The weights are scaled to sum to 1, and are in the result's `info`.
    """
    path, threads = _writable(out), thread_count(threads)
    models = list(models) if isinstance(models, Iterable) and not isinstance(models, str) else []
    if len(models) < 2:
        raise GramwalkError("Mixing takes two or more models: give them all.")
    if (weights is None) == (tune is None):
        raise GramwalkError("Give either a weight for each model (--weights), or a text to tune them on (--tune).")
    if tune is None:
        shares = _shares(weights, len(models))
    parts = [_contents(model, path, threads) for model in models]
    tokenizer = common_tokenizer(part.tokenizer for part in parts)
    if tune is not None:
        blocks = source_blocks(tune, tokenizer, Reading(encoding, field), path)
        shares = tuned_weights(parts, tokenizer, blocks, threads)
    return _saved(mixed(parts, shares, tokenizer, threads), path, threads)


def prune(
    model: ModelOrFile,
    threshold: float | None = None,
    *,
    ngrams: int | None = None,
    threads: int | None = None,
    out: FileName | None = None,
) -> Model:
    """Drop the n-grams that matter least, by relative entropy. Every word stays.

    threshold: drop those whose loss raises the model's perplexity by less than this share, such as 1e-7.
    ngrams: keep this many in all.
    """
    path, threads = _writable(out), thread_count(threads)
    if (threshold is None) == (ngrams is None):
        raise GramwalkError("Give either a threshold (--threshold), or the number of n-grams to keep (--ngrams).")
    threshold = None if threshold is None else real_number("threshold", threshold, 0, 1)
    contents = _contents(model, path, threads)
    if ngrams is not None and (ngrams := whole_number("ngrams", ngrams, 1)) < contents.ngrams[0]:
        raise GramwalkError(f"Pruning keeps all {contents.ngrams[0]:,} unigrams: ask for at least that many n-grams.")
    return _saved(pruned(contents, threshold, ngrams, threads), path, threads)


def quantize(model: ModelOrFile, bits: int = 8, *, threads: int | None = None, out: FileName | None = None) -> Model:
    """A model of half the size, in which each order has 256 probabilities and 256 back-off weights."""
    path, threads = _writable(out), thread_count(threads)
    if bits != 8:
        raise GramwalkError(f"Models can be quantised only to 8 bits, not {bits!r:.20}: ask for 8.")
    return _saved(quantised(_contents(model, path, threads), threads), path, threads)


def _shares(weights: object, models: int) -> Array:
    given = list(weights) if isinstance(weights, Iterable) else [weights]
    shares = np.array([real_number("Each weight", weight, 0, sys.maxsize) for weight in given])
    if len(shares) != models or not shares.any():
        raise GramwalkError(f"There are {models} models: give {models} weights, not all 0.")
    return np.asarray(shares / shares.sum())


def _writable(out: FileName | None) -> Path | None:
    if out is not None:
        check_writable(out := as_path(out))
    return out


def _contents(given: ModelOrFile, out: Path | None, threads: int) -> Contents:
    model = opened(given, threads)
    if model.path:
        refuse_to_overwrite(model.path, out)
    return model.sound_contents()


def _saved(contents: Contents, path: Path | None, threads: int) -> Model:
    model = Model(contents)
    if path:
        model.save(path, threads=threads)
    return model
