"""Work on several cores: serial, GIL-free kernels on Python threads, over pieces small enough for Ctrl-C."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, Generic, TypeVar

from gramwalk.arrays import Array
from gramwalk.errors import whole_number

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 1024
PIECE = 1 << 18  # elements: a few milliseconds of work


def thread_count(threads: int | None) -> int:
    """The user's choice, or else every core that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def drained(items: list[T]) -> Iterator[T]:
    """A list's items, taken out of it one by one, so that each can be freed once it has been used."""
    items.reverse()
    while items:
        yield items.pop()


def map_in_order(
    function: Callable[[T], R], items: Iterable[T], threads: int, joins_in: bool = False
) -> Generator[R, None, None]:
    """Like `map`, but on threads, reading only a few items ahead. No thread outlives it, so `fork` stays safe.

    A caller that has little else to do `joins_in` as one of the threads, which saves starting and waking another.
    """
    items = iter(items)
    opening = list(islice(items, 2))
    is_serial, items = threads == 1 or len(opening) < 2, chain(drained(opening), items)
    if is_serial:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads - joins_in)
    jobs: deque[_Job[R]] = deque()

    def oldest_result() -> R:
        for job in jobs if joins_in else ():
            if not jobs[0].future.done():
                job.take_over()
        return jobs.popleft().future.result()

    try:
        for job in map(lambda item: _Job(partial(function, item), pool), items):  # noqa: C417 (no name may hold an item)
            jobs.append(job)
            if len(jobs) > 2 * threads:
                yield oldest_result()
        while jobs:
            yield oldest_result()
    finally:
        pool.shutdown(cancel_futures=True)


class _Job(Generic[R]):
    def __init__(self, call: Callable[[], R], pool: ThreadPoolExecutor) -> None:
        self._calls = [call]  # emptied, so that its argument is freed
        self.future = pool.submit(self._run)

    def take_over(self) -> None:
        """Run it on this thread, unless it has started."""
        if self.future.cancel():
            self.future = Future()
            try:
                self.future.set_result(self._run())
            except Exception as error:  # to be raised in its turn
                self.future.set_exception(error)

    def _run(self) -> R:
        return self._calls.pop()()


def over_spans(kernel: Callable[..., R], bounds: Iterable[int], *arguments: Any, threads: int) -> list[R]:
    """Call `kernel(start, stop, *arguments)` between each bound and the next."""
    return list(map_in_order(lambda span: kernel(*span, *arguments), pairwise(bounds), threads))


def even_bounds(size: int, step: int = PIECE) -> list[int]:
    return [*range(0, size, step), size]


def group_bounds(starts: Array, step: int = PIECE) -> list[int]:
    """Bounds over groups, where group i is elements `starts[i]:starts[i + 1]`.

    Between two bounds lie at most `step` elements, or else just one group.
    """
    bounds, total = [0], int(starts[-1])
    while bounds[-1] < len(starts) - 1:
        limit = starts.dtype.type(min(int(starts[bounds[-1]]) + step, total))
        bounds.append(max(int(starts.searchsorted(limit, "right")) - 1, bounds[-1] + 1))
    return bounds
