"""Sharing out memory: how large a task may be, how many run at once, and how much may stay in memory between them."""

from typing import NamedTuple

from gramwalk import memory
from gramwalk.crews import Cluster
from gramwalk.errors import GramwalkError
from gramwalk.text.weights import Block

# Bytes, measured, with a margin.
READING_PER_WORD = 100  # while the vocabulary grows
RANKING_PER_WORD = 220  # while it is sorted
PER_LETTER = 4
PER_BLOCK_BYTE = 16
TASK_PER_WORD = 44  # a task's arrays with an element for each word
TASK_PER_WINDOW = 90
OVERHEAD = 165 << 20  # for blocks of text, kernels and their compiler, and memory that is freed but not returned
LATER_OVERHEAD = 65 << 20  # what is still to come of that once the text is read
IDLE_WORKER = 250 << 20
DEFAULT_WORKER = 2 << 30  # for one that states no limit

BEST_SHARD = 1 << 20  # windows: larger shards leave the processor's cache
FEW_SHARDS = 128  # but each shard hands something to every other, so beyond this many they grow instead
SMALLEST_SHARD = 1 << 16
LARGEST_SHARD = (1 << 32) - 2  # rows within a task are uint32


class Plan(NamedTuple):
    shard: int  # the most windows that a task counts
    step: int  # the most n-grams of one order that a task holds while it lays out the trie
    tasks: int  # at once
    allowance: int  # bytes in memory between tasks


class Budget:
    """A limit on the whole process, or else on each worker of a cluster: the user's, or most of what there is."""

    def __init__(self, limit: int | str | None, cluster: Cluster | None = None) -> None:
        given = None if limit is None else memory.bytes_in(limit)
        self._baseline, self._cluster, self._worker_limit = memory.resident(), cluster, given
        self.is_given = given is not None and cluster is None
        self.limit = given if given and self.is_given else self._baseline + memory.available() * 3 // 4

    @property
    def reading_allowance(self) -> int:
        """Bytes of text that may stay in memory. A vocabulary may need the rest."""
        return 0 if self._cluster or self.room < 1 << 30 else self.room // 8

    @property
    def room(self) -> int:
        return self.limit - self._baseline - OVERHEAD

    def can_read(self, words: int, letters: int) -> bool:
        """Whether a vocabulary that is still growing fits so far."""
        return words * READING_PER_WORD + letters * PER_LETTER <= self.room

    def check(self, words: int, letters: int) -> None:
        """Refuse a vocabulary that leaves no room to train."""
        needed = words * RANKING_PER_WORD + letters * PER_LETTER + SMALLEST_SHARD * TASK_PER_WINDOW
        if needed > self.room:
            raise self._too_little(f"the vocabulary stays in memory: its {words:,} or so words need", needed)

    def check_block(self, block: Block) -> Block:
        if (needed := len(block.packed) * PER_BLOCK_BYTE) > max(self.room, OVERHEAD // 4):
            raise self._too_little(f"a line is read whole: one of {len(block.packed):,} bytes needs", needed)
        return block

    def plan(self, words: int, windows: int, held: int, threads: int) -> Plan:
        """`held` bytes of this process's memory are arrays in the store."""
        if cluster := self._cluster:
            # Dask pauses a worker at 80% of its limit.
            limit = self._worker_limit or (cluster.least_memory or DEFAULT_WORKER) * 7 // 10
            return _plan_within((limit - IDLE_WORKER) // cluster.most_threads, words, windows, 1)._replace(allowance=0)
        return _plan_within(self.limit - memory.resident() + held - LATER_OVERHEAD, words, windows, threads)

    def _too_little(self, cause: str, needed: int) -> GramwalkError:
        size = memory.spelled(1.05 * (self._baseline + OVERHEAD + needed))
        fix = f"--memory {size}" if self.is_given else f"a machine with {size} free"
        return GramwalkError(f"{memory.spelled(self.limit)} of memory is too little, for {cause} {fix}.")


def _plan_within(room: int, words: int, windows: int, threads: int) -> Plan:
    fixed = words * TASK_PER_WORD
    # A task's shard should outweigh its arrays by word, or it is better to run fewer and larger ones.
    tasks = max(1, min(threads, room // (fixed + max(words // 2, SMALLEST_SHARD) * TASK_PER_WINDOW)))
    fitting = min(max((room // tasks - fixed) // TASK_PER_WINDOW, SMALLEST_SHARD), LARGEST_SHARD)
    shard = min(fitting, max(BEST_SHARD, 2 * words, windows // FEW_SHARDS))
    step = max(shard, fitting // 4)
    return Plan(shard, step, tasks, max(room - tasks * (fixed + step * TASK_PER_WINDOW), 0))
