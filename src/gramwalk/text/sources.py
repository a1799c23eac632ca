"""What callers pass as text (files, strings, lists of tokens), brought to the packed form that `scanning` reads."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, TypeAlias

from gramwalk.errors import GramwalkError
from gramwalk.files import FileName, as_path, refuse_to_overwrite
from gramwalk.text.reading import files_in, read_blocks
from gramwalk.text.scanning import pack_documents, pack_lines
from gramwalk.text.tokenizers import Tokenizer

Document: TypeAlias = str | Sequence[str]
Source: TypeAlias = FileName | Iterable[Document | os.PathLike[str]]

BATCH = 1 << 16  # bytes of documents, about


def source_blocks(source: Source, tokenizer: Tokenizer, encoding: str, out: Path | None = None) -> Iterator[bytes]:
    """A source's sentences, packed in blocks. It is an error if one of its files is the file `out`."""
    for are_files, items in groupby(_items(source), lambda item: isinstance(item, os.PathLike)):
        if are_files:
            for path in chain.from_iterable(files_in(as_path(item)) for item in items):
                refuse_to_overwrite(path, out)
                for block in read_blocks(path, encoding, tokenizer.last_break):
                    yield pack_lines(*encode([block], tokenizer))
        else:
            for batch in _encoded_batches(items, tokenizer):
                yield pack_lines(b"\n".join(batch))


def document_blocks(documents: Iterable[Document], tokenizer: Tokenizer) -> Iterator[bytes]:
    """Documents, packed in blocks."""
    if isinstance(documents, str | bytes) or not isinstance(documents, Iterable):
        raise GramwalkError(f"Expected a list of strings, not one {type(documents).__name__}: put it in a list.")
    return map(pack_documents, _encoded_batches(iter(documents), tokenizer))


def encode(documents: Sequence[Any], tokenizer: Tokenizer) -> list[bytes]:
    """Each document as UTF-8 lines of space-separated tokens."""
    try:
        if set(map(type, documents)) != {str}:
            return list(map(str.encode, _split_mixed(documents, tokenizer)))
        return list(map(str.encode, tokenizer.split(documents)))
    except UnicodeEncodeError as error:
        raise GramwalkError(
            f"The text holds {error.object[error.start]!r}, which is half of a character: decode it properly first."
        ) from None


def _split_mixed(documents: Sequence[Any], tokenizer: Tokenizer) -> Iterator[str]:
    for document in documents:
        if isinstance(document, str):
            yield from tokenizer.split([document])
            continue
        tokens: list[Any] = list(document) if isinstance(document, Iterable) else [document]
        if not all(isinstance(token, str) for token in tokens):
            raise GramwalkError(f"Expected a string or a list of strings, not {document!r:.60}.")
        yield tokenizer.line_of(tokens)


def _encoded_batches(documents: Iterator[Any], tokenizer: Tokenizer) -> Iterator[list[bytes]]:
    """As many documents at a time as make about BATCH bytes, going by the batch before."""
    count = 64
    while batch := encode(list(islice(documents, count)), tokenizer):
        yield batch
        count = min(8 * count, 1 + count * BATCH // (sum(map(len, batch)) + count))


def _items(source: Source) -> Iterable[Any]:
    if isinstance(source, str | os.PathLike):
        return [as_path(source)]
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise GramwalkError(f"Expected a file name or an iterable of sentences, not {source!r:.60}.")
    if isinstance(source, list | tuple) and source and all(map(_names_a_file, source)):
        raise GramwalkError(
            f"These strings name files, such as {source[0]!r}, but strings in a list are sentences: "
            "pass pathlib.Path objects to read the files."
        )
    return source


def _names_a_file(item: object) -> bool:
    return isinstance(item, str) and os.path.isfile(item)  # noqa: PTH113 (Path's own method raises on long names)
