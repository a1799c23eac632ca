"""The bytes of a binary model file, mapped into memory where that is possible."""

import mmap
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from gramwalk.arrays import Array, frozen
from gramwalk.errors import GramwalkError
from gramwalk.files import STANDARD_STREAM, display_name

SAMPLE = 1 << 16  # bytes


class Image(NamedTuple):
    data: Array  # uint8
    name: str
    mapped_from: Path | None

    @property
    def fingerprint(self) -> tuple[int, int, bytes]:
        """Tells two files apart without reading them through. Our own format ends with its checksum."""
        samples = self.data[:: max(1, len(self.data) // 64)].tobytes() + self.data[:SAMPLE].tobytes()
        return len(self.data), zlib.crc32(samples), self.data[-8:].tobytes()

    def starts_with(self, magic: bytes) -> bool:
        return self.data[: len(magic)].tobytes() == magic

    def damaged(self, cause: str) -> GramwalkError:
        return GramwalkError(f"{self.name} is damaged ({cause}): copy or make the model again.")


def image_of(path: Path, opening: bytes, file: BinaryIO) -> Image:
    """Map a file whose opening has been read. One that is compressed, or is a pipe, is read into memory instead."""
    if path != STANDARD_STREAM and path.is_file():
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with suppress(AttributeError, OSError):  # on Linux, read it in huge pages, which makes scoring faster
            mapped.madvise(mmap.MADV_HUGEPAGE)
        if mapped[: len(opening)] == opening:
            return Image(np.frombuffer(mapped, np.uint8), display_name(path), path.absolute())
    data = bytearray(opening)
    while piece := file.read(1 << 22):
        data += piece
    return Image(frozen(np.frombuffer(data, np.uint8)), display_name(path), None)


def let_go(array: Array) -> None:
    """If the array is part of a mapped file, stop counting what has been read of it as this process's memory."""
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    mapped = getattr(whole.base, "obj", None)
    if isinstance(mapped, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        start = array.ctypes.data - whole.ctypes.data
        mapped.madvise(mmap.MADV_DONTNEED, start - start % mmap.PAGESIZE, array.nbytes + start % mmap.PAGESIZE)
