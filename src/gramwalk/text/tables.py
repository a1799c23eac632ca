"""CSV and TSV, as programs and spreadsheets write them."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from gramwalk.errors import GramwalkError
from gramwalk.text.reading import MAX_SENTENCE, blocks_of

DELIMITERS = ",\t;|"
MOST_TITLE_LINES = 20  # above the header

Row: TypeAlias = tuple[list[str] | str, str, int]  # its cells, or else what is wrong with it; its text; its line


class Header(NamedTuple):
    text: str  # all up to its end, without its line end
    names: list[str]
    delimiter: str
    line_end: str

    def column_of(self, field: str) -> int | None:
        """Letter case matters only where it tells two columns apart."""
        for names, wanted in ((self.names, field), (list(map(str.casefold, self.names)), field.casefold())):
            if names.count(wanted) > 1:
                raise GramwalkError(f"The header has two columns named {field!r}: rename one.")
            if wanted in names:
                return names.index(wanted)
        return None


class Table:
    """Its header is the first line that has the field as a cell, under any delimiter, unless a full row is above."""

    def __init__(self, text: Iterable[str], name: str, field: str, likely_delimiter: str) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_SENTENCE))
        blocks = blocks_of(text, lambda block: max(block.rfind("\n"), block.rfind("\r")) + 1, name)
        self._lines = chain.from_iterable(io.StringIO(block, newline="") for block in blocks)
        self.opening: list[str] = []
        self.header = self._header(field, sorted(DELIMITERS, key=lambda mark: mark != likely_delimiter))

    def rows(self, header: Header) -> Iterator[Row]:
        """Those that are not blank."""
        taken: list[str] = []
        again: deque[str] = deque()

        def lines() -> Iterator[str]:
            while line := again.popleft() if again else next(self._lines, ""):
                taken.append(line)
                yield line

        number, width, delimiter = len(self.opening) + 1, len(header.names), header.delimiter
        reader = csv.reader(lines(), delimiter=delimiter, strict=True)
        while True:
            taken.clear()
            try:
                cells, fault = next(reader), ""
            except StopIteration:
                return
            except csv.Error as error:
                cells, fault = [], f"is not CSV ({error})"
            # A stray quotation mark must not swallow the lines after it. Much TSV knows no quoting at all.
            are_rows = len(taken) > 1 < width and all(line.count("\t") == width - 1 for line in taken)
            if fault or (delimiter == "\t" and are_rows):
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
                reader = csv.reader(lines(), delimiter=delimiter, strict=True)
                cells, fault = taken[0].rstrip("\r\n").split("\t"), fault * (delimiter != "\t")
            if (text := "".join(taken).rstrip("\r\n")).strip(f" {delimiter}"):
                if not fault and len(cells) != width:
                    fault = f"has {len(cells)} cell{'s' * (len(cells) > 1)} where its header has {width}"
                yield fault or cells, text, number
            number += len(taken)

    def _header(self, field: str, delimiters: list[str]) -> Header | None:
        for line in islice(self._lines, MOST_TITLE_LINES):
            self.opening.append(line)
            text, line_end = "".join(self.opening).rstrip("\r\n"), line[len(line.rstrip("\r\n")) :] or "\n"
            for delimiter in delimiters:
                names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter), [])]
                if (header := Header(text, names, delimiter, line_end)).column_of(field) is not None:
                    above = csv.reader(self.opening[:-1], delimiter=delimiter)
                    is_a_row = any(len(cells) == len(names) and all(cells) for cells in above)
                    return None if is_a_row else header
        return None
