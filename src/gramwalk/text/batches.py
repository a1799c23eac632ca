"""What the readers of records give."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Fault(NamedTuple):
    """Stands for a value that a record does not have."""

    cause: str  # to follow "Line 7 of FILE"
    is_broken: bool = False  # the record itself cannot be read


class Batch(NamedTuple):
    columns: list[list[Any]]  # for each field asked for, each record's value or a Fault
    numbers: Sequence[int]  # each record's line, or its row in Parquet
    raw: Any  # each record's text without its line end, or an Arrow record batch


def missing(field: str) -> Fault:
    return Fault(f"has no field {field!r}")
