"""What the page may ask. web/src/api.ts has the same shapes, and those of the answers."""

from typing import Annotated

from pydantic import BaseModel, Field

MAX_ORDER = 5
MAX_STEPS = 500  # in one request
MAX_TYPED = 4000  # characters

Typed = Annotated[str, Field(max_length=MAX_TYPED)]
Words = Annotated[list[str], Field(max_length=64)]
Count = Annotated[int, Field(ge=0, le=2**53)]


class ModelQuery(BaseModel):
    """Which model. A saved one ignores all but `corpus`."""

    corpus: str
    order: Annotated[int, Field(ge=1, le=MAX_ORDER)]
    smoothing: str
    k: float


class HeldOutQuery(ModelQuery):
    held_out: Typed | None  # None for the corpus's own


class Cursor(BaseModel):
    """Where a walk has got to."""

    history: Annotated[Words, Field(min_length=1)] = ["<s>"]  # the sentence's latest tokens
    position: Count = 0  # steps of any kind
    tokens: Count = 0  # drawn ones
    log10: float = 0.0  # of those
    guests: Words = []  # rare words that have a seat on the ring
    next_seat: Count = 0


class WalkQuery(ModelQuery):
    temperature: float
    seed: Count
    prompt: Typed
    cursor: Cursor | None  # None to begin, with the prompt
    forced: str | None
    steps: Annotated[int, Field(ge=0, le=MAX_STEPS)]
    search: Typed  # list the next words that hold this, not the likeliest


class PairQuery(ModelQuery):
    history: Annotated[Words, Field(min_length=1)]
    word: str
    as_bigram: bool  # ask the bigram model that the ring's arcs show


class Upload(BaseModel):
    name: Annotated[str, Field(max_length=255)]
    tokenizer: str
    encoding: str
