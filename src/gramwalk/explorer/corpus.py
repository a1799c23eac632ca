"""What the explorer can show: a text, from which it makes any model on request, or one saved model."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from importlib.resources import files
from pathlib import Path

import gramwalk
from gramwalk.errors import GramwalkError
from gramwalk.explorer.queries import MAX_ORDER, ModelQuery
from gramwalk.explorer.tokens import explained
from gramwalk.files import STANDARD_STREAM, display_name
from gramwalk.text.records import Reading

MAX_TOKENS = 10_000_000
HELD_OUT_EVERY = 10  # sentences
MODELS_KEPT = 8
PAIRS_KEPT = 1 << 15

# Each built-in text's title and test sentence.
BUILT_IN = {
    "harbour": ("The harbour", "the little sailor watches the cold sea and sails home"),
    "kitchen": ("The kitchen", "the hungry baker steals the hot bread in the kitchen"),
    "space": ("Deep space", "the brave robot flies past the silver moon and calls home"),
}


@dataclass(frozen=True, eq=False)
class Corpus:
    key: str
    title: str
    source: "gramwalk.Counts | gramwalk.Model"
    held_out: list[list[str]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # the training sentences, as spaced tokens with their markers

    @property
    def counts(self) -> "gramwalk.Counts | None":
        return self.source if isinstance(self.source, gramwalk.Counts) else None

    @cached_property
    def commonest(self) -> list[str]:
        """The first hundred words. Another tool's model does not number them by count, so its unigrams decide."""
        words = self.source.vocabulary[:100]
        if isinstance(self.source, gramwalk.Model) and "source" in self.source.info:
            words = tuple(word for word, _ in self.source.predict(top=100, bos=False))
        return [word for word in words if word not in self.source.vocabulary[:3]]

    @cached_property
    def is_seen(self) -> Callable[[str, str], bool]:
        """Whether one word followed another in training. The ring asks about every pair at every step."""
        return lru_cache(PAIRS_KEPT)(partial(_is_seen, self.source))

    def model(self, query: ModelQuery, order: int | None = None) -> "gramwalk.Model":
        if isinstance(self.source, gramwalk.Model):
            return self.source
        k = query.k if query.smoothing == "add-k" else None
        return _smoothed(self.source, order or query.order, query.smoothing, k)

    def bigram_model(self, query: ModelQuery) -> "gramwalk.Model":
        """The model that the ring's arcs show. They stand for pairs, so a higher order is cut to 2."""
        return self.model(query, min(query.order, 2))


def built_in(key: str) -> Corpus:
    title, test = BUILT_IN[key]
    text = (files(__package__) / "corpora" / f"{key}.txt").read_text(encoding="utf-8")
    return _counted(key, title, list(gramwalk.tokenize([text])), [test.split()], tokenizer="words", lowercase=True)


def opened(path: Path, tokenizer: str, how: Reading) -> Corpus:
    """A saved model, or a text with every tenth sentence held out. The same content always gets the same key."""
    from gramwalk.formats.opening import is_model_file  # which imports Numba

    title = path.name if path != STANDARD_STREAM and path.name else display_name(path)
    if path.is_file() and is_model_file(path):
        with path.open("rb") as file:  # all of a file that could be uploaded, and the start of a larger one
            key = hashlib.sha256(file.read(1 << 25)).hexdigest()[:16]
        return Corpus(key, title, gramwalk.load(path))

    sentences, tokens = [], 0
    for sentence in gramwalk.tokenize(path, tokenizer=tokenizer, field=how.field, encoding=how.encoding):
        sentences.append(sentence)
        if (tokens := tokens + len(sentence)) > MAX_TOKENS:
            raise GramwalkError(f"{title} has over {MAX_TOKENS:,} tokens: train a model on it, and explore that.")
    if len(sentences) < 2:
        hint = ": if it has a sentence on each line, choose “One a line” or --tokenizer words" * (tokenizer == "prose")
        raise GramwalkError(f"{title} needs at least two sentences, so that one can be held out{hint}.")
    key = _key([tokenizer, *map(" ".join, sentences)])
    tenth = slice(min(HELD_OUT_EVERY, len(sentences)) - 1, None, HELD_OUT_EVERY)
    held_out = sentences[tenth]
    del sentences[tenth]
    return _counted(key, title, sentences, held_out, tokenizer, lowercase=False)


def _counted(
    key: str, title: str, training: list[list[str]], held_out: list[list[str]], tokenizer: str, lowercase: bool
) -> Corpus:
    counts = gramwalk.count(training, MAX_ORDER, tokenizer=tokenizer, lowercase=lowercase)
    return Corpus(key, title, counts, held_out, [f" <s> {' '.join(sentence)} </s> " for sentence in training])


@lru_cache(MODELS_KEPT)
def _smoothed(counts: "gramwalk.Counts", order: int, smoothing: str, k: float | None) -> "gramwalk.Model":
    return counts.smooth(smoothing, k=k, order=order)


def _is_seen(source: "gramwalk.Counts | gramwalk.Model", first: str, second: str) -> bool:
    if first == "</s>" or second == "<s>":
        return False
    if isinstance(source, gramwalk.Counts):
        return source[first, second] > 0
    return explained(source, [first], second).order > 1


def _key(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]
