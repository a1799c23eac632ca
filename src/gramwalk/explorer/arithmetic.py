"""How one probability comes about, in the real counts, and the sentences behind those."""

from itertools import islice

import gramwalk
from gramwalk.explorer.corpus import Corpus
from gramwalk.explorer.queries import PairQuery
from gramwalk.explorer.tokens import Json, context_of, explained

EXAMPLES = 8
AROUND = 14  # tokens shown on each side of a pair


def arithmetic(corpus: Corpus, query: PairQuery) -> Json:
    """A formula in words and then in numbers. Its result is always the model's own value."""
    model = corpus.bigram_model(query) if query.as_bigram else corpus.model(query)
    context = context_of(query.history[-1:] if query.as_bigram else query.history, model)
    row = explained(model, context, query.word)
    result = {"context": context, "word": query.word, "probability": 10**row.log10}
    if corpus.counts is None:
        backoffs = "".join(f"{10**backoff:.3g} × " for backoff in row.backoffs)
        rule = f"{'back-off × ' * len(row.backoffs)}the listed {row.order}-gram"
        numbers = f"{backoffs}{10 ** (row.log10 - sum(row.backoffs)):.3g}"
        return result | {"rule": rule, "numbers": numbers, "counts": None}

    following = corpus.counts.following(context)
    count, total = following.get(query.word, 0), sum(following.values())
    shorter = 10 ** explained(model, context[1:], query.word).log10 if context else 1 / model.vocabulary_size
    rule, numbers = _formula(model, len(context) + 1, count, total, len(following), 10**row.log10, shorter)
    return result | {"rule": rule, "numbers": numbers, "counts": {"count": count, "total": total}}


def examples(corpus: Corpus, query: PairQuery) -> Json:
    """Training sentences that hold the pair, each as the text before it, the pair, and the text after."""
    pair = f"{query.history[-1]} {query.word}"
    found = [line for line in corpus.lines if f" {pair} " in line]
    sentences = []
    for line in islice(dict.fromkeys(found), EXAMPLES):
        before, after = (side.split(" ") for side in line.split(f" {pair} ", 1))
        before = before if len(before) <= AROUND else ["…", *before[-AROUND:]]
        after = after if len(after) <= AROUND else [*after[:AROUND], "…"]
        sentences.append((" ".join(before).strip(), pair, " ".join(after).strip()))
    return {"total": len(found), "sentences": sentences}


def _formula(
    model: "gramwalk.Model", order: int, count: int, total: int, distinct: int, probability: float, shorter: float
) -> tuple[str, str]:
    """The context is of full length or opens the sentence, so every smoother uses its raw counts."""
    info = model.info
    if info["smoothing"] == "add-k":
        k = f"{info['k']:g}"
        return "(count + k) / (context’s count + k × V)", f"({count} + {k}) / ({total} + {k} × {model.vocabulary_size})"
    if not total:
        return "p in the shorter context, as this one was never seen", ""
    if info["smoothing"] == "witten-bell":
        rule = "(count + followers × p in the shorter context) / (context’s count + followers)"
        return rule, f"({count} + {distinct} × {shorter:.3g}) / ({total} + {distinct})"
    if not count:
        return "back-off × p in the shorter context", f"{probability / shorter:.3g} × {shorter:.3g}"
    if info["smoothing"] == "katz":
        return (
            "(count − discount) / context’s count",
            f"({count} − {max(count - probability * total, 0):.3f}) / {total}",
        )
    discounts = info["discounts"][order - 1]
    discount = discounts[min(count, len(discounts)) - 1]
    backoff = (probability - (count - discount) / total) / shorter
    rule = "(count − discount) / context’s count + back-off × p in the shorter context"
    return rule, f"({count} − {discount:.3g}) / {total} + {backoff:.3g} × {shorter:.3g}"
