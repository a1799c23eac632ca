"""Who runs a job's tasks: threads of this process, or the workers of a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from gramwalk import progress
from gramwalk.errors import GramwalkError, optional
from gramwalk.threads import drained, map_in_order

T = TypeVar("T")
R = TypeVar("R")

PATIENCE = 30  # seconds for a scheduler to answer, or to get a worker
TRIMMING = "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_"  # makes every array take fresh pages


class Crew:
    """Threads. `size` tasks run at once."""

    is_remote = False

    def __init__(self, size: int) -> None:
        self.size = size

    def run(self, stage: str, work: Callable[[T, int], R], tasks: list[T]) -> list[R]:
        return list(self.each(stage, work, tasks))

    def each(self, stage: str, work: Callable[[T, int], R], tasks: list[T]) -> Iterator[R]:
        """`work(task, threads)` for each. Empties `tasks`, so that what each refers to is freed once it is done.

        A task may run twice, so it must not change its input.
        """
        progress.report(stage, 0, total := len(tasks))
        for done, result in enumerate(self._results(work, tasks), 1):
            progress.report(stage, done, total)
            yield result

    def _results(self, work: Callable[[T, int], R], tasks: list[T]) -> Iterator[R]:
        threads = self.size if len(tasks) == 1 else 1
        return map_in_order(lambda task: work(task, threads), drained(tasks), self.size)


class Cluster(Crew):
    """Dask's workers. Tasks and results are small: they name files on storage that all machines share."""

    is_remote = True

    def __init__(self, client: Any) -> None:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise GramwalkError("The Dask cluster has no workers: start one with `dask worker ADDRESS`.") from None
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        super().__init__(sum(worker["nthreads"] for worker in workers))
        self.most_threads: int = max(worker["nthreads"] for worker in workers)
        self.least_memory: int | None = min(filter(None, (worker["memory_limit"] for worker in workers)), default=None)
        self._client = client

    def _results(self, work: Callable[[T, int], R], tasks: list[T]) -> Iterator[R]:
        from distributed import KilledWorker

        # Each task is held until its result is here, because a worker that dies takes its results with it.
        running = [(self._client.submit(partial(work, task, 1), pure=False), task) for task in drained(tasks)]
        try:
            while running:
                yield running[0][0].result()
                running.pop(0)[0].release()
        except KilledWorker:
            raise GramwalkError("Dask's workers keep dying: give them more memory, or lower --memory.") from None
        finally:
            self._client.cancel([future for future, _ in running])


@contextmanager
def local_cluster(workers: int) -> Iterator[Any]:
    from dask import config
    from distributed import LocalCluster

    quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL}
    with config.set({TRIMMING: None}), LocalCluster(n_workers=workers, threads_per_worker=1, **quiet) as cluster:
        yield cluster


@contextmanager
def crew_for(scheduler: Any, threads: int) -> Iterator[Crew]:
    """`scheduler` is None, a Dask client, a scheduler's address, or "local" for a cluster on this machine."""
    if scheduler is None:
        yield Crew(threads)
        return
    distributed = optional("distributed", "A Dask cluster")
    with ExitStack() as stack:
        if scheduler == "local":
            scheduler = stack.enter_context(local_cluster(threads))
        elif not isinstance(scheduler, str | distributed.Client):
            raise GramwalkError(f'scheduler must be a Dask client, an address or "local", not {scheduler!r:.60}.')
        if not isinstance(scheduler, distributed.Client):
            try:
                scheduler = stack.enter_context(distributed.Client(scheduler, timeout=PATIENCE, set_as_default=False))
            except (OSError, ValueError):
                raise GramwalkError(f"No Dask scheduler answers at {scheduler!r:.80}: check its address.") from None
        yield Cluster(scheduler)
