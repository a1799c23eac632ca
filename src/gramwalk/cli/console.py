"""Printing: results to standard output; messages and progress to standard error."""

import logging
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gramwalk import progress
from gramwalk.errors import GramwalkWarning
from gramwalk.markup import CONTROL, printable

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_TIME = 0.3  # seconds before a job gets a progress bar
HARMLESS = b"\t\n" + bytes(range(32, 127))


def write_lines(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(printable(line) + "\n" for line in lines))
    sys.stdout.flush()


def write_utf8(lines: bytes) -> None:
    """Many lines, which are decoded only if they hold something to spell out."""
    if CONTROL.search(lines.translate(None, HARMLESS).decode(errors="replace")):
        lines = "\n".join(map(printable, lines.decode(errors="replace").split("\n"))).encode()
    sys.stdout.buffer.write(lines)
    sys.stdout.buffer.flush()


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


@contextmanager
def messages() -> Iterator[None]:
    """Show the library's warnings and notices as plain lines."""
    logger, handler = logging.getLogger("gramwalk"), _Sayer()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings(action="always", category=GramwalkWarning):
            warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
            yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[None]:
    """Show the library's progress, on a terminal only, and leave no trace of it."""
    bar = _Bar()
    token = progress.listener.set(bar.show if wanted and sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.listener.reset(token)
        bar.close()


class _Sayer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_TIME
        self._display: Progress | None = None

    def show(self, stage: str, done: float, total: float | None) -> None:
        if time.monotonic() < self._due:
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        if self._display is None:
            columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
            self._display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._display.add_task("", total=None)
            self._display.start()
        task = self._display.tasks[0]
        task.description, task.completed, task.total = printable(stage), done, total

    def close(self) -> None:
        if self._display:
            self._display.stop()
