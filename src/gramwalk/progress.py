"""How long jobs say where they are. Nobody listens unless a front end sets `listener`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

listener: ContextVar[Callable[[str, float, float | None], None] | None] = ContextVar("listener", default=None)


def report(stage: str, done: float, total: float | None) -> None:
    """`done` of the stage's `total` units are finished; `total` is None where it is not known."""
    if listen := listener.get():
        listen(stage, done, total)


@contextmanager
def muted() -> Iterator[None]:
    """For the small jobs that a larger one consists of."""
    token = listener.set(None)
    try:
        yield
    finally:
        listener.reset(token)
