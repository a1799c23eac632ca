"""A model's figures: its sizes, its held-out perplexity, and how that depends on k."""

from dataclasses import asdict
from itertools import islice

import numpy as np

import gramwalk
from gramwalk.explorer.corpus import Corpus
from gramwalk.explorer.queries import MAX_TYPED, HeldOutQuery
from gramwalk.explorer.ring import is_crowded
from gramwalk.explorer.tokens import Json, context_of, shown
from gramwalk.tuning import search_k

SHOWN_TOKENS = 250
LOG_KS = np.linspace(-3, 1, 17)  # the range of the page's slider


def card_of(corpus: Corpus) -> Json:
    """With the model that the corpus opens on. Add-k would turn a large vocabulary into noise."""
    order, smoothing = (3, "kneser-ney") if is_crowded(corpus) else (2, "add-k")
    return {"title": corpus.title, "opening": {"corpus": corpus.key, "order": order, "smoothing": smoothing}}


def describe(corpus: Corpus, query: HeldOutQuery) -> Json:
    model = corpus.model(query)
    sentences = _held_out(corpus, query)
    return {
        "card": card_of(corpus),
        "has_counts": corpus.counts is not None,
        "info": {"smoothing": "", "k": None, "fallback_orders": []} | model.info,  # other tools' files do not say
        "held_out": _held_out_view(model, sentences) if sentences else None,
    }


def k_curve(corpus: Corpus, query: HeldOutQuery) -> Json | None:
    """Held-out perplexity under add-k at the query's order, with the best k."""
    counts, sentences = corpus.counts, _held_out(corpus, query)
    if counts is None or not sentences:
        return None

    def measure(k: float) -> float:  # on one thread, so that the walk stays quick meanwhile
        return counts.smooth("add-k", k=k, order=query.order, threads=1).evaluate(sentences, threads=1).perplexity

    curve = search_k(measure, LOG_KS.tolist(), float(LOG_KS[0]), float(LOG_KS[-1]))
    return {"ks": list(curve), "perplexities": list(curve.values()), "best": int(np.argmin(list(curve.values())))}


def _held_out(corpus: Corpus, query: HeldOutQuery) -> list[list[str]]:
    return corpus.held_out if query.held_out is None else corpus.model(query).tokenize(query.held_out)


def _held_out_view(model: "gramwalk.Model", sentences: list[list[str]]) -> Json:
    """The figures for all of the text, and the tokens of its beginning."""
    evaluation = model.evaluate(sentences)
    smoothing = model.info.get("smoothing")
    every = (
        shown(row, context_of(["<s>", *sentence[:position]], model), smoothing)
        for sentence in sentences
        for position, row in enumerate(model.explain(sentence[:SHOWN_TOKENS]))
    )
    tokens = list(islice(every, SHOWN_TOKENS))
    begun = 1 + sum(token["word"] == "</s>" for token in tokens[:-1])
    text = ("\n\n" if model.tokenizer == "prose" else "\n").join(map(model.join, sentences[:begun]))
    return asdict(evaluation) | {"unknown_share": evaluation.unknown_share, "shown": tokens, "text": text[:MAX_TYPED]}
