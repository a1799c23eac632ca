"""Random numbers that are the same on every system, and weighted choice in constant time."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel


@inlined
def random_bits(random: Array) -> np.uint64:
    """The next output of a SplitMix64 generator whose state is the int64 `random[0]`."""
    random[0] = bits = np.uint64(random[0]) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(bits ^ (bits >> np.uint64(31)))


@kernel
def uniform(random: Array) -> float:
    """A number in [0, 1)."""
    return as_int(random_bits(random) >> np.uint64(11)) / 9007199254740992.0


@inlined
def make_alias_table(weights: Array, total: float) -> None:
    """Turn weights into an alias table (Walker 1977), in place.

    Each entry is equally likely to be hit. One that is too light keeps only its share of hits, and passes the rest to
    a heavy one, its alias. It is then stored as share / 2 - alias - 1; any entry that is not negative keeps all.
    """
    size = len(weights)
    for index in range(size):
        weights[index] *= size / total
    heavy = 0
    for index in range(size):
        light = index
        while light <= index and 0 <= weights[light] < 1:
            while heavy < size and weights[heavy] < 1:
                heavy += 1
            if heavy == size:  # what is left is short of 1 by rounding only
                return
            weights[heavy] -= 1 - weights[light]
            weights[light] = weights[light] / 2 - heavy - 1
            light = heavy


@inlined
def pick(table: Array, random: Array) -> int:
    """An index, drawn from an alias table."""
    point = uniform(random) * len(table)
    index = min(as_int(point), len(table) - 1)
    entry = table[index]
    whole = np.floor(entry)  # a float, because a damaged model can make the entry NaN
    return as_int(-whole) - 1 if (entry < 0) & (point - index >= 2 * (entry - whole)) else index
