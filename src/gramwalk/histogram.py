"""Counting small integers."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import kernel
from gramwalk.jit.intrinsics import prefetch
from gramwalk.threads import even_bounds, over_spans

AHEAD = 48  # elements between asking for memory and using it


def histogram(values: Array, bins: int) -> Array:
    """uint32[bins]: how often each value occurs. The last bin takes all greater values too."""
    counts = np.zeros(bins, np.uint32)
    over_spans(_count_values, even_bounds(len(values), 1 << 24), values, counts, threads=1)
    return counts


@kernel
def _count_values(start: int, stop: int, values: Array, counts: Array) -> None:
    for index in range(start, stop):
        prefetch(counts, values[min(index + AHEAD, stop - 1)])
        counts[min(values[index], len(counts) - 1)] += 1
