"""Moving a walk on, and what the walker can do from where it then stands."""

from typing import Literal

import gramwalk
from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError
from gramwalk.explorer.corpus import Corpus
from gramwalk.explorer.queries import MAX_ORDER, Cursor, WalkQuery
from gramwalk.explorer.ring import ring_view, seat
from gramwalk.explorer.tokens import Json, context_of, explained, shown

LISTED = 10  # next words


def walk_on(corpus: Corpus, query: WalkQuery) -> Json:
    model, cursor = corpus.model(query), query.cursor or Cursor()
    steps = []
    if query.cursor is None:
        prompt = [word for sentence in model.tokenize(query.prompt) for word in ("</s>", *sentence)][1:]
        steps += [_step(corpus, model, cursor, "prompt", word) for word in prompt]
    if query.forced is not None:
        if query.forced == "<s>":
            raise GramwalkError("No word leads to <s>: choose </s> to begin a new sentence.")
        steps.append(_step(corpus, model, cursor, "forced", query.forced))
    for _ in range(query.steps):
        walk = _walk_from(cursor, model, query)
        word = next(walk).word
        cursor.tokens, cursor.log10 = walk.tokens, walk.log10
        steps.append(_step(corpus, model, cursor, "drawn", word))

    walk, ring = _walk_from(cursor, model, query), ring_view(corpus, query, cursor)
    context = context_of(cursor.history, model)
    probabilities, chances = model.distribution(context, bos=False), walk.distribution()
    words = model.vocabulary
    listed = _search(words, query.search) if query.search else _likeliest(model, context)

    def option(word: str) -> Json:
        index = model.id(word)
        return {"word": word, "probability": probabilities[index], "chance": chances[index]}

    return {
        "steps": steps,
        "cursor": cursor.model_dump(),
        "live_perplexity": walk.live_perplexity,
        "context": context,
        "ring": ring | {"next": _of_seats(probabilities, ring["seats"], model)},
        "options": list(map(option, listed)),
    }


def _walk_from(cursor: Cursor, model: "gramwalk.Model", query: WalkQuery) -> "gramwalk.Walk":
    """Each step has a seed of its own, so the text does not depend on how steps are grouped into requests."""
    seed = ((query.seed << 32) + cursor.position) % 2**64
    walk = model.walk(cursor.history, query.temperature, seed, bos=False)
    walk.tokens, walk.log10 = cursor.tokens, cursor.log10
    return walk


def _step(
    corpus: Corpus, model: "gramwalk.Model", cursor: Cursor, cause: Literal["prompt", "forced", "drawn"], word: str
) -> Json:
    """Move the cursor past a word."""
    context, previous = context_of(cursor.history, model), cursor.history[-1]
    row = explained(model, context, word)
    word = "<unk>" if row.unknown else row.word
    cursor.history = ["<s>"] if word == "</s>" else [*cursor.history, word][-max(model.order, MAX_ORDER) :]
    cursor.position += 1
    seat(corpus, cursor)
    is_seen = (
        corpus.is_seen(previous, word) if corpus.counts is not None or model.order > 1 else True
    )  # unigrams cannot tell
    token = shown(row, context, model.info.get("smoothing"))
    return token | {"cause": cause, "context": context, "previous": previous, "seen": is_seen}


def _of_seats(probabilities: Array, seats: list[str | None], model: "gramwalk.Model") -> list[float]:
    return [0.0 if word is None else float(probabilities[model.id(word)]) for word in seats]


def _likeliest(model: "gramwalk.Model", context: list[str]) -> list[str]:
    return [word for word, _ in model.predict(context, LISTED, bos=False)]


def _search(words: tuple[str, ...], wanted: str) -> list[str]:
    """The word itself, and then the commonest words that hold it, in any letter case."""
    folded = wanted.strip().casefold()
    found = [word for word in words if folded in word.casefold() and word != "<s>"]
    return sorted(found, key=lambda word: word.casefold() != folded)[:LISTED]
