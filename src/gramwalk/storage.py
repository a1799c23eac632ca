"""Arrays that lie in memory while there is room, and in temporary files when there is none.

Either kind is a Column: slice it, assign to a slice, and read it with `np.asarray`. Both vanish when nothing refers to
them. Files are read and written, never mapped, so they do not count as the process's memory.
"""

import math
import mmap
import secrets
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from gramwalk.arrays import Array
from gramwalk.workspace import is_own, unusable

OWN_PAGES = 1 << 17  # bytes
SKIPPED = 1 << 12  # elements: a longer gap between wanted ones is not read through
LONGEST_READ = 1 << 18  # elements


class File:
    """A process has one of these for each file. The process whose workspace it lies in removes the file with it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if is_own(path.parent):
            weakref.finalize(self, _unlink, path).atexit = False
            _known[path] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _file_at, (self.path,)

    @contextmanager
    def opened(self, mode: str, position: int = 0) -> Iterator[BinaryIO]:
        try:
            with self.path.open(mode) as file:
                if position:
                    file.seek(position)
                yield file  # type: ignore[misc]
        except OSError as error:
            raise unusable(self.path.parent, error) from error


_known: weakref.WeakValueDictionary[Path, File] = weakref.WeakValueDictionary()


def new_file(folder: Path, size: int = 0) -> File:
    file = File(folder / secrets.token_hex(8))
    with file.opened("xb") as opened:
        opened.truncate(size)
    return file


def _file_at(path: Path) -> File:
    return _known.get(path) or File(path)


def _unlink(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@dataclass(frozen=True)
class FileArray:
    file: File
    dtype: np.dtype[Any]
    size: int
    position: int = 0  # in bytes

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, span: slice) -> "FileArray":
        start, stop, _ = span.indices(self.size)
        return replace(self, size=max(stop - start, 0), position=self.position + start * self.dtype.itemsize)

    def __setitem__(self, span: slice, values: Array) -> None:
        with self.file.opened("r+b", self[span].position) as file:
            file.write(np.ascontiguousarray(values, self.dtype).data)

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        return self.read_into(np.empty(self.size, self.dtype))

    def read_into(self, values: Array) -> Array:
        with self.file.opened("rb", self.position) as file:
            if file.readinto(values.data) != values.nbytes:  # type: ignore[attr-defined]
                raise OSError("one of them was cut short")
        return values


Column: TypeAlias = Array | FileArray


class Store:
    """Hands out columns. A copy in another process, such as a Dask worker, makes only files."""

    def __init__(self, folder: Callable[[], Path], allowance: float) -> None:
        self.folder = folder  # makes it if need be
        self.allowance = allowance  # bytes that may lie in memory
        self.used = 0
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.folder().absolute, 0)

    def has_room(self, size: int) -> bool:
        return self.used + size <= self.allowance

    def keep(self, values: Array) -> Column:
        """A column with these values. It may be the array itself, if that is small."""
        with self._lock:
            fits = self.has_room(values.nbytes) or not values.nbytes
            self.used += fits * values.nbytes
        if not fits:
            file = self.in_file(len(values), values.dtype)
            file[:] = values
            return file
        column = _in_own_pages(values) if values.nbytes >= OWN_PAGES and hasattr(mmap, "MADV_DONTNEED") else values
        weakref.finalize(column.base if isinstance(column.base, np.ndarray) else column, self._release, values.nbytes)
        return column

    def in_file(self, size: int, dtype: Any) -> FileArray:
        return FileArray(new_file(self.folder(), size * np.dtype(dtype).itemsize), np.dtype(dtype), size)

    def _release(self, size: int) -> None:
        with self._lock:
            self.used -= size


def _in_own_pages(values: Array) -> Array:
    """A copy whose memory goes back to the system when it is freed, which the heap does not promise."""
    pages = mmap.mmap(-1, values.nbytes, mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    column: Array = np.ndarray(values.shape, values.dtype, pages)
    column[:] = values
    return column


def give_up(column: Column) -> None:
    """Free the memory of a slice of a column that nobody will read again."""
    if isinstance(column, np.ndarray) and isinstance(pages := getattr(column.base, "base", None), mmap.mmap):
        start = column.ctypes.data - np.asarray(column.base).ctypes.data
        first, stop = -(-start // mmap.PAGESIZE), (start + column.nbytes) // mmap.PAGESIZE
        if stop > first:
            pages.madvise(mmap.MADV_DONTNEED, first * mmap.PAGESIZE, (stop - first) * mmap.PAGESIZE)


def memory_store() -> Store:
    return Store(Path, math.inf)


def joined(columns: list[Column], dtype: Any) -> Array:
    """The columns one after another. A lone array in memory is not copied."""
    if len(columns) == 1:
        return np.asarray(columns[0])
    values, start = np.empty(sum(map(len, columns)), dtype), 0
    for column in filter(len, columns):
        if isinstance(column, FileArray):
            column.read_into(values[start : start + len(column)])
        else:
            values[start : start + len(column)] = column
        start += len(column)
    return values


def picked(column: Column, indices: Array) -> Array:
    """The elements at some ascending indices (int64), read a neighbourhood at a time."""
    values = np.empty(len(indices), column.dtype)
    if not len(indices):
        return values
    gaps = np.flatnonzero(np.diff(indices) > SKIPPED) + 1
    lengths = indices.searchsorted(np.arange(indices[0], indices[-1], LONGEST_READ))
    for start, stop in pairwise(sorted({0, *gaps.tolist(), *lengths.tolist(), len(indices)})):
        near = np.asarray(column[indices[start] : indices[stop - 1] + 1])
        near.take(indices[start:stop] - indices[start], out=values[start:stop], mode="clip")
    return values
