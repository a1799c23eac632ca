"""Telling model files apart by their content."""

from pathlib import Path

from gramwalk.errors import GramwalkError
from gramwalk.files import STANDARD_STREAM, display_name, plain_suffix, reading
from gramwalk.formats import arpa_reading, kenlm_binary, native
from gramwalk.formats.contents import Contents
from gramwalk.formats.image import Image, image_of

OPENING = 1 << 16  # bytes; an ARPA file's preamble must end within them
BINARY = (native.MAGIC, kenlm_binary.MAGIC)


def is_model_file(path: Path) -> bool:
    with reading(path) as file:
        opening = file.read(OPENING)
    return opening.startswith(BINARY) or arpa_reading.is_arpa(opening)


def is_arpa_name(path: Path) -> bool:
    """Whether a model that is saved under this name is ARPA."""
    return path == STANDARD_STREAM or plain_suffix(path) == ".arpa"


def open_image(path: Path) -> Image:
    with reading(path) as file:
        return image_of(path, file.read(OPENING), file)


def read_model(path: Path, threads: int) -> tuple[Contents, Image | None]:
    """A model, with the image that its arrays are views of, if they are."""
    name = display_name(path)
    with reading(path) as file:
        opening = file.read(OPENING)
        if arpa_reading.is_arpa(opening) and not opening.startswith(BINARY):
            return arpa_reading.read(opening, file, path, threads), None
        if opening.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise GramwalkError(f"{name} is UTF-16 text: if it is an ARPA model, save it as UTF-8.")
        if opening.startswith(b"version https://git-lfs"):
            raise GramwalkError(f"{name} is only a Git LFS pointer: fetch the model itself with `git lfs pull`.")
        if b"\\data\\\rngram" in opening:
            raise GramwalkError(f"{name} is ARPA whose lines end in CR alone: save it with LF or CRLF.")
        if not opening.startswith(BINARY):
            cause = "is not a gramwalk model, an ARPA file or a KenLM binary" if opening else "is empty"
            raise GramwalkError(f"{name} {cause}: make a model from text with `gramwalk train TEXT --out MODEL.gram`.")
        image = image_of(path, opening, file)
    return read_image(image, threads)


def read_image(image: Image, threads: int) -> tuple[Contents, Image | None]:
    if image.starts_with(native.MAGIC):
        return native.read(image), image
    contents = kenlm_binary.read(image, threads)
    return contents, image if contents.trie.is_hashed else None
