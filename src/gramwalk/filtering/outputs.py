"""Writing records as they came, with their scores added."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError, optional
from gramwalk.files import plain_suffix, writing
from gramwalk.filtering.marks import Marked
from gramwalk.text.records import JSONL, KINDS, PARQUET, TEXT, Records

ROW_GROUP = 1 << 25  # bytes


class Output:
    """It takes the format of its first input, and plain text can also become JSONL."""

    def __init__(self, file: BinaryIO, path: Path, added: list[str], cleanup: ExitStack) -> None:
        self._file, self._path, self._added, self._cleanup = file, path, added, cleanup
        self._first: Records | None = None
        self._parquet: Any = None
        self._rows: list[Any] = []
        self._held = 0

    def write(self, records: Records, marked: Marked, kept: Array) -> None:
        if self._first is None:
            self._begin(records)
        first = self._first or records
        if (records.kind, records.schema) != (first.kind, first.schema):
            raise GramwalkError(
                f"{records.name} has another format or other columns than {first.name}: "
                "name a folder as the output, to get a file for each."
            )
        scores = [marked.marks[name] for name in ("perplexity", "rank")[: len(self._added)]]
        if records.kind == PARQUET:
            self._add_rows(marked.batch.raw, kept, scores)
        elif lines := list(compress(marked.batch.raw, kept.tolist())):
            self._file.write(self._text(first, lines, [column[kept] for column in scores]).encode())

    def _begin(self, records: Records) -> None:
        check_format(records.name, records.kind, self._path)
        self._first = records
        if header := records.header:
            if plain_suffix(self._path) == ".tsv" and header.delimiter != "\t":
                raise GramwalkError(f"{records.name} has no tabs between its cells: name the output .csv.")
            self._file.write((header.delimiter.join([header.text, *self._added]) + header.line_end).encode())
        elif records.kind == PARQUET:
            arrow, parquet = (optional(name, "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
            schema = records.schema
            for name in self._added:
                schema = schema.append(arrow.field(name, arrow.float64()))
            self._parquet = self._cleanup.enter_context(parquet.ParquetWriter(self._file, schema))

    def _text(self, records: Records, lines: list[str], scores: list[Array]) -> str:
        if header := records.header:
            cells = zip(lines, *(_spelled(column, "") for column in scores), strict=True)
            return header.line_end.join([*map(header.delimiter.join, cells), ""])
        if records.kind == TEXT and KINDS.get(plain_suffix(self._path)) != JSONL:
            return "\n".join([*lines, ""])
        if records.kind == TEXT:
            openings = [f'{{"text": {json.dumps(line, ensure_ascii=False)}' for line in lines]
        else:
            openings = [line.strip(" \t\ufeff")[:-1] for line in lines]
        columns = [_spelled(column, "null") for column in scores]
        parts: list[str] = ["}\n"] * (len(lines) * (width := 2 + 2 * len(columns)))
        parts[::width] = openings
        for index, (name, column) in enumerate(zip(self._added, columns, strict=True)):
            parts[1 + 2 * index :: width], parts[2 + 2 * index :: width] = [f', "{name}": '] * len(lines), column
        for row in np.flatnonzero(np.isnan(scores[0])).tolist():
            if openings[row].strip() == "{":  # an object without fields
                parts[row * width + 1] = parts[row * width + 1].removeprefix(", ")
        return "".join(parts)

    def _add_rows(self, rows: Any, kept: Array, scores: list[Array]) -> None:
        """By slices, for Arrow cannot filter every type of column."""
        arrow = optional("pyarrow", "Parquet")
        columns = [*rows.columns, *(arrow.array(column, mask=np.isnan(column)) for column in scores)]
        rows = arrow.RecordBatch.from_arrays(columns, schema=self._parquet.schema)
        runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
        self._rows += [rows[start:stop] for start, stop in runs.tolist()]
        self._held += rows.nbytes * (len(runs) > 0)
        if self._held >= ROW_GROUP:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            self._parquet.write_table(optional("pyarrow", "Parquet").Table.from_batches(self._rows).combine_chunks())
            self._rows, self._held = [], 0


@contextmanager
def output_to(path: Path, added: list[str]) -> Iterator[Output]:
    with writing(path) as file, ExitStack() as cleanup:
        yield (output := Output(file, path, added, cleanup))
        output.flush()


def check_format(name: str, kind: str, out: Path) -> None:
    wanted = KINDS.get(plain_suffix(out), kind)
    if wanted != kind and (kind, wanted) != (TEXT, JSONL):
        raise GramwalkError(
            f"{name} is {kind}, and its records are written as they are, not as {wanted}: give {out} the same suffix."
        )


def _spelled(scores: Array, nothing: str) -> list[str]:
    spelled = list(map(repr, scores.tolist()))
    return [nothing if text == "nan" else text for text in spelled] if np.isnan(scores).any() else spelled
