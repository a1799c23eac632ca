"""Writing records as they came, with their scores added."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError, optional
from gramwalk.files import plain_suffix, writing
from gramwalk.filtering.marks import Marked
from gramwalk.text.json_lines import SPACES
from gramwalk.text.records import JSONL, KINDS, PARQUET, TEXT, Records
from gramwalk.text.tables import Header

ROW_GROUP = 1 << 25  # bytes


class Output:
    """It takes the format of its first input, and plain text can also become JSONL."""

    def __init__(self, file: BinaryIO, path: Path, added: list[str], cleanup: ExitStack) -> None:
        self._file, self._path, self._added, self._cleanup = file, path, added, cleanup
        self._first: Records | None = None

    def write(self, records: Records, marked: Marked, kept: Array) -> None:
        if self._first is None:
            self._first, self._writer = records, self._writer_for(records)
        if (records.kind, records.schema) != (self._first.kind, self._first.schema):
            raise GramwalkError(
                f"{records.name} has another format or other columns than {self._first.name}: "
                "name a folder as the output, to get a file for each."
            )
        if kept.any():
            scores = [marked.marks[name] for name in ("perplexity", "rank")[: len(self._added)]]
            self._writer.write(marked.batch.raw, kept, scores)

    def _writer_for(self, records: Records) -> "_Lines | _Parquet":
        check_format(records.name, records.kind, self._path)
        if records.kind == PARQUET:
            writer = _Parquet(self._file, self._added, records.schema)
            return self._cleanup.enter_context(writer.opened())
        if records.header:
            if plain_suffix(self._path) == ".tsv" and records.header.delimiter != "\t":
                raise GramwalkError(f"{records.name} has no tabs between its cells: name the output .csv.")
            return _Table(self._file, self._added, records.header)
        if records.kind == JSONL:
            return _Objects(self._file, self._added)
        return (_LinesAsObjects if KINDS.get(plain_suffix(self._path)) == JSONL else _Lines)(self._file, self._added)


@contextmanager
def output_to(path: Path, added: list[str]) -> Iterator[Output]:
    with writing(path) as file, ExitStack() as cleanup:
        yield Output(file, path, added, cleanup)


def check_format(name: str, kind: str, out: Path) -> None:
    wanted = KINDS.get(plain_suffix(out), kind)
    if wanted != kind and (kind, wanted) != (TEXT, JSONL):
        raise GramwalkError(
            f"{name} is {kind}, and its records are written as they are, not as {wanted}: give {out} the same suffix."
        )


class _Lines:
    """Plain text, which has no place for scores."""

    def __init__(self, file: BinaryIO, added: list[str]) -> None:
        self._file, self._added = file, added

    def write(self, lines: list[str], kept: Array, scores: list[Array]) -> None:
        text = self._text(list(compress(lines, kept.tolist())), [column[kept] for column in scores])
        self._file.write(text.encode())

    def _text(self, lines: list[str], scores: list[Array]) -> str:
        return "\n".join([*lines, ""])


class _Table(_Lines):
    def __init__(self, file: BinaryIO, added: list[str], header: Header) -> None:
        super().__init__(file, added)
        self._header = header
        file.write((header.delimiter.join([header.text, *added]) + header.line_end).encode())

    def _text(self, lines: list[str], scores: list[Array]) -> str:
        cells = zip(lines, *(_spelled(column, "") for column in scores), strict=True)
        return self._header.line_end.join([*map(self._header.delimiter.join, cells), ""])


class _Objects(_Lines):
    def _text(self, lines: list[str], scores: list[Array]) -> str:
        openings, width = [line.strip(SPACES)[:-1] for line in lines], 2 + 2 * len(scores)
        parts = ["}\n"] * (len(lines) * width)
        parts[::width] = openings
        for index, (name, column) in enumerate(zip(self._added, scores, strict=True)):
            parts[1 + 2 * index :: width] = [f', "{name}": '] * len(lines)
            parts[2 + 2 * index :: width] = _spelled(column, "null")
        for row in np.flatnonzero(np.isnan(scores[0])).tolist():
            if openings[row].strip() == "{":  # an object without fields
                parts[row * width + 1] = parts[row * width + 1].removeprefix(", ")
        return "".join(parts)


class _LinesAsObjects(_Objects):
    def _text(self, lines: list[str], scores: list[Array]) -> str:
        return super()._text([f'{{"text": {orjson.dumps(line).decode()}}}' for line in lines], scores)


class _Parquet:
    def __init__(self, file: BinaryIO, added: list[str], schema: Any) -> None:
        self._arrow = optional("pyarrow", "Parquet")
        for name in added:
            schema = schema.append(self._arrow.field(name, self._arrow.float64()))
        self._writer = optional("pyarrow.parquet", "Parquet").ParquetWriter(file, schema)
        self._rows: list[Any] = []
        self._held = 0

    @contextmanager
    def opened(self) -> Iterator["_Parquet"]:
        with self._writer:
            yield self
            self._flush()

    def write(self, rows: Any, kept: Array, scores: list[Array]) -> None:
        """By slices, for Arrow cannot filter every type of column."""
        columns = [*rows.columns, *(self._arrow.array(column, mask=np.isnan(column)) for column in scores)]
        rows = self._arrow.RecordBatch.from_arrays(columns, schema=self._writer.schema)
        runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
        self._rows += [rows[start:stop] for start, stop in runs.tolist()]
        self._held += rows.nbytes
        if self._held >= ROW_GROUP:
            self._flush()

    def _flush(self) -> None:
        if self._rows:
            self._writer.write_table(self._arrow.Table.from_batches(self._rows).combine_chunks())
            self._rows, self._held = [], 0


def _spelled(scores: Array, nothing: str) -> list[str]:
    """Each as its shortest decimal, and NaN as `nothing`."""
    return orjson.dumps(scores.tolist()).decode()[1:-1].replace("null", nothing).split(",")
