"""Parquet, a few rows at a time."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gramwalk import progress
from gramwalk.errors import GramwalkError, optional
from gramwalk.files import is_compressed, reading
from gramwalk.text.batches import Batch, missing
from gramwalk.text.reading import CHUNK

MOST_ROWS = 1024  # in a batch


class Parquet:
    """`names` are those of the file's own columns, and `schema` is that of whole rows."""

    def __init__(self, source: Any, name: str) -> None:
        self._arrow, self._name = optional("pyarrow", "Parquet"), name
        self._file = optional("pyarrow.parquet", "Parquet").ParquetFile(source, pre_buffer=False, buffer_size=CHUNK)
        self.names: list[str] = self._file.schema_arrow.names
        self.schema, self._index = _with_pandas_index(self._file.schema_arrow, self._arrow)

    def batches(self, fields: Sequence[str], whole: bool) -> Iterator[Batch]:
        arrow, first, total = self._arrow, 1, self._file.metadata.num_rows
        if not total:
            yield Batch([[] for _ in fields], [], arrow.RecordBatch.from_pylist([], self.schema))
        for rows in self._rows(None if whole else [field for field in fields if field in self.names]):
            progress.report(f"Reading {self._name}", first, total)
            values = [rows[name].to_pylist() if name in self.names else [missing(name)] * len(rows) for name in fields]
            if self._index and whole:
                ids = arrow.array(self._index[first - 1 :][: len(rows)], arrow.int64())
                rows = arrow.RecordBatch.from_arrays([*rows.columns, ids], schema=self.schema)
            yield Batch(values, range(first, first + len(rows)), rows)
            first += len(rows)

    def _rows(self, columns: list[str] | None) -> Iterator[Any]:
        """About CHUNK bytes at a time."""
        for group in range(self._file.num_row_groups):
            facts = self._file.metadata.row_group(group)
            size = max(1, min(facts.num_rows * CHUNK // max(facts.total_byte_size, 1), MOST_ROWS))
            yield from self._file.iter_batches(size, [group], columns, use_threads=False)


@contextmanager
def opened_parquet(path: Path, name: str) -> Iterator[Parquet]:
    arrow = optional("pyarrow", "Parquet")
    with _seekable(path) as source:
        try:
            yield Parquet(source, name)
        except (arrow.ArrowException, UnicodeDecodeError) as error:
            raise GramwalkError(f"{name} is not a whole Parquet file ({error!s:.120}): copy it again.") from None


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
