"""A tokenizer with a vocabulary: from a caller's text to ids, and back."""

import reprlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError
from gramwalk.text import columns
from gramwalk.text.scanning import NO_CONTEXT, Scan, pack_documents, scan
from gramwalk.text.sources import Document, document_blocks, encode
from gramwalk.text.subwords import Subwords
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.text.vocabulary import BOS, EOS, MARKERS, NO_WORD, UNK, Vocabulary

SHORT = 5000  # tokens
OTHER_QUOTES = str.maketrans("'\"‘’“”", "’”''\"\"")


class Lexicon:
    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self.tokenizer, self.vocabulary = tokenizer, vocabulary

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.vocabulary.words())

    def scan(self, packed: bytes, bos: bool = True, eos: bool = True) -> Scan:
        return scan(packed, self.tokenizer, self.vocabulary, bos, eos)

    def streams(self, blocks: Iterable[bytes], bos: bool = True, eos: bool = True) -> Iterator[Callable[[], Array]]:
        """For each packed block, a call that gives its ids, on any thread."""
        return (partial(self._stream, block, bos, eos) for block in blocks)

    def batch_streams(self, batch: Any, bos: bool, eos: bool, ids: str | None) -> Iterator[Callable[[], Array]]:
        """The same for documents: texts, a column of them, or rows of ids."""
        column = columns.arrow_column(batch)
        if (rows := columns.id_rows(batch, column)) is not None:
            own_ids = self._own_ids(ids)
            return (partial(columns.stream_of, piece, own_ids, bool(bos), bool(eos)) for piece in rows.pieces())
        if column is not None and columns.holds_text(column) and not self.tokenizer.rewrites:
            return self.streams(columns.packed_text(column), bos, eos)
        documents = batch if column is None else columns.documents_in(column)
        return self.streams(document_blocks(documents, self.tokenizer), bos, eos)

    def scan_document(self, document: Document, bos: bool, eos: bool) -> Scan:
        ids, strangers = self.scan_documents([document], bos, eos)
        return Scan(ids[:-1], strangers)

    def scan_documents(self, documents: Sequence[Document], bos: bool, eos: bool, literal: bool = False) -> Scan:
        packed = pack_documents(encode(documents, self.tokenizer))
        return scan(packed, self.tokenizer, self.vocabulary, bos, eos, literal)

    def tokens(self, scanned: Scan) -> list[str]:
        """The token at each position, as it was written. Every sentence opens with `<s>`."""
        ids, strangers = scanned
        unknown = iter(strangers.decode().split("\n"))
        # Decoding every word of a large vocabulary takes longer than a short text should.
        word = self.words.__getitem__ if len(ids) > SHORT else self.word
        return [next(unknown) if id_ == NO_WORD else word(BOS if id_ == NO_CONTEXT else id_) for id_ in ids.tolist()]

    def sentences(self, scanned: Scan) -> list[list[str]]:
        """The tokens of each sentence that has any, without sentence markers."""
        tokens, ids = self.tokens(scanned), scanned.ids
        is_word = (ids != BOS) & (ids != NO_CONTEXT) & (ids != EOS)
        edges = np.flatnonzero(np.diff(is_word, prepend=False, append=False)).reshape(-1, 2)
        return [tokens[start:stop] for start, stop in edges.tolist()]

    def word(self, word_id: int) -> str:
        """One word, without decoding them all."""
        spelling, offsets, _ = self.vocabulary
        return spelling[offsets[word_id] : offsets[word_id + 1] - 1].tobytes().decode(errors="replace")

    def ids_of(self, words: Sequence[str]) -> Array:
        """Each token's id (uint32); UNK if the vocabulary lacks it."""
        with suppress(TypeError, UnicodeEncodeError):
            listing = self.tokenizer.canonical("\n".join(words) + "\n" * (len(words) > 0)).encode(
                errors="surrogateescape"
            )
            if len(ids := self.vocabulary.ids_of(listing)) == len(words):
                return ids
        raise GramwalkError(f"Expected words, each a string of one line, not {reprlib.repr(words)}.")

    def respellings(self, tokens: Sequence[str]) -> dict[str, str]:
        """The unknown tokens that are known with their quotation marks curled or straightened, and that spelling."""
        pairs = [(token, other) for token in tokens for other in [token.translate(OTHER_QUOTES)] if other != token]
        is_known = self.ids_of([spelling for pair in pairs for spelling in pair]).reshape(-1, 2) != UNK
        return dict(compress(pairs, ~is_known[:, 0] & is_known[:, 1]))

    def ids_beginning(self, prefix: str) -> Array:
        """The ascending ids of the words that begin so. Markers are no words."""
        if not isinstance(prefix, str):
            raise GramwalkError(f"prefix must be a string, not {reprlib.repr(prefix)}.")
        prefix, (ids, words) = self.tokenizer.canonical(prefix), self._alphabetical
        start = bisect_left(words, prefix)
        return np.sort(ids[start : bisect_right(words, prefix, start, key=lambda word: word[: len(prefix)])])

    def context_ids(self, context: Document, bos: bool) -> Array:
        """The ids of a text that is to be continued. After a closing `</s>`, a new sentence opens."""
        ids = self.scan_document(context, bos, eos=False).ids
        return np.array([BOS], np.uint32) if ids[-1] == EOS else ids

    def spell(self, ids: Array) -> str:
        """Each word followed by a space, and a newline for each `</s>`."""
        return "".join(self._spaced_words[ids].tolist())

    def _stream(self, packed: bytes, bos: bool, eos: bool) -> Array:
        return self.scan(packed, bos, eos).ids

    def _own_ids(self, numbering: str | None) -> Array:
        """The vocabulary's id for each of a caller's."""
        has_own = isinstance(self.tokenizer, Subwords)
        if numbering == "vocabulary" or (numbering is None and not has_own):
            return self._vocabulary_ids
        if numbering == "tokenizer" and has_own:
            return self._piece_ids
        choices = 'ids="tokenizer" if the tokenizer gave them, or ' * has_own + 'ids="vocabulary"'
        raise GramwalkError(f"Say how the tokens are numbered: {choices} for indices into the model's vocabulary.")

    @cached_property
    def _alphabetical(self) -> tuple[Array, list[str]]:
        ids = sorted(range(len(MARKERS), len(self.words)), key=self.words.__getitem__)
        return np.array(ids, np.int64), list(map(self.words.__getitem__, ids))

    @cached_property
    def _vocabulary_ids(self) -> Array:
        return np.arange(self.vocabulary.size, dtype=np.uint32)

    @cached_property
    def _piece_ids(self) -> Array:
        assert isinstance(self.tokenizer, Subwords)
        return self.ids_of(self.tokenizer.library.pieces)

    @cached_property
    def _spaced_words(self) -> Array:
        words = np.array([f"{word} " for word in self.words], object)
        words[EOS] = "\n"
        return words
