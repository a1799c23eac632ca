"""Text files: finding them, decoding them, and cutting them into blocks of whole sentences."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NoReturn

import webencodings

from gramwalk import progress
from gramwalk.errors import GramwalkError
from gramwalk.files import STANDARD_STREAM, as_path, display_name, is_compressed, reading

CHUNK = 1 << 18  # bytes read at a time
MAX_SENTENCE = 1 << 28  # characters
PARQUET_OPENING = b"PAR1\x15"  # its magic, and the first byte of a page's header


def files_in(path: Path) -> list[Path]:
    """The file itself, or all that a folder and its subfolders hold, except hidden ones."""
    if path == STANDARD_STREAM or not os.path.isdir(path):  # noqa: PTH112 (Path's own method raises on some names)
        return [path]

    def refuse(error: OSError) -> NoReturn:
        raise GramwalkError(f"Cannot read the folder {error.filename}: {error.strerror}.")

    files: dict[str, Path] = {}  # by real path, so that links lead to nothing twice
    visited = set()
    for folder, subfolders, names in os.walk(path, onerror=refuse, followlinks=True):
        is_new = os.path.realpath(folder) not in visited
        visited.add(os.path.realpath(folder))
        subfolders[:] = sorted(name for name in subfolders if is_new and not name.startswith("."))
        for file in (as_path(f"{folder}/{name}") for name in sorted(names) if not name.startswith(".")):
            files.setdefault(os.path.realpath(file), file)
    if not files:
        raise GramwalkError(f"The folder {path} holds no files: name one that holds text.")
    return sorted(files.values())


def read_blocks(path: Path, encoding: str, last_break: Callable[[str], int]) -> Iterator[str]:
    """A file's text, with `\\n` for every line end, cut only where `last_break` allows."""
    name = display_name(path)
    return blocks_of(with_newlines(decoded(path, encoding, name)), last_break, name)


def read_lines(path: Path, encoding: str) -> Iterator[list[str]]:
    """A file's lines, blank ones too, many at a time."""
    return lines_of(read_blocks(path, encoding, last_line_break))


def blocks_of(text: Iterable[str], last_break: Callable[[str], int], name: str) -> Iterator[str]:
    pieces: list[str] = []
    size = held = 0
    for piece in text:
        pieces.append(piece)
        size += len(piece)
        if size >= min(2 * held, MAX_SENTENCE) or last_break(piece):  # doubling keeps a very long sentence linear
            block = "".join(pieces)
            cut = last_break(block)
            pieces, block = [block[cut:]], block[:cut]
            size = held = len(pieces[0])
            if block:
                yield block
            if held > MAX_SENTENCE:
                raise GramwalkError(f"{name} has a line of over {MAX_SENTENCE:,} characters: break it into sentences.")
    if size:
        pieces = ["".join(pieces)]
        yield pieces.pop()


def last_line_break(text: str) -> int:
    return text.rfind("\n") + 1


def lines_of(blocks: Iterable[str]) -> Iterator[list[str]]:
    return (block.removesuffix("\n").split("\n") for block in blocks)


def with_newlines(pieces: Iterable[str]) -> Iterator[str]:
    """`decoded` text with `\\n` for every line end."""
    return (piece.replace("\r\n", "\n").replace("\r", "\n") if "\r" in piece else piece for piece in pieces)


def decoded(path: Path, encoding: str, name: str) -> Iterator[str]:
    """A file's text in pieces, none of which ends in the middle of a CRLF."""
    codec, newlines = _codec(encoding), io.IncrementalNewlineDecoder(None, translate=False)
    line = 1
    with reading(path) as file:
        try:
            chunks = _watched(iter(partial(file.read1, CHUNK), b""), path, name)  # type: ignore[attr-defined]
            for piece in webencodings.iter_decode(chunks, codec, errors="strict")[0]:
                if "\0" in piece:
                    raise GramwalkError(
                        f"{name} is not text, for it holds NUL characters: if it is UTF-16, "
                        "say so with --encoding utf-16-le or utf-16-be."
                    )
                text = newlines.decode(piece)
                line += text.count("\n") or text.count("\r")
                yield text
        except UnicodeDecodeError as error:
            line += len(error.object[: error.end].splitlines()) - 1
            raise GramwalkError(
                f"{name} is not {encoding} text (byte 0x{error.object[error.start]:02x} on line {line}): "
                "if it is text, name its encoding with --encoding, such as cp1252 or latin-1."
            ) from None
        except UnicodeError as error:  # such as UTF-16 that does not say which way round it is
            raise GramwalkError(f"{name} is not {encoding} text ({error}): name another with --encoding.") from None
    yield newlines.decode("", final=True)


def _codec(encoding: str) -> object:
    try:
        "".encode(encoding)  # refuses codecs that are not for text, such as "hex"
        return webencodings.Encoding(encoding, codecs.lookup(encoding))
    except (LookupError, TypeError, ValueError):
        raise GramwalkError(f"There is no encoding {encoding!r:.60}: try utf-8, cp1252 or latin-1.") from None


def _watched(chunks: Iterable[bytes], path: Path, name: str) -> Iterator[bytes]:
    """Reports progress, and refuses Parquet."""
    total = path.stat().st_size if path.is_file() and not is_compressed(path) else None
    done = 0
    for chunk in chunks:
        if not done and chunk.startswith(PARQUET_OPENING):
            raise GramwalkError(f"{name} is Parquet, which is read only from a file named .parquet: save it so.")
        done += len(chunk)
        progress.report(f"Reading {name}", done, total)
        yield chunk
