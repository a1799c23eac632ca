"""Showing users' text as text: on a terminal, and as HTML for notebooks and reports."""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape

CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f]")
NO_MATH = "tex2jax_ignore mathjax_ignore"  # or a notebook would read $...$ as a formula


def printable(text: str) -> str:
    """With control characters spelled out, so that no text can command a terminal."""
    return text if text.replace("\t", "").isprintable() else CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def labelled(rows: Mapping[str, object]) -> list[str]:
    """A line for each value, after its label."""
    width = max(map(len, rows))
    return [f"{label:<{width}}  {value}" for label, value in rows.items()]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A line for each row, with its cells set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def table(rows: Iterable[Sequence[object]], heading: Sequence[str] = (), styles: Iterable[str] = ()) -> str:
    """Without a heading, each row's first cell is its label. `styles` has CSS for the first rows."""
    styles, first = iter(styles), "td" if heading else "th"
    body = "".join(
        f'<tr style="{escape(next(styles, ""))}">{_cells(row[:1], first)}{_cells(row[1:], "td")}</tr>' for row in rows
    )
    head = f"<thead><tr>{_cells(heading, 'th')}</tr></thead>" if heading else ""
    return f'<table class="{NO_MATH}">{head}<tbody>{body}</tbody></table>'


def _cells(values: Iterable[object], tag: str) -> str:
    return "".join(f"<{tag}>{escape(str(value))}</{tag}>" for value in values)
