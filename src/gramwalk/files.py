"""Opening files, compressed or not, with errors that a user can act on. `-` is standard input or output."""

import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from xopen import xopen

from gramwalk.errors import GramwalkError
from gramwalk.markup import printable

FileName: TypeAlias = str | os.PathLike[str]

STANDARD_STREAM = Path("-")
COMPRESSIONS = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
DECOMPRESSOR = re.compile("zlib|igzip|lzma|zstd")  # each that xopen may pick has an error class of its own
MAX_UNSYNCED = 1 << 26  # bytes
OPEN_FILES = Path("/proc/self/fd")  # on Linux, the way to give a nameless file a name


def as_path(name: object) -> Path:
    if not isinstance(name, str | os.PathLike) or not os.fspath(name) or "\0" in str(name):
        raise GramwalkError(f"Expected the name of a file, not {name!r:.60}.")
    text = os.fspath(name)
    if text.endswith(("/", os.sep)) and not os.path.isdir(text):  # noqa: PTH112
        raise GramwalkError(f"There is no folder {text}: check its name.")
    return Path(text).absolute() if Path(text) == STANDARD_STREAM and text != "-" else Path(text)


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def is_compressed(path: Path) -> bool:
    """Going by its name."""
    return path.suffix.lower() in COMPRESSIONS


def plain_suffix(path: Path) -> str:
    """The one before any that says compression, in lower case."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def is_replaceable(path: Path) -> bool:
    """False for standard output, a pipe or a device."""
    return path != STANDARD_STREAM and (path.is_file() or not path.exists())


def is_plain_file(path: Path) -> bool:
    return is_replaceable(path) and not is_compressed(path)


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes, decompressed."""
    try:
        with xopen(str(path), "rb", threads=0) as file:
            yield file
    except FileNotFoundError:
        raise GramwalkError(f"There is no file {str(path)!r:.200}: check its name and folder.") from None
    except Exception as error:
        if not isinstance(error, OSError | EOFError) and not DECOMPRESSOR.search(type(error).__module__):
            raise
        cause = getattr(error, "strerror", None) or f"it is cut short or damaged ({error})"
        raise GramwalkError(f"Cannot read {display_name(path):.200}: {cause}.") from error


def check_writable(path: Path) -> None:
    """Refuse now what `writing` would refuse after a long job."""
    if path == STANDARD_STREAM:
        return
    if os.path.isdir(path):  # noqa: PTH112 (Path's own method raises on some names)
        raise GramwalkError(f"{path} is a folder: name a file to write.")
    if not os.path.isdir(path.parent):  # noqa: PTH112
        raise GramwalkError(f"There is no folder {path.parent} to write {path.name} in: create it first.")
    if not os.access(path if os.access(path, os.F_OK) else path.parent, os.W_OK):
        raise GramwalkError(f"Writing {path} is not permitted: choose another place.")


def refuse_to_overwrite(source: Path, out: Path | None) -> None:
    with suppress(OSError):  # one of them does not exist
        if out and os.path.samestat(os.fstat(0) if source == STANDARD_STREAM else source.stat(), out.stat()):
            raise GramwalkError(f"{out} is part of the input, and would be lost: write to another file.")


@contextmanager
def writing(path: Path, stays_cached: bool = False) -> Iterator[BinaryIO]:
    """A file, compressed as its name says, that appears at `path` only once it is complete.

    Unless it `stays_cached`, a large file is written through a small part of the system's memory.
    """
    check_writable(path)
    with _explained(path), _destination(path, stays_cached) as file:
        if compression := COMPRESSIONS.get(path.suffix.lower()):
            with xopen(file, "wb", format=compression, threads=0) as compressor:
                yield compressor
        else:
            yield file


def publish(draft: Path, path: Path) -> None:
    """Move a complete file, which is on disk, over any that is at `path`."""
    with _explained(path):
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path.resolve())


def uncache(descriptor: int) -> None:
    """Give back the memory that holds a file which is on disk."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        place = "to standard output" if path == STANDARD_STREAM else f"{path.name} in {path.absolute().parent}"
        raise GramwalkError(f"Cannot write {place}: {error.strerror or error}.") from error


@contextmanager
def _destination(path: Path, stays_cached: bool) -> Iterator[BinaryIO]:
    if path == STANDARD_STREAM:
        sys.stdout.flush()
        raw = (_Terminal if sys.stdout.isatty() else io.FileIO)(sys.stdout.fileno(), "wb", closefd=False)
        with io.BufferedWriter(raw) as file:
            yield file
    elif not is_replaceable(path):
        with path.open("wb") as file:
            yield file
    else:
        with _replacing(path.resolve(), stays_cached) as file:
            yield file


@contextmanager
def _replacing(path: Path, stays_cached: bool) -> Iterator[BinaryIO]:
    draft = path.with_name(f".gramwalk-{secrets.token_hex(8)}.part")
    nameless = _nameless_file(path.parent)
    try:
        raw = nameless or _SteadyFile(draft, "xb")
        raw.stays_cached = stays_cached
        with io.BufferedWriter(raw) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:  # giving any descriptor selects linkat, which can follow the link
                os.link(OPEN_FILES / str(file.fileno()), draft, src_dir_fd=file.fileno())
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


class _Terminal(io.FileIO):
    """Shows a file's text without letting it command the terminal."""

    def write(self, data: Any) -> int:
        lines = bytes(data).decode(errors="backslashreplace").replace("\r\n", "\n").split("\n")
        sys.stdout.write("\n".join(map(printable, lines)))
        sys.stdout.flush()
        return len(data)


class _SteadyFile(io.FileIO):
    """Goes to disk as it is written. One wait for all of it at the end could not be interrupted."""

    stays_cached = True
    _unsynced = 0

    def write(self, data: Any) -> int:
        written = super().write(data)
        self._unsynced += written
        if self._unsynced >= MAX_UNSYNCED:
            os.fsync(self.fileno())
            if not self.stays_cached:
                uncache(self.fileno())
            self._unsynced = 0
        return written


def _nameless_file(folder: Path) -> _SteadyFile | None:
    """A file that vanishes even if the process is killed, where the system has such files."""
    if hasattr(os, "O_TMPFILE") and OPEN_FILES.is_dir():
        with suppress(OSError):
            return _SteadyFile(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
