"""KenLM's binary files, format version 5: the header and words that all kinds share, and the probing kinds."""

import struct
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError
from gramwalk.formats.assembly import renumbered
from gramwalk.formats.contents import Contents
from gramwalk.formats.image import Image
from gramwalk.formats.kenlm_trie import ReversedTrie
from gramwalk.text.tokenizers import Exact
from gramwalk.text.vocabulary import UNK, Vocabulary
from gramwalk.trie.building import DuplicateError
from gramwalk.trie.layout import MAX_ORDER
from gramwalk.trie.probing import KEY_CELLS, hashed_trie

MAGIC = b"mmap lm http://kheafield.com/code "
VERSION = MAGIC + b"format version 5\n"
# The magic; values that show how the machine writes numbers; order, multiplier, kind, has words, the kind's version.
HEADER = struct.Struct("<56s32sB3xfI?3xI")
NUMBERS = struct.pack("<fffIIIQ", 0, 1, -0.5, 1, 0xFFFFFFFF, 0, 1)

KINDS = ("probing", "probing with rest costs", "trie", "quantised trie", "array trie", "quantised array trie")
PROBING, REST_PROBING, TRIE = range(3)


class _Header(NamedTuple):
    kind: int
    multiplier: float
    counts: list[int]
    size: int


def read(image: Image, threads: int) -> Contents:
    try:
        header = _header(image)
        source = f"KenLM {KINDS[header.kind]}"
        if header.kind < TRIE:
            return _probing(image, header, source)
        is_quantised, has_arrays = bool((header.kind - TRIE) & 1), bool((header.kind - TRIE) & 2)
        start = header.size + 8 * (1 + header.counts[0])  # past the hashes of the words
        trie = ReversedTrie(image.data, start, header.counts, is_quantised, has_arrays)
        return trie.assemble(*_words(image, trie.end, header.counts[0]), threads).contents(source, threads)
    except DuplicateError:
        raise image.damaged("it lists an n-gram twice") from None
    except struct.error:
        raise image.damaged("it is cut short") from None
    except ValueError as error:
        raise image.damaged(str(error)) from None


def _header(image: Image) -> _Header:
    if image.starts_with(MAGIC + b"incomplete"):
        raise ValueError("build_binary did not finish it")
    magic, numbers, order, multiplier, kind, has_words, version = HEADER.unpack_from(image.data.data)
    if not magic.startswith(VERSION) or numbers != NUMBERS or kind >= len(KINDS) or version != (kind >= TRIE):
        raise GramwalkError(
            f"{image.name} is not in KenLM's little-endian format 5: load the ARPA file that it came from."
        )
    if not has_words:
        raise GramwalkError(f"{image.name} was built without its words: load the ARPA file that it came from.")
    counts = list(struct.unpack_from(f"<{order}Q", image.data.data, HEADER.size))
    if not 2 <= order <= MAX_ORDER or max(counts) > 8 * len(image.data) or not 1 <= multiplier < 1e6:
        raise ValueError("it is cut short, or its header makes no sense")
    return _Header(kind, multiplier, counts, (HEADER.size + 8 * order + 7) // 8 * 8)


def _words(image: Image, start: int, most: int) -> tuple[Vocabulary, Array]:
    """Our vocabulary, and our id for each of the file's."""
    if image.data[start:][:6].tobytes() != b"<unk>\0" or image.data[-1] != 0:
        raise ValueError("it is cut short, or its words are not where they should be")
    words = image.data[start:].tobytes()
    if b"\n" in words or b"\0\0" in words or not most - 1 <= words.count(0) <= most + 1:
        raise ValueError("its words do not match its header")
    return renumbered(words.replace(b"\0", b"\n"), image.name)


def _probing(image: Image, header: _Header, source: str) -> Contents:
    def buckets(entries: int) -> int:
        return max(entries + 1, int(np.float32(header.multiplier) * np.float32(entries)))

    counts, values = header.counts, 3 if header.kind == REST_PROBING else 2  # log10, back-off, and a rest cost
    unigrams = header.size // 4 + 2 + (KEY_CELLS + 1) * buckets(counts[0])  # past the table of the words' hashes
    cell, tables = unigrams + (counts[0] + 1) * values, []
    for order, count in enumerate(counts[1:], 2):
        width = KEY_CELLS + (1 if order == len(counts) else values)
        tables.append((cell, buckets(count), width))
        cell += buckets(count) * width
    vocabulary, ids = _words(image, 4 * cell, counts[0])
    if len(ids) != struct.unpack_from("<I", image.data.data, header.size + 4)[0] or ids[0] != UNK:
        raise ValueError("it is cut short, or its words do not match its header")
    _, file_ids = np.unique(ids, return_index=True)  # of a word that is listed twice, KenLM finds the first
    trie = hashed_trie(image.data[: 4 * cell].view("<u4"), [(unigrams, vocabulary.size, values), *tables], file_ids)
    return Contents(Exact(), vocabulary, trie, [vocabulary.size, *counts[1:]], {"source": source})
