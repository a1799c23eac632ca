"""What callers pass as text (files, strings, lists of tokens), brought to the packed form that `scanning` reads."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice, pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gramwalk.bulk import running_total
from gramwalk.errors import GramwalkError
from gramwalk.files import FileName, as_path, is_replaceable, refuse_to_overwrite
from gramwalk.text.columns import arrow_column, documents_in
from gramwalk.text.reading import blocks_of, files_in, with_newlines
from gramwalk.text.records import TEXT, Reading, Records
from gramwalk.text.scanning import pack_documents, pack_lines
from gramwalk.text.tokenizers import Tokenizer
from gramwalk.threads import group_bounds

Document: TypeAlias = str | Sequence[str]
Source: TypeAlias = FileName | Iterable[Document | tuple[Document, int] | os.PathLike[str]]

BATCH = 1 << 16  # bytes of documents, about


def source_blocks(source: Source, tokenizer: Tokenizer, how: Reading, out: Path | None = None) -> Iterator[bytes]:
    """A source's sentences, packed in blocks. It is an error if one of its files is the file `out`."""
    for are_files, items in groupby(items_of(source), lambda item: isinstance(item, os.PathLike)):
        batches: Iterable[list[bytes]] = (
            chain.from_iterable(_file_batches(Records(path, how), tokenizer) for path in files_of(items, out))
            if are_files
            else _encoded_batches(items, tokenizer)
        )
        for batch in batches:
            yield pack_lines(b"\n".join(batch))


def files_of(paths: Iterable[Any], out: Path | None = None) -> Iterator[Path]:
    """The files and the contents of the folders. It is an error if one of them is the file `out`."""
    for item in paths:
        if not isinstance(item, os.PathLike):
            raise GramwalkError(f"Expected only files here, each as a pathlib.Path, not {item!r:.60}.")
        for path in files_in(as_path(item)):
            refuse_to_overwrite(path, out)
            yield path


def shared_files(source: Source, shares: int, out: Path | None) -> list[list[Path]]:
    """A source's files, by absolute path, in about this many shares of equal size for other machines to read."""
    files = list(map(for_workers, files_of(items_of(source), out)))
    starts = running_total(np.array([path.stat().st_size if path.exists() else 0 for path in files], np.int64), int)
    bounds = group_bounds(starts, int(starts[-1]) // shares)
    return [files[start:stop] for start, stop in pairwise(bounds)]


def for_workers(path: Path) -> Path:
    if not is_replaceable(path):
        raise GramwalkError("A cluster's workers cannot use a pipe, or standard input or output: name a shared file.")
    return path.absolute()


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


def _file_batches(records: Records, tokenizer: Tokenizer) -> Iterator[list[bytes]]:
    if records.kind == TEXT:
        blocks = blocks_of(with_newlines(records.pieces), tokenizer.last_break, records.name)
        return (encode([block], tokenizer) for block in blocks)
    return (encode(batch.columns[0], tokenizer) for batch in records.texts())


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


def items_of(source: Source) -> Iterable[Any]:
    if isinstance(source, str | os.PathLike):
        return [as_path(source)]
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise GramwalkError(f"Expected a file name or an iterable of sentences, not {source!r:.60}.")
    if isinstance(source, Mapping):
        raise GramwalkError("A mapping of sentences to weights is only for training: give the sentences themselves.")
    if (column := arrow_column(source)) is not None:
        return documents_in(column)
    if isinstance(source, list | tuple) and source and all(map(_names_a_file, source)):
        raise GramwalkError(
            f"These strings name files, such as {source[0]!r}, but strings in a list are sentences: "
            "pass pathlib.Path objects to read the files."
        )
    return source


def _names_a_file(item: object) -> bool:
    return isinstance(item, str) and os.path.isfile(item)  # noqa: PTH113 (Path's own method raises on long names)
