"""A finished model, and everything that it can be asked."""

import copy
import io
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from gramwalk import markup
from gramwalk.arrays import Array
from gramwalk.decoding import Decoder
from gramwalk.errors import GramwalkError, warn, whole_number
from gramwalk.files import STANDARD_STREAM, FileName, as_path, writing
from gramwalk.formats import arpa_writing, native
from gramwalk.formats.contents import Contents
from gramwalk.formats.image import Image
from gramwalk.formats.opening import is_arpa_name, open_image, read_image, read_model
from gramwalk.results import (
    Evaluation,
    Explanation,
    Ngram,
    Token,
    evaluation_of,
    evaluations_of,
    readable,
    warn_of_quotation_marks,
    warn_of_unknown_words,
)
from gramwalk.text.choosing import tokenizer_for
from gramwalk.text.lexicon import Lexicon
from gramwalk.text.records import Reading
from gramwalk.text.scanning import DOCUMENT_TAIL, NO_CONTEXT
from gramwalk.text.sources import Document, Source, source_blocks
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.text.vocabulary import BOS, NO_WORD, UNK
from gramwalk.threads import even_bounds, map_in_order, thread_count
from gramwalk.trie.listing import list_ngrams
from gramwalk.trie.ranking import best_among, best_words, next_log10s, rank_unigrams, temper
from gramwalk.trie.scoring import SHORT_TEXT, TALLY, TOTAL_LOG10, score_short_text, tally
from gramwalk.trie.tracing import state_after, trace
from gramwalk.trie.urns import Urns, empty_urns
from gramwalk.walk import MAX_TOKENS, Terrain, Walk, checked_shape, checked_temperature


