"""The benchmark's texts: the Penn Treebank, and larger ones made from Debian's packages."""

import gzip
import html
import random
import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

# Each package with the files in it that hold its text.
ENGLISH = {
    "anarchism": "*.html",
    "dict-foldoc": "*.dict.dz",
    "dict-gcide": "*.dict.dz",
    "dict-jargon": "*.dict.dz",
    "dict-wn": "*.dict.dz",
    "git-doc": "*.txt",
    "linux-doc-6.1": "*.[ry][sa][tm]*.gz",
    "perl-doc": "*.pod",
    "postgresql-doc-15": "*.html",
    "python-django-doc": "*.html",
    "python3.11-doc": "*.rst.txt",
    "rust-doc": "*.rs.html",
    "sword-comm-mhcc": "*.?zz",
    "sword-comm-scofield": "*.?zz",
    "sword-comm-tdavid": "*.?zz",
    "sword-text-kjv": "*.?zz",
    "sword-text-web": "*.?zz",
}
MULTILINGUAL = {"debian-handbook": "*.html", "manpages-ru": "*.gz", "manpages-zh": "*.gz"}

TOKEN = re.compile(r"\w+|([^\w\s\x00-\x1f\x7f])\1*")
TAG = re.compile(r"<[^<>]*>")
SENTENCE_END = re.compile(r"(?<=[a-z][.?!])\s+(?=[A-Z])|\n\s*\n")
LONGEST_LINE = 200
REPLACED = 0.12  # of the tokens
HEAPS = 0.6  # words grow as this power of the tokens


class Corpus(NamedTuple):
    train: Path
    test: Path


def small(folder: Path) -> Corpus:
    """The Penn Treebank's training and test sets, with `<unk>` respelled because lmplz refuses it."""
    import treebank

    corpus = Corpus(folder / "small.train.txt", folder / "small.test.txt")
    for part, path in zip(corpus._fields, corpus, strict=True):
        path.write_text(treebank.penn[part].replace("<unk>", "UNK"), encoding="utf-8")
    return corpus


def large(folder: Path) -> Corpus:
    return _from_debian(folder, "large", ENGLISH)


def multilingual(folder: Path) -> Corpus:
    """Distinct lines, in some twenty languages, that are not plain ASCII."""
    return _from_debian(folder, "multilingual", MULTILINGUAL)


def tenfold(folder: Path) -> Corpus:
    """The large corpus and nine copies, each with some tokens replaced so that n-grams and words keep growing."""
    corpus = Corpus(folder / "tenfold.train.txt", large(folder).test)
    if corpus.train.exists():
        return corpus
    text = large(folder).train.read_text(encoding="utf-8")
    tokens, chance = np.array(text.replace("\n", " \n ").split(" ")[:-1], object), np.random.default_rng(0)
    places, words = np.flatnonzero(tokens != "\n"), len(set(tokens))
    with corpus.train.open("w", encoding="utf-8") as file:
        file.write(text)
        for copy in range(1, 10):
            changed, replaced = tokens.copy(), places[chance.random(len(places)) < REPLACED]
            changed[replaced] = tokens[chance.choice(places, len(replaced))]
            coined = chance.choice(replaced, int(words * ((copy + 1) ** HEAPS - copy**HEAPS)), replace=False)
            changed[coined] = [f"{copy}x{number}" for number in range(len(coined))]
            file.write(" ".join(changed).replace(" \n ", "\n").replace(" \n", "\n"))
    return corpus


def _from_debian(folder: Path, name: str, packages: dict[str, str]) -> Corpus:
    """Distinct tokenized sentences in a fixed random order, a ninth of them held out."""
    corpus = Corpus(folder / f"{name}.train.txt", folder / f"{name}.test.txt")
    if corpus.test.exists():
        return corpus
    texts = (text for package, files in packages.items() for text in _texts(package, files))
    lines = sorted({line for text in texts for line in _sentences(text)})
    if packages is MULTILINGUAL:
        lines = [line for line in lines if not line.isascii()]
    random.Random(0).shuffle(lines)
    held_out = len(lines) // 9
    corpus.train.write_text("".join(lines[held_out:]), encoding="utf-8")
    corpus.test.write_text("".join(lines[:held_out]), encoding="utf-8")
    return corpus


def _texts(package: str, files: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True, capture_output=True)
        subprocess.run(["dpkg-deb", "-x", next(Path(scratch).glob("*.deb")), scratch], check=True)
        for path in Path(scratch).rglob(files):
            if path.is_file() and not path.is_symlink():
                yield _plain_text(path)


def _plain_text(path: Path) -> str:
    data = path.read_bytes()
    is_sword = path.suffix.endswith("zz")
    if is_sword:
        data = b"\n\n".join(_zlib_streams(data))
    elif path.suffix in (".gz", ".dz"):
        data = gzip.decompress(data)
    text = data.decode("utf-8", "ignore")
    return html.unescape(TAG.sub(" ", text)) if is_sword or path.suffix == ".html" else text


def _zlib_streams(data: bytes) -> Iterator[bytes]:
    """A SWORD module is a series of zlib streams, with padding between them."""
    while (start := data.find(b"\x78\x9c")) >= 0:
        stream = zlib.decompressobj()
        yield stream.decompress(data[start:])
        data = stream.unused_data


def _sentences(text: str) -> Iterator[str]:
    for sentence in SENTENCE_END.split(text):
        tokens = [match[0] for match in TOKEN.finditer(sentence)]
        for start in range(0, len(tokens), LONGEST_LINE):
            yield " ".join(tokens[start : start + LONGEST_LINE]) + "\n"
