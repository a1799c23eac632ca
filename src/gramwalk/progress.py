"""How long jobs say where they are. Nobody listens unless a front end sets `listener`."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str, float, float | None], None] | None] = ContextVar("listener", default=None)


def report(stage: str, done: float, total: float | None) -> None:
    """`done` of the stage's `total` units are finished; `total` is None where it is not known."""
    if listen := listener.get():
        listen(stage, done, total)
