"""Which words sit on the ring, and the arcs between them."""

from gramwalk.explorer.corpus import Corpus
from gramwalk.explorer.queries import MAX_ORDER, Cursor, ModelQuery
from gramwalk.explorer.tokens import Json

MARKERS = 3  # they open the vocabulary
MAX_SEATED = 50  # words; of more, only the regulars and some guests have seats
REGULARS = 32
GUESTS = 8


def is_crowded(corpus: Corpus) -> bool:
    return len(corpus.source.vocabulary) - MARKERS > MAX_SEATED


def _regulars(corpus: Corpus) -> list[str]:
    """The commonest words, in alphabetical order."""
    return sorted(corpus.commonest[: REGULARS if is_crowded(corpus) else MAX_SEATED], key=str.casefold)


def seat(corpus: Corpus, cursor: Cursor) -> None:
    """Give the walker's word a seat, if it has none. It replaces a guest that is not part of the walker's trail."""
    word = cursor.history[-1]
    if word in corpus.source.vocabulary[:MARKERS] or word in _regulars(corpus) or word in cursor.guests:
        return
    if len(cursor.guests) < GUESTS:
        cursor.guests.append(word)
        return
    seats = ((cursor.next_seat + offset) % GUESTS for offset in range(GUESTS))
    free = next((seat for seat in seats if cursor.guests[seat] not in cursor.history[-MAX_ORDER:]), 0)
    cursor.guests[free], cursor.next_seat = word, free + 1


def ring_view(corpus: Corpus, query: ModelQuery, cursor: Cursor) -> Json:
    """The seats clockwise from `<s>`, with None for an empty one, and an arc for each pair seen in training."""
    words: list[str | None] = [*_regulars(corpus)]
    if is_crowded(corpus):  # guests sit among the regulars, and one after another far apart, so that hops show
        guests = [*cursor.guests, *[None] * GUESTS]
        for place in range(GUESTS, 0, -1):
            words.insert(place * REGULARS // GUESTS, guests[3 * place % GUESTS])  # 3 and 8 share no factor
    seats = ["<s>", *words, "<unk>", "</s>"]
    taken = [(index, word) for index, word in enumerate(seats) if word is not None]
    pairs = [(i, j, first, second) for i, first in taken for j, second in taken if corpus.is_seen(first, second)]

    model = corpus.bigram_model(query)
    both = model.score_batch([[first, second] for _, _, first, second in pairs], bos=False, eos=False)
    alone = model.score_batch([[first] for _, _, first, _ in pairs], bos=False, eos=False)
    arcs = [(i, j, p) for (i, j, _, _), p in zip(pairs, (10 ** (both - alone)).tolist(), strict=True)]
    return {"seats": seats, "arcs": arcs, "hidden": len(corpus.source.vocabulary) - len(taken)}
