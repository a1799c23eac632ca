"""Batches that come as arrays: Arrow, pandas and Polars columns, and token ids. None is walked in Python."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.bulk import running_total
from gramwalk.errors import GramwalkError
from gramwalk.text.scanning import DOCUMENT_BYTE, DOCUMENT_END, DOCUMENT_TAIL, NO_CONTEXT
from gramwalk.text.vocabulary import BOS, EOS, UNK
from gramwalk.threads import group_bounds

PIECE = 1 << 17  # bytes or ids


class Ragged(NamedTuple):
    values: Array
    starts: Array  # int64[rows + 1]

    def pieces(self) -> Iterator["Ragged"]:
        """Some rows at a time, each with starts from 0."""
        for start, stop in pairwise(group_bounds(self.starts + np.arange(len(self.starts)), PIECE)):
            starts = self.starts[start : stop + 1]
            yield Ragged(self.values[starts[0] : starts[-1]], starts - starts[0])


def arrow_column(batch: Any) -> Any:
    """A column as Arrow's chunked array. None if it is no column, or if pyarrow is absent or cannot take it."""
    if hasattr(batch, "columns") and hasattr(batch, "shape"):
        raise GramwalkError('Expected a column, not a whole table: choose one, as in table["text"].')
    if hasattr(batch, "__arrow_c_stream__") or hasattr(batch, "__arrow_c_array__"):
        with suppress(ImportError, TypeError, ValueError):
            arrow = import_module("pyarrow")
            column = arrow.chunked_array(batch if hasattr(batch, "__arrow_c_stream__") else [batch])
            if column.null_count:
                row = int(column.is_null().to_numpy().argmax())
                raise GramwalkError(f'Row {row:,} of the column is null: drop such rows, or fill them with "".')
            return column.cast(column.type.value_type) if arrow.types.is_dictionary(column.type) else column
    return None


def holds_text(column: Any) -> bool:
    return str(column.type) in ("string", "large_string", "string_view")


def documents_in(column: Any) -> Iterator[Any]:
    """As Python's strings or lists, for a tokenizer that rewrites them."""
    return chain.from_iterable(column[start : start + 4096].to_pylist() for start in range(0, len(column), 4096))


def packed_text(column: Any) -> Iterator[bytes]:
    """An Arrow column of strings as packed documents."""
    for chunk in filter(len, column.chunks):
        strings = chunk.cast("large_string")
        _, offsets, letters = strings.buffers()
        starts = np.frombuffer(offsets, np.int64)[strings.offset :][: len(strings) + 1]
        for values, own in Ragged(np.frombuffer(letters or b"", np.uint8), starts).pieces():
            yield np.insert(values, own[1:-1], DOCUMENT_BYTE).tobytes() + DOCUMENT_TAIL


def id_rows(batch: Any, column: Any) -> Ragged | None:
    """The batch's rows of token ids, if that is what it holds. `column` is its `arrow_column`."""
    if column is not None:
        if "int" not in str(getattr(column.type, "value_type", "")):
            return None
        compute = import_module("pyarrow.compute")
        values, lengths = compute.list_flatten(column).to_numpy(), compute.list_value_length(column).to_numpy()
    elif isinstance(batch, list | tuple):
        first = next((row for row in batch if not hasattr(row, "__len__") or len(row)), None)
        if not isinstance(first, np.ndarray | list | tuple) or not isinstance(first[0], int | np.integer):
            return None
        try:
            values, lengths = np.concatenate(list(filter(len, batch))), np.fromiter(map(len, batch), np.int64)
        except (TypeError, ValueError):
            values = lengths = np.empty(0, object)
    elif isinstance(batch, np.ndarray) and batch.dtype.kind in "iu":
        if batch.ndim != 2:
            raise GramwalkError("Token ids take a row for each sentence: put this one's in a list.")
        values, lengths = batch.reshape(-1), np.full(len(batch), batch.shape[1])
    else:
        return None
    if values.dtype.kind not in "iu" or values.ndim != 1:
        raise GramwalkError("Some rows hold token ids and some do not: give the same for each.")
    return Ragged(values, running_total(lengths, int))


def stream_of(rows: Ragged, ids: Array, bos: bool, eos: bool) -> Array:
    """What `scan` would make of these sentences. `ids` has the model's id for each value; negative ones are padding."""
    is_token = rows.values >= 0
    values, starts = rows.values[is_token], running_total(is_token, int)[rows.starts]
    if values.max(initial=0) >= len(ids):
        raise GramwalkError(f"There is no token with the id {values.max():,}: they run up to {len(ids) - 1:,}.")
    given = np.append(ids[values], np.uint32(UNK))  # the last is for empty rows to point at
    is_filled, firsts, lasts = starts[1:] > starts[:-1], starts[:-1], starts[1:] - 1
    has_bos, has_eos = is_filled & (given[firsts] == BOS), is_filled & (given[lasts] == EOS)
    # Markers count only at the ends of a sentence. Anywhere else they are unknown words.
    tokens = np.where((given == BOS) | (given == EOS), np.uint32(UNK), given)[:-1]
    tokens[firsts[has_bos]], tokens[lasts[has_eos]] = BOS, EOS
    is_added = np.column_stack([~has_bos, ~has_eos & eos, np.ones(len(firsts), bool)])
    marks = np.broadcast_to(np.array([BOS if bos else NO_CONTEXT, EOS, DOCUMENT_END], np.uint32), is_added.shape)
    return np.insert(tokens, np.column_stack([firsts, starts[1:], starts[1:]])[is_added], marks[is_added])