class Model:
    """An n-gram language model, from `train` or `load`. Immutable, safe across threads and `fork`, and picklable.

    Wherever it takes text, it takes a string, which goes through the model's tokenizer, or one sentence's tokens.
    """

    def __init__(self, contents: Contents, image: Image | None = None, path: Path | None = None) -> None:
        self.contents, self._image = contents, image  # `contents` and `lexicon` are for the package's own use
        self.path = path  # the file that it was loaded from
        self._tokenizer, self._trie = contents.tokenizer, contents.trie
        self.lexicon = Lexicon(contents.tokenizer, contents.vocabulary)
        self.decoder = Decoder(self.lexicon, self._trie)  # for the KenLM front ends
        self._spare_urns: deque[Urns] = deque(maxlen=1)

    def __repr__(self) -> str:
        return f"<gramwalk.Model: order {self.order}, {sum(self.contents.ngrams):,} n-grams, {self.tokenizer} tokens>"

    def _repr_html_(self) -> str:
        return markup.table(readable(self.info).items())

    @property
    def order(self) -> int:
        return self._trie.order

    @property
    def tokenizer(self) -> str:
        return self._tokenizer.name

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The words by id: `<unk>`, `<s>`, `</s>`, and then the others, in a trained model by falling count."""
        return self.lexicon.words

    @property
    def vocabulary_size(self) -> int:
        """V, the number of things that can be predicted: all of `vocabulary` but `<s>`."""
        return self.contents.vocabulary.size - 1

    @property
    def info(self) -> dict[str, Any]:
        """The model's sizes, and how it was made."""
        sizes = {"order": self.order, "vocabulary_size": self.vocabulary_size, "ngrams": self.contents.ngrams}
        text = {"tokenizer": self.tokenizer, "lowercase": self._tokenizer.lowercase}
        return copy.deepcopy({**sizes, "quantised": self._trie.is_quantised, **text, **self.contents.training})

    @property
    def is_mapped(self) -> bool:
        """Whether it is read from its file in place."""
        return bool(self._image and self._image.mapped_from)

    def with_tokenizer(self, tokenizer: FileName | None, lowercase: bool = False) -> "Model":
        """The same n-grams, for text that is split another way. None keeps the tokenizer."""
        return self._with(None if tokenizer is None else tokenizer_for(tokenizer, lowercase), lowercase)

    def __contains__(self, word: str) -> bool:
        """Whether a token is known. `<unk>` is not."""
        with suppress(GramwalkError):  # what is no token is not known
            return self.id(word) != UNK
        return False

    def id(self, word: str) -> int:
        """A token's index in `vocabulary`; that of `<unk>` if it is not known."""
        return int(self.lexicon.ids_of([word])[0])

    def tokenize(self, text: Document) -> list[list[str]]:
        """The sentences in a text, each as its tokens, without sentence markers."""
        return self.lexicon.sentences(self.lexicon.scan_document(text, bos=True, eos=False))

    def join(self, tokens: Iterable[str]) -> str:
        """One sentence's tokens as readable text."""
        tokens = tokens.split() if isinstance(tokens, str) else tokens
        return self._tokenizer.join(" ".join(token for token in tokens if token not in ("<s>", "</s>")))

    def score(self, text: Document, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a text: the sum over its sentences, each between `<s>` and `</s>` if asked."""
        tokenizer = self._tokenizer
        if type(text) is str:
            try:
                split = tokenizer.split([text])[0] if tokenizer.rewrites else text
                packed = (split if split.isascii() else tokenizer.normalise(split)).encode() + DOCUMENT_TAIL
                if len(packed) <= SHORT_TEXT:
                    vocabulary, unicode_spaces = self.contents.vocabulary, tokenizer.is_unicode_aware
                    return score_short_text(packed, *vocabulary, *self._trie, unicode_spaces, bool(bos), bool(eos))
            except UnicodeEncodeError:
                pass  # the batch says what is wrong
        return float(self.score_batch([text], threads=1, bos=bos, eos=eos)[0])

    def score_batch(
        self, sentences: Any, threads: int | None = None, *, bos: bool = True, eos: bool = True, ids: str | None = None
    ) -> Array:
        """The `score` of each, as a float64 array.

        It takes any iterable of texts, an Arrow, pandas or Polars column, or a row of token ids for each sentence.
        With a subword tokenizer, `ids` says whose ids those are: the "tokenizer"'s or the "vocabulary"'s.
        """
        return self._tallies(self.lexicon.batch_streams(sentences, bos, eos, ids), threads)[:, TOTAL_LOG10].copy()

    def perplexity(self, text: Document) -> float:
        return float(self.evaluate_batch([text], threads=1).perplexity[0])

    def evaluate(
        self, source: Source, *, field: str | None = None, encoding: str = "utf-8", threads: int | None = None
    ) -> Evaluation:
        """The perplexity of a file, a folder, or an iterable of sentences or Paths."""
        blocks = source_blocks(source, self._tokenizer, Reading(encoding, field))
        opening = list(islice(blocks, 1))
        evaluation = evaluation_of(self._tallies(self.lexicon.streams(chain(opening, blocks)), threads))
        if evaluation.unknown:
            warn_of_quotation_marks(self.lexicon, opening[0])
        warn_of_unknown_words(evaluation.unknown, evaluation.words)
        return evaluation

    def evaluate_batch(
        self, sentences: Any, threads: int | None = None, *, bos: bool = True, eos: bool = True, ids: str | None = None
    ) -> np.recarray[Any, Any]:
        """A record array with the fields of an Evaluation and `log10_known`, for each of what `score_batch` takes."""
        return evaluations_of(self._tallies(self.lexicon.batch_streams(sentences, bos, eos, ids), threads))

    def state(self, context: Document = "", bos: bool = True) -> Array:
        """All of a context that can still matter, as an opaque array. Equal states give equal scores."""
        return state_after(self.lexicon.context_ids(context, bos), self._trie)

    def advance(self, state: Array, word: str | int) -> tuple[float, Array]:
        """The log10 of a token or id after a state, and the state after that."""
        return self.decoder.advance(state, word)

    def advance_batch(self, states: Array, words: Sequence[str] | Array) -> tuple[Array, Array]:
        """`advance` for a whole beam: a state a row, and a token or id for each."""
        return self.decoder.advance_batch(states, words)

    def explain(self, text: Document, bos: bool = True, eos: bool = True) -> Explanation:
        """A row for each predicted token. Their log10s add up to the score."""
        scanned = self.lexicon.scan_document(text, bos, eos)
        ids, (traced, _) = scanned.ids, trace(scanned.ids, self._trie, with_backoffs=True)
        columns = self.lexicon.tokens(scanned), ids.tolist(), *(column.tolist() for column in traced)
        return Explanation(
            Token(token, log10, order, tuple(backoffs[depth : order - 1 : -1]), word in (UNK, NO_WORD))
            for token, word, log10, order, depth, backoffs in zip(*columns, strict=True)
            if word not in (BOS, NO_CONTEXT)
        )

    def predict(
        self, context: Document = "", top: int = 10, bos: bool = True, *, prefix: str = ""
    ) -> list[tuple[str, float]]:
        """The likeliest next words with their probabilities, best first; given a prefix, those that begin with it."""
        top, state = whole_number("top", top, 1), self.state(context, bos)
        if prefix == "":
            words, log10s = best_words(state, self._trie, lambda: self._ranking, top)
        else:
            words, log10s = best_among(self.lexicon.ids_beginning(prefix), state, self._trie, top)
        with np.errstate(over="ignore"):
            return list(zip(map(self.lexicon.word, words.tolist()), (10**log10s).tolist(), strict=True))

    def distribution(self, context: Document = "", temperature: float = 1.0, bos: bool = True) -> Array:
        """Each next word's probability, aligned with `vocabulary`. That of `<s>` is 0."""
        return temper(next_log10s(self.state(context, bos), self._trie), checked_temperature(temperature))

    def ngrams(self, order: int) -> Iterator[Ngram]:
        """The n-grams that the model lists at one order."""
        order = whole_number("order", order, 1, self.order)
        self._require_listing()
        spans, word = pairwise(even_bounds(self._trie.slots[order - 1], 4096)), self.vocabulary.__getitem__
        return (
            Ngram(tuple(map(word, words)), log10, backoff)
            for span in spans
            for words, log10, backoff in zip(*(c.tolist() for c in list_ngrams(*span, self._trie, order)), strict=True)
        )

    def generate(
        self,
        prompt: Document = "",
        sentences: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
        *,
        top_k: int | None = None,
        top_p: float | None = None,
        max_tokens: int = MAX_TOKENS,
        bos: bool = True,
    ) -> list[str]:
        """Sentences as readable text. Each is the prompt and up to `max_tokens` more words."""
        return self.walk(prompt, temperature, seed, top_k=top_k, top_p=top_p, bos=bos).sentences(sentences, max_tokens)

    def walk(
        self,
        prompt: Document = "",
        temperature: float = 1.0,
        seed: int | None = None,
        *,
        top_k: int | None = None,
        top_p: float | None = None,
        bos: bool = True,
    ) -> Walk:
        """An endless iterator that goes on from the prompt, a Step for each word."""
        try:
            urns = self._spare_urns.pop()  # with the sums that an earlier walk worked out
        except IndexError:
            urns = empty_urns(self._trie)
        terrain = Terrain(self.lexicon, self._trie, lambda: self._ranking, urns)
        walk = Walk(terrain, prompt, bos, checked_shape(temperature, top_k, top_p), seed)
        weakref.finalize(walk, self._spare_urns.append, urns)
        return walk

    def verify(self) -> bool:
        """Read the model's file, and raise an error if it does not match its checksum. False if it has none."""
        if not self._image or self._trie.is_hashed:
            return False
        native.verify(self._image)
        return True

    def save(self, path: FileName, *, arpa: bool = False, threads: int | None = None) -> None:
        """Write our own format, or ARPA: if asked, or if the name is `-` or ends in .arpa before any compression."""
        path, threads = as_path(path), thread_count(threads)
        contents = self.sound_contents()
        if not arpa and not is_arpa_name(path):
            with writing(path, stays_cached=True) as file:
                native.write(contents, file)
            return
        with writing(path) as file:
            arpa_writing.write(contents, file, threads)
        if self._tokenizer.rewrites or (self._tokenizer.is_unicode_aware and contents.vocabulary.spelling.max() > 127):
            warn(
                f"ARPA does not record the {self.tokenizer} tokenizer{' or lowercasing' * self._tokenizer.lowercase}: "
                "name it again when you load the file, and give other tools text that is split already."
            )

    def sound_contents(self) -> Contents:
        """For making another file or model: they can be listed, and no damage in them gets a fresh checksum."""
        self._require_listing()
        self.verify()
        return self.contents

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        """A mapped model travels as its file's name, so that processes share one copy. Any other travels whole."""
        image = self._image
        if image and image.mapped_from:
            with suppress(GramwalkError):  # the file may be gone or replaced
                if open_image(image.mapped_from).fingerprint == image.fingerprint:
                    return _reopen, (image.mapped_from, image.fingerprint, self._tokenizer)
        file = io.BytesIO(image.data.data if image else b"")
        if not image:
            native.write(self.contents, file)
        return _unpack, (file.getvalue(), self._tokenizer)

    @cached_property
    def _ranking(self) -> Array:
        return rank_unigrams(self._trie)

    def _with(self, chosen: Tokenizer | None, lowercase: bool) -> "Model":
        kept = replace(self._tokenizer, lowercase=True) if lowercase else self._tokenizer
        return Model(self.contents._replace(tokenizer=chosen or kept), self._image, self.path)

    def _require_listing(self) -> None:
        if self._trie.is_hashed:
            raise GramwalkError(
                "A KenLM probing file holds only hashes of its n-grams, so they cannot be listed or converted: "
                "use the ARPA file that it came from, or a KenLM trie."
            )

    def _tallies(self, streams: Iterator[Callable[[], Array]], threads: int | None) -> Array:
        tallies = map_in_order(
            lambda stream: tally(stream(), self._trie), streams, thread_count(threads), joins_in=True
        )
        return np.concatenate([np.empty((0, TALLY)), *tallies])


def load(
    path: FileName, *, tokenizer: FileName | None = None, lowercase: bool = False, threads: int | None = None
) -> Model:
    """Open our own format, ARPA or a KenLM binary, whichever the content is.

    Other tools' files record no tokenizer, and get `exact`. `tokenizer` and `lowercase` replace what the file says.
    """
    chosen = None if tokenizer is None else tokenizer_for(tokenizer, lowercase)  # first, for it may be refused
    path = as_path(path)
    model = Model(*read_model(path, thread_count(threads)), None if path == STANDARD_STREAM else path.absolute())
    return model._with(chosen, lowercase)


def opened(model: Model | FileName, threads: int) -> Model:
    return model if isinstance(model, Model) else load(model, threads=threads)


def _reopen(path: Path, fingerprint: object, tokenizer: Tokenizer) -> Model:
    image = open_image(path)
    if image.fingerprint != fingerprint:
        raise GramwalkError(f"{path} has changed since this model was pickled: load it again.")
    return _from_image(image, tokenizer)


def _unpack(data: bytes, tokenizer: Tokenizer) -> Model:
    return _from_image(Image(np.frombuffer(data, np.uint8), "The pickled model", None), tokenizer)


def _from_image(image: Image, tokenizer: Tokenizer) -> Model:
    return Model(read_image(image, threads=1)[0]._replace(tokenizer=tokenizer), image, image.mapped_from)
