"""Counting and moving small integers in bulk, with memory fetched ahead. Indices and keys are uint32."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import kernel
from gramwalk.jit.intrinsics import prefetch
from gramwalk.threads import even_bounds, over_spans

AHEAD = 48  # elements between asking for memory and using it
STRETCH = 1 << 22  # elements in one call


def histogram(values: Array, bins: int) -> Array:
    """uint32[bins]: how often each value occurs. The last bin takes all greater values too."""
    counts = np.zeros(bins, np.uint32)
    add_counts(values, counts)
    return counts


def add_counts(values: Array, counts: Array, weights: Array | None = None) -> None:
    if weights is None:
        over_spans(_count_values, even_bounds(len(values), STRETCH), values, counts, threads=1)
    else:
        np.add.at(counts, values, weights)


def running_total(sizes: Array, dtype: type = np.uint32) -> Array:
    """Where each of some consecutive runs starts, and where the last ends."""
    starts: Array = np.empty(len(sizes) + 1, dtype)
    starts[0] = 0
    np.cumsum(sizes, dtype=dtype, out=starts[1:])
    return starts


def sorted_places(keys: Array, bins: int, out: Array | None = None) -> tuple[Array, Array]:
    """A stable counting sort of keys below `bins`: each key's place in sorted order, and where each bin starts."""
    places = np.empty_like(keys) if out is None else out
    next_free = np.zeros(bins + 2, np.uint32)  # element b + 1 counts up from bin b's start to its end
    np.cumsum(histogram(keys, bins), out=next_free[2:])
    over_spans(_take_places, even_bounds(len(keys), STRETCH), keys, next_free[1:], places, threads=1)
    return places, next_free[:-1]


def gathered(table: Array, indices: Array, out: Array | None = None, threads: int = 1) -> Array:
    """`table[indices]`, for elements of four bytes. `out` may be `indices` itself."""
    values = np.empty(len(indices), table.dtype) if out is None else out
    cells = table.view(np.uint32), values.view(np.uint32)
    over_spans(_gather, even_bounds(len(indices)), indices, *cells, threads=threads)
    return values


def scattered(values: Array, places: Array, out: Array | None = None, threads: int = 1) -> Array:
    """Each value at its place, for elements of four bytes."""
    moved = np.empty_like(values) if out is None else out
    over_spans(
        _scatter, even_bounds(len(values)), places, values.view(np.uint32), moved.view(np.uint32), threads=threads
    )
    return moved


@kernel
def _count_values(start: int, stop: int, values: Array, counts: Array) -> None:
    for index in range(start, stop):
        prefetch(counts, values[min(index + AHEAD, stop - 1)])
        counts[min(values[index], len(counts) - 1)] += 1


@kernel
def _take_places(start: int, stop: int, keys: Array, next_free: Array, places: Array) -> None:
    for index in range(start, stop):
        prefetch(next_free, keys[min(index + AHEAD, stop - 1)])
        key = keys[index]
        places[index] = next_free[key]
        next_free[key] += 1


@kernel
def _gather(start: int, stop: int, indices: Array, table: Array, values: Array) -> None:
    for at in range(start, stop):
        prefetch(table, indices[np.uint64(min(at + AHEAD, stop - 1))])
        values[np.uint64(at)] = table[indices[np.uint64(at)]]


@kernel
def _scatter(start: int, stop: int, places: Array, values: Array, moved: Array) -> None:
    for at in range(start, stop):
        prefetch(moved, places[np.uint64(min(at + AHEAD, stop - 1))])
        moved[places[np.uint64(at)]] = values[np.uint64(at)]
