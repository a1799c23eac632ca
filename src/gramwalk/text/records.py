"""Files of records (JSONL, CSV, Parquet), and plain text as a record a line."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from operator import contains
from pathlib import Path
from typing import Any, NamedTuple

from gramwalk import progress
from gramwalk.errors import GramwalkError, optional
from gramwalk.files import display_name, is_compressed, plain_suffix, reading
from gramwalk.text.reading import CHUNK, blocks_of, decoded, last_line_break, lines_of, with_newlines
from gramwalk.text.tables import Header, Row, Table

TEXT, JSONL, CSV, PARQUET = "text", "JSONL", "CSV", "Parquet"
KINDS = {".jsonl": JSONL, ".ndjson": JSONL, ".json": JSONL, ".csv": CSV, ".tsv": CSV, ".parquet": PARQUET, ".txt": TEXT}
DEFAULT_FIELD = "text"
JSON_OBJECT = re.compile(r'[ \t]*{[ \t]*"[^"\r\n]+": ?["\d\[{tfn-]')
HEADER = re.compile(
    rf'(?=[^\r\n]*[,;|\t])(?:[\w"]*+[,;|\t])*"?{DEFAULT_FIELD}"?(?:[,;|\t][\w"]*+)*[\r\n]', re.IGNORECASE
)
SURROGATE = re.compile("[\ud800-\udfff]")


class Reading(NamedTuple):
    """How to read files."""

    encoding: str = "utf-8"
    field: str | None = None

    @property
    def text_field(self) -> str:
        return DEFAULT_FIELD if self.field is None else self.field


class Fault(NamedTuple):
    """Stands for a value that a record does not have."""

    cause: str  # to follow "Line 7 of FILE"
    is_broken: bool = False  # the record itself cannot be read


class Batch(NamedTuple):
    columns: list[list[Any]]  # for each field asked for, each record's value or a Fault
    numbers: Sequence[int]  # each record's line, or its row in Parquet
    raw: Any  # each record's text without its line end, or an Arrow record batch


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
        return value if isinstance(value, Fault) else Fault(f"has {value!r:.40} in {self.field!r}, which is not text")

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
            objects = list(map(_json_object, lines)) if fields else []
            self._refuse_any(absent, objects)
            yield Batch([_json_column(objects, field) for field in fields], numbers, lines)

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
                    Fault(cells, True) if isinstance(cells, str) else _missing(field) if place is None else cells[place]
                    for cells, _, _ in rows
                ]
                for field, place in zip(fields, places, strict=True)
            ]
            yield Batch(columns, [number for _, _, number in rows], [text for _, text, _ in rows])

    def _parquet_batches(self, fields: Sequence[str], whole: bool) -> Iterator[Batch]:
        arrow, parquet = (optional(name, "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
        with _seekable(self.path) as source:
            try:
                file = parquet.ParquetFile(source, pre_buffer=False, buffer_size=CHUNK)
                self.schema, index = _with_pandas_index(file.schema_arrow, arrow)
                first = 1
                if self.field not in file.schema_arrow.names:
                    raise self._lacks_field(f"it has {', '.join(self.schema.names):.200}")
                columns = None if whole else [field for field in fields if field in file.schema_arrow.names]
                if not file.metadata.num_rows:
                    yield Batch([[] for _ in fields], [], arrow.RecordBatch.from_pylist([], self.schema))
                for group in range(file.num_row_groups):
                    facts = file.metadata.row_group(group)
                    size = max(1, min(facts.num_rows * CHUNK // max(facts.total_byte_size, 1), 1024))
                    for rows in file.iter_batches(size, [group], columns, use_threads=False):
                        progress.report(f"Reading {self.name}", first, file.metadata.num_rows)
                        values = [
                            rows[field].to_pylist()
                            if field in file.schema_arrow.names
                            else [_missing(field)] * len(rows)
                            for field in fields
                        ]
                        if index and whole:
                            ids = arrow.array(index[first - 1 :][: len(rows)], arrow.int64())
                            rows = arrow.RecordBatch.from_arrays([*rows.columns, ids], schema=self.schema)
                        yield Batch(values, range(first, first + len(rows)), rows)
                        first += len(rows)
            except (arrow.ArrowException, UnicodeDecodeError) as error:
                raise GramwalkError(
                    f"{self.name} is not a whole Parquet file ({error!s:.120}): copy it again."
                ) from None

    def _lacks_field(self, instead: str) -> GramwalkError:
        return GramwalkError(f"{self.name} has no column {self.field!r} ({instead}): name the text's with --field.")


def _missing(field: str) -> Fault:
    return Fault(f"has no field {field!r}")


_DECODER = json.JSONDecoder(strict=False)


def _json_object(line: str) -> dict[str, Any] | Fault:
    line = line.strip(" \t\ufeff")  # concatenating files leaves byte-order marks
    try:
        record, end = _DECODER.raw_decode(line)
    except (ValueError, RecursionError) as error:
        record, end = error, 0
    if type(record) is dict and end == len(line):
        return record
    detail = "JSONL has one a line, in no array" if line.startswith("[") else getattr(record, "msg", "one a line")
    return Fault(f"is not a JSON object ({detail})", True)


def _json_column(objects: list[Any], field: str) -> list[Any]:
    missing = _missing(field)
    values = [record.get(field, missing) if type(record) is dict else record for record in objects]
    return [value if type(value) is not str or value.isascii() else _mended(value) for value in values]


def _mended(text: str) -> str:
    """JSON can hold half of a character, where a text was cut."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return SURROGATE.sub("\ufffd", text)
    return text


def _in_batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        if (size := size + len(row[1])) > CHUNK:
            yield batch
            batch, size = [], 0
    yield batch


def _with_pandas_index(schema: Any, arrow: Any) -> tuple[Any, range | None]:
    """pandas keeps a named index of consecutive ids only in the metadata. Once rows are dropped, it needs a column."""
    metadata = schema.pandas_metadata or {}
    match metadata.get("index_columns"):
        case [{"kind": "range", "name": str(name), "start": start, "stop": stop, "step": step}] if (
            name not in schema.names
        ):
            column = {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            metadata |= {"index_columns": [name], "columns": [*metadata["columns"], column]}
            schema = schema.with_metadata(schema.metadata | {b"pandas": json.dumps(metadata).encode()})
            return schema.append(arrow.field(name, arrow.int64())), range(start, stop, step)
    return schema, None


@contextmanager
def _seekable(path: Path) -> Iterator[Any]:
    with reading(path) as file:
        if path.is_file() and not is_compressed(path):
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield copy
