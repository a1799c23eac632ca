"""JSONL, as programs really write it."""

import json
import re
from contextlib import suppress
from typing import Any

import orjson

from gramwalk.text.batches import Fault, missing

SPACES = " \t\ufeff"  # concatenating files leaves byte-order marks
SURROGATE = re.compile("[\ud800-\udfff]")

_LENIENT = json.JSONDecoder(strict=False)


def objects_in(lines: list[str]) -> list[dict[str, Any] | Fault]:
    """orjson takes only what the standard allows, and Python's own `json.dumps` writes more, such as NaN."""
    with suppress(orjson.JSONDecodeError):
        if set(map(type, objects := list(map(orjson.loads, lines)))) == {dict}:
            return objects
    return list(map(_leniently, lines))


def column_of(objects: list[dict[str, Any] | Fault], field: str) -> list[Any]:
    absent = missing(field)
    return [record.get(field, absent) if type(record) is dict else record for record in objects]


def _leniently(line: str) -> dict[str, Any] | Fault:
    line = line.strip(SPACES)
    try:
        record, end = _LENIENT.raw_decode(line)
    except (ValueError, RecursionError) as error:
        record, end = error, 0
    if type(record) is dict and end == len(line):
        return {name: _mended(value) for name, value in record.items()}
    detail = "JSONL has one a line, in no array" if line.startswith("[") else getattr(record, "msg", "one a line")
    return Fault(f"is not a JSON object ({detail})", True)


def _mended(value: object) -> object:
    """A string can hold half of a character, where a text was cut."""
    return SURROGATE.sub("\ufffd", value) if type(value) is str and not value.isascii() else value
