"""Files of records (JSONL, CSV, Parquet), and plain text as a record a line."""

import re
import reprlib
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from operator import contains
from pathlib import Path
from typing import Any, NamedTuple

from gramwalk.errors import GramwalkError
from gramwalk.files import display_name, plain_suffix
from gramwalk.text import json_lines
from gramwalk.text.batches import Batch, Fault, missing
from gramwalk.text.parquet import opened_parquet
from gramwalk.text.reading import CHUNK, blocks_of, decoded, last_line_break, lines_of, with_newlines
from gramwalk.text.tables import Header, Row, Table

TEXT, JSONL, CSV, PARQUET = "text", "JSONL", "CSV", "Parquet"
KINDS = {".jsonl": JSONL, ".ndjson": JSONL, ".json": JSONL, ".csv": CSV, ".tsv": CSV, ".parquet": PARQUET, ".txt": TEXT}
DEFAULT_FIELD = "text"
JSON_OBJECT = re.compile(r'[ \t]*{[ \t]*"[^"\r\n]+": ?["\d\[{tfn-]')
HEADER = re.compile(
    rf'(?=[^\r\n]*[,;|\t])(?:[\w"]*+[,;|\t])*"?{DEFAULT_FIELD}"?(?:[,;|\t][\w"]*+)*[\r\n]', re.IGNORECASE
)


class Reading(NamedTuple):
    """How to read files."""

    encoding: str = "utf-8"
    field: str | None = None

    @property
    def text_field(self) -> str:
        return DEFAULT_FIELD if self.field is None else self.field


class Records:
    """An open file. Its name says what kind it is; where the name does not, its first line does."""

    def __init__(self, path: Path, how: Reading, is_text: bool = False, name: str | None = None) -> None:
        """`is_text` reads a file named .tsv as plain lines. `name` is for messages, where `path` is a copy."""
        if not isinstance(how.text_field, str):
            raise GramwalkError(f"field must be a name, not {how.field!r:.60}.")
        self.path, self.name, self.field = path, name or display_name(path), how.text_field
        self.pieces = decoded(path, how.encoding, self.name)  # with line ends as they are
        self.kind = KINDS.get(plain_suffix(path)) or self._kind_of_opening(how)
        if is_text and plain_suffix(path) == ".tsv":
            self.kind = TEXT
        # Known once the first batch is read, for CSV and Parquet:
        self.header: Header | None = None
        self.schema: Any = None  # Arrow's, or the columns' names and the delimiter

    def place(self, number: int) -> str:
        return f"{'Row' if self.kind == PARQUET else 'Line'} {number:,} of {self.name}"

    def batches(self, fields: Sequence[str], whole: bool = False, absent: Sequence[str] = ()) -> Iterator[Batch]:
        """Unless `whole`, Parquet's other columns are not read. No record may have a field that is to be `absent`.

        A file with a header gives a batch even if it has no records.
        """
        if self.kind in (TEXT, JSONL):
            yield from self._line_batches(fields, absent)
            return
        for batch in self._csv_batches(fields) if self.kind == CSV else self._parquet_batches(fields, whole):
            self._refuse_any(absent, [(self.header or self.schema).names])
            yield batch

    def texts(self, *other_fields: str) -> Iterator[Batch]:
        """Batches whose first column is all strings. A null is an empty text; any fault is an error."""
        for batch in self.batches([self.field, *other_fields]):
            if set(map(type, texts := batch.columns[0])) != {str}:
                for index, (text, number) in enumerate(zip(texts, batch.numbers, strict=True)):
                    if text is None:
                        texts[index] = ""
                    elif not isinstance(text, str):
                        raise GramwalkError(
                            f"{self.place(number)} {self.fault_in(text).cause}: mend it, or check --field."
                        )
            yield batch

    def fault_in(self, value: object) -> Fault:
        if isinstance(value, Fault):
            return value
        return Fault(f"has {reprlib.repr(value):.40} in {self.field!r}, which is not text")

    def _kind_of_opening(self, how: Reading) -> str:
        opening = ""
        for piece in self.pieces:
            opening += piece
            if "\n" in piece or "\r" in piece or len(opening) > CHUNK:
                break
        self.pieces = chain([opening], self.pieces)
        if how.field is not None:
            return JSONL if opening.lstrip().startswith("{") or not opening.strip() else CSV
        return JSONL if JSON_OBJECT.match(opening) else CSV if HEADER.match(opening) else TEXT

    def _refuse_any(self, fields: Sequence[str], records: list[Any]) -> None:
        for field in fields:
            if any(map(contains, records, repeat(field))):
                raise GramwalkError(f"{self.name} has a field {field!r} already: name another with --score-field.")

    def _line_batches(self, fields: Sequence[str], absent: Sequence[str]) -> Iterator[Batch]:
        first = 1
        for lines in lines_of(blocks_of(with_newlines(self.pieces), last_line_break, self.name)):
            numbers: Sequence[int] = range(first, first + len(lines))
            first += len(lines)
            if self.kind == TEXT:
                yield Batch([lines], numbers, lines)
                continue
            if not all(map(str.strip, lines)):
                numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
                lines = list(filter(str.strip, lines))
            objects = json_lines.objects_in(lines) if fields else []
            self._refuse_any(absent, objects)
            yield Batch([json_lines.column_of(objects, field) for field in fields], numbers, lines)

    def _csv_batches(self, fields: Sequence[str]) -> Iterator[Batch]:
        table = Table(self.pieces, self.name, self.field, "\t" if plain_suffix(self.path) == ".tsv" else ",")
        if not (header := table.header):
            if opening := "".join(table.opening).strip():
                raise self._lacks_field(f"it begins {opening.splitlines()[0]!r:.80}")
            return
        self.header, self.schema = header, (header.names, header.delimiter)
        places = list(map(header.column_of, fields))
        for rows in _in_batches(table.rows(header)):
            columns = [
                [
                    Fault(cells, True) if isinstance(cells, str) else missing(field) if place is None else cells[place]
                    for cells, _, _ in rows
                ]
                for field, place in zip(fields, places, strict=True)
            ]
            yield Batch(columns, [number for _, _, number in rows], [text for _, text, _ in rows])

    def _parquet_batches(self, fields: Sequence[str], whole: bool) -> Iterator[Batch]:
        with opened_parquet(self.path, self.name) as file:
            if self.field not in file.names:
                raise self._lacks_field(f"it has {', '.join(file.schema.names):.200}")
            self.schema = file.schema
            yield from file.batches(fields, whole)

    def _lacks_field(self, instead: str) -> GramwalkError:
        return GramwalkError(f"{self.name} has no column {self.field!r} ({instead}): name the text's with --field.")


def _in_batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        if (size := size + len(row[1])) > CHUNK:
            yield batch
            batch, size = [], 0
    yield batch
