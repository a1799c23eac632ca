"""Tokenizers that another library defines in a file: Hugging Face's `tokenizer.json`, and SentencePiece models."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from gramwalk.errors import GramwalkError, optional
from gramwalk.text.tokenizers import ASCII_SPACES, Exact

# Line ends and markers, which the library never sees.
BOUNDARY = re.compile(r"([\r\n]|<s> ?| ?</s>| ?<unk>)")
MARKER, LINE_END = re.compile(r"<(?:/?s|unk)>"), re.compile(r"([\r\n])")  # far quicker to search for
ESCAPES = {ord(space): f"<0x{ord(space):02X}>" for space in ASCII_SPACES}  # a token cannot hold white space


class Library(NamedTuple):
    engine: Any
    pieces: list[str]  # by the library's id, as a vocabulary spells them
    ids: dict[str, int]


class Subwords(Exact):
    """A sentence a line, in the library's pieces. Lowercasing comes first, and leaves the pieces' spelling alone."""

    _splits = True

    @property
    def library(self) -> Library:
        raise NotImplementedError

    def split(self, documents: Sequence[str]) -> Sequence[str]:
        cased = map(str.lower, documents) if self.lowercase else documents
        parts = [_parts(document.replace("\ufeff", "")) for document in cased]
        texts = [text for document in parts for text in document[::2] if text.strip()]
        "".join(texts).encode()  # raises for half a character, which each library would report in its own way
        encoded = iter(self._encode(texts))
        for document in parts:
            document[::2] = [next(encoded) if text.strip() else "" for text in document[::2]]
        return list(map(" ".join, parts))

    def cased(self, tokens: str) -> str:
        return tokens

    def join(self, tokens: str) -> str:
        engine, _, ids = self.library
        runs = groupby(tokens.split(" ") if tokens else [], lambda piece: piece in ids and piece != "<unk>")
        texts = (self._decode(engine, [ids[piece] for piece in run]) if known else "".join(run) for known, run in runs)
        return " ".join(text.strip(" ") for text in texts)

    def _encode(self, texts: list[str]) -> list[str]:
        """Each as space-separated pieces."""
        raise NotImplementedError

    def _decode(self, engine: Any, ids: list[int]) -> str:
        raise NotImplementedError


class HuggingFace(Subwords):
    name = "huggingface"

    @property
    def library(self) -> Library:
        return _hugging_face(self.definition)

    def _encode(self, texts: list[str]) -> list[str]:
        engine, pieces, _ = self.library
        try:
            encodings = engine.encode_batch(texts, add_special_tokens=False, padding=None, truncation=None)
        except Exception as error:  # such as a word-level tokenizer without an unknown token
            raise GramwalkError(f"The tokenizer.json cannot split the text ({error}): use another.") from None
        return [" ".join(map(pieces.__getitem__, encoding.ids)) for encoding in encodings]

    def _decode(self, engine: Any, ids: list[int]) -> str:
        return str(engine.decode(ids, skip_special_tokens=False))


class SentencePiece(Subwords):
    name = "sentencepiece"

    @property
    def library(self) -> Library:
        return _sentence_piece(self.definition)

    def _encode(self, texts: list[str]) -> list[str]:
        # As strings, so that a character outside its vocabulary stays itself, as in cc_net's models.
        lines = self.library.engine.encode(texts, out_type=str, num_threads=-1 if len(texts) > 16 else 1)
        return [
            " ".join(piece.translate(ESCAPES) for piece in pieces)
            if self._space.search("".join(pieces))
            else " ".join(pieces)
            for pieces in lines
        ]

    def _decode(self, engine: Any, ids: list[int]) -> str:
        return str(engine.decode(ids))


def _parts(document: str) -> list[str]:
    """Texts for the library, with a boundary between each two."""
    return (BOUNDARY if MARKER.search(document) else LINE_END).split(document)


def defined_by(definition: bytes, name: str, lowercase: bool) -> Subwords:
    definition = definition.removeprefix(b"\xef\xbb\xbf")
    tokenizer = (HuggingFace if definition.lstrip().startswith(b"{") else SentencePiece)(lowercase, definition)
    try:
        tokenizer.library  # noqa: B018 (loading it is the test)
    except _Unusable as error:
        raise GramwalkError(
            f"{name} is no tokenizer.json or SentencePiece model ({error.__cause__!s:.120}): name one of those."
        ) from None
    return tokenizer


class _Unusable(GramwalkError):
    def __init__(self) -> None:
        super().__init__("The model's tokenizer cannot be loaded: upgrade its library, or copy the model again.")


@lru_cache(8)
def _hugging_face(definition: bytes) -> Library:
    tokenizers = optional("tokenizers", "A tokenizer.json")
    if not hasattr(tokenizers, "CompiledTokenizer"):
        raise GramwalkError("A tokenizer.json needs tokenizers 1.0 or newer: `pip install --upgrade tokenizers`.")
    try:
        settings = json.loads(definition)
        model = settings["model"]
        if model.get("dropout"):  # it would split at random
            model["dropout"] = None
        engine = tokenizers.Tokenizer.from_str(json.dumps(settings)).compile()
        vocabulary = engine.get_vocab()
        pieces = ["<unk>"] * (max(vocabulary.values()) + 1)
        for piece, number in vocabulary.items():
            if piece and piece != model.get("unk_token") and number != model.get("unk_id"):
                pieces[number] = piece
    except Exception as error:  # the library raises several kinds
        raise _Unusable from error
    return _library(engine, pieces)


@lru_cache(8)
def _sentence_piece(definition: bytes) -> Library:
    sentencepiece = optional("sentencepiece", "A SentencePiece model")
    try:
        engine = sentencepiece.SentencePieceProcessor()
        engine.LoadFromSerializedProto(definition)
        pieces = engine.id_to_piece(list(range(engine.get_piece_size())))
        pieces[engine.unk_id()] = "<unk>"
    except Exception as error:
        raise _Unusable from error
    return _library(engine, pieces)


def _library(engine: Any, pieces: list[str]) -> Library:
    spelled = [piece.translate(ESCAPES) for piece in pieces]
    return Library(engine, spelled, {piece: number for number, piece in enumerate(spelled)})
