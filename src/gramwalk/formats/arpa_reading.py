"""Reading ARPA text as other tools really write it."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gramwalk import progress
from gramwalk.errors import GramwalkError, warn
from gramwalk.files import STANDARD_STREAM, display_name, reading
from gramwalk.formats import arpa_lines
from gramwalk.formats.arpa_lines import Parsed, parse
from gramwalk.formats.assembly import Assembly, Linked, renumbered
from gramwalk.formats.contents import Contents
from gramwalk.formats.ngram_index import hashes_of
from gramwalk.text.vocabulary import MARKER_LISTING, PADDING, Vocabulary, vocabulary_of
from gramwalk.threads import map_in_order
from gramwalk.trie.building import DuplicateError
from gramwalk.trie.layout import MAX_ORDER

CHUNK = 1 << 20  # bytes parsed at a time, and the most that a line may have

# A preamble may mention \data\, and even show a sample, but only the real one has numbers.
HEADER = re.compile(
    rb"(?:^|\A\xef\xbb\xbf)[ \t]*\\data\\\s*\n(?:[ \t]*ngram[ \t]+\d+[ \t]*=[ \t]*\d+\s*\n)+", re.MULTILINE
)
COUNT = re.compile(rb"(\d+)[ \t]*=[ \t]*(\d+)")
LOOK_ALIKE = re.compile(rb"^[ \t]*([iq]ARPA)\b", re.MULTILINE)

FAULTS = {
    arpa_lines.NO_NUMBER: "{field} stands where a number should",
    arpa_lines.POSITIVE: "{field} is too great for a log10 probability or back-off",
    arpa_lines.TOO_FEW: "it has fewer than {order} words",
    arpa_lines.TOO_MANY: "it has more than {order} words and a back-off",
    arpa_lines.UNLISTED_WORD: "the word {field} is not among the unigrams",
}


def is_arpa(opening: bytes) -> bool:
    return bool(HEADER.search(opening))


def read(opening: bytes, file: BinaryIO, path: Path, threads: int) -> Contents:
    """The model in a file whose opening has been read."""
    name = display_name(path)
    try:
        return _Reader(opening, file, name, threads).contents()
    except DuplicateError as error:
        order = error.order
    if path.is_file() and path != STANDARD_STREAM:
        with reading(path) as again:
            _Reader(again.read(len(opening)), again, name, threads).refuse_duplicate(order)
    raise GramwalkError(f"{name} lists the same {order}-gram twice: remove one of them.")


class _Reader:
    def __init__(self, opening: bytes, file: BinaryIO, name: str, threads: int) -> None:
        self.name, self._file, self._threads = name, file, threads
        header = HEADER.search(opening)
        assert header  # it is ARPA
        self._line = 1 + opening.count(b"\n", 0, header.end())
        self._is_cut = False
        self._blocks = deque([self._completed(opening[header.end() :])])  # read, but not yet accepted
        self._heading = b""
        if look_alike := LOOK_ALIKE.search(opening, 0, header.start()):
            self._line = 1 + opening.count(b"\n", 0, look_alike.start())
            raise self._fault(
                f"IRSTLM's {look_alike[1].decode()} has other numbers, which `compile-lm --text yes` converts"
            )
        counts = [(int(order[:20]), int(count[:20])) for order, count in COUNT.findall(header[0])]
        self._counts = [count for _, count in counts]
        if [order for order, _ in counts] != list(range(1, min(len(counts), MAX_ORDER) + 1)):
            raise self._fault(f"the counts above it must be for orders 1, 2, 3 and so on, up to {MAX_ORDER}")

    def contents(self) -> Contents:
        assembly, vocabulary = self._unigrams()
        for order in range(2, len(self._counts) + 1):
            is_listed = self._open_section(order)
            batches = (linked for _, linked in self._section(order, vocabulary, assembly) if linked)
            self._check_count(order, assembly.add_order(batches if is_listed else []))
        if self._heading not in (b"", b"\\end\\"):
            raise self._fault("it opens a section that the header does not count")
        if self._is_cut and not self._heading:
            raise self._fault("it is cut short, with neither a line end nor `\\end\\`")
        self._file.read(CHUNK)  # to its end, where a compressed file has its checksum
        return assembly.contents("ARPA", self._threads)

    def refuse_duplicate(self, order: int) -> None:
        """Find the line that repeats an n-gram. It takes a second reading, because the first keeps no lines."""
        _, vocabulary = self._unigrams()
        for shorter in range(2, order):
            deque(self._section(shorter, vocabulary, None), maxlen=0)
        hashes, lines = [], []
        for parsed, _ in self._section(order, vocabulary, None):
            hashes.append(hashes_of(parsed.listing.words))
            lines.append(self._line - parsed.lines + parsed.row_lines.astype(np.int64))
        is_repeat = np.ones(sum(map(len, hashes)), bool)
        is_repeat[np.unique(np.concatenate(hashes), return_index=True)[1]] = False
        if is_repeat.any():
            self._line = int(np.concatenate(lines)[is_repeat.argmax()])
            raise self._fault(f"it lists the same {order}-gram twice")

    def _unigrams(self) -> tuple[Assembly, Vocabulary]:
        """An assembly that has them, and its words as the longer n-grams spell them."""
        markers = vocabulary_of(MARKER_LISTING)
        if any(len(parsed.listing.words) for parsed, _ in self._section(1, markers, None)):
            raise self._fault("n-grams stand before it, where `\\1-grams:` should")
        self._open_section(1)
        blocks = [parsed for parsed, _ in self._section(1, markers, None)]
        _, log10s, backoffs = map(np.concatenate, zip(*(parsed.listing for parsed in blocks), strict=True))
        self._check_count(1, len(log10s))
        spelling = b"".join(parsed.spelling for parsed in blocks)
        vocabulary, ids = renumbered(spelling, self.name)
        assembly = Assembly(self._counts, vocabulary, ids, log10s, backoffs)
        if b"\n<UNK>\n" in vocabulary.listing():
            warn(f"{self.name} lists both <unk> and <UNK>, so the second is an ordinary word. KenLM would merge them.")
        elif b"\n<UNK>\n" in b"\n" + spelling:
            vocabulary = vocabulary_of(vocabulary.listing().replace(b"<unk>", b"<UNK>", 1))
        return assembly, vocabulary

    def _open_section(self, order: int) -> bool:
        """False if it is left out, as an empty order may be."""
        if self._heading == b"\\%d-grams:" % order:
            return True
        if self._counts[order - 1]:
            raise self._fault(f"`\\{order}-grams:` should come here{'' if self._heading else ', but it is cut short'}")
        return False

    def _check_count(self, order: int, listed: int) -> None:
        if listed != (promised := self._counts[order - 1]):
            cause = "it is cut short" if listed < promised and not self._heading else "the counts disagree"
            raise self._fault(f"{cause}, with {listed:,} {order}-grams where the header says {promised:,}")

    def _section(
        self, order: int, vocabulary: Vocabulary, assembly: Assembly | None
    ) -> Iterator[tuple[Parsed, Linked | None]]:
        """Each block up to the next heading, which is then in `_heading`; that is empty at the file's end.

        Threads run ahead as if the section went on. The blocks that they took past its end are parsed again.
        """

        def work(block: bytes) -> tuple[Parsed, Linked | None]:
            parsed = parse(block, order, vocabulary)
            return parsed, assembly.link(parsed.listing) if assembly else None

        self._heading, done = b"", 0
        with closing(map_in_order(work, self._unaccepted(), self._threads)) as results:
            for parsed, linked in results:
                block = self._blocks.popleft()
                if parsed.stop not in (arpa_lines.BLOCK_END, arpa_lines.HEADING):
                    self._line += block.count(b"\n", 0, parsed.position)
                    field = block[parsed.position :].split(maxsplit=1)[0].decode(errors="replace")
                    raise self._fault(FAULTS[parsed.stop].format(field=f"{field!r:.40}", order=order))
                self._line += parsed.lines
                done += len(parsed.listing.words)
                progress.report(f"Reading {order}-grams", done, self._counts[order - 1])
                yield parsed, linked
                if parsed.stop == arpa_lines.HEADING:
                    end = block.index(b"\n", parsed.position)
                    self._heading = block[parsed.position : end].strip()
                    self._blocks.appendleft(block[end:])
                    return

    def _unaccepted(self) -> Iterator[bytes]:
        yield from list(self._blocks)
        while chunk := self._file.read(CHUNK):
            self._blocks.append(self._completed(chunk))
            yield self._blocks[-1]

    def _completed(self, chunk: bytes) -> bytes:
        """With the rest of its last line, and padded."""
        rest = self._file.readline(CHUNK)
        if len(rest) == CHUNK:
            raise GramwalkError(f"{self.name} is not a usable ARPA model: it has a line of over {CHUNK:,} bytes.")
        if not rest.endswith(b"\n") and (last := (chunk + rest).rpartition(b"\n")[2]).strip():
            # The file ends within a line, whose last word or number may have lost its end.
            self._is_cut = not last.strip().startswith(b"\\")
            rest += b"\n"
        return b"".join((chunk, rest, PADDING))

    def _fault(self, cause: str) -> GramwalkError:
        return GramwalkError(f"{self.name} is not a usable ARPA model: at line {self._line:,}, {cause}.")
