"""Drawing from p^(1/T) without visiting the whole vocabulary.

Write q for p^(1/T). In a context, q(w) = backoff^(1/T) * q_shorter(w) + excess(w), and only the context's children
have an excess. So a context's *urn* holds each child's excess, and one more weight that means "draw from the shorter
context's urn". An interpolated model's excesses are all positive. Where one is negative, as under Katz, the urn offers
that word too often, and the draw is rejected just often enough to make up for it.
"""

import math
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.jit.intrinsics import prefetch, stack_array
from gramwalk.text.vocabulary import BOS, HALF, MIXER, NO_WORD
from gramwalk.trie.chance import make_alias_table, pick, uniform
from gramwalk.trie.layout import (
    MAX_ORDER,
    NO_SLOT,
    Trie,
    backoff_at,
    children,
    find_child,
    level_of,
    log10_at,
    prefetch_slot,
    word_at,
)
from gramwalk.trie.states import depth_of

# An urn is this header, and then an alias table over the context's slots of children and the shorter urn.
# The TOTAL weight is relative to the log10 PEAK, or low temperatures would underflow. The children are the SIZE slots
# from FIRST on, and SHORTER is the shorter context's urn.
PEAK, TOTAL, OVERDRAWS, SHORTER, FIRST, SIZE, HEADER = range(7)
# What `Urns.usage` counts.
WEIGHTS_USED, URNS_MADE = range(2)

MAX_BUCKETS = 1 << 22
SPARE_WEIGHTS = 1 << 26
LN_10 = math.log(10)
LOWEST_PEAK = -1e300  # finite, so that an urn of impossible words weighs 0 and not NaN


class Urns(NamedTuple):
    """The urns made so far. When it is full or the temperature changes it starts afresh, which changes no draw."""

    table: Array  # int64[buckets, 2]: a hash table from a context's key to its urn's place in `weights`
    weights: Array  # float64
    usage: Array  # int64[2]
    temperature: Array  # float64[1]


def empty_urns(trie: Trie) -> Urns:
    contexts = 1 + sum(trie.slots[:-1])
    buckets = min(1 << (2 * (contexts + MAX_ORDER)).bit_length(), MAX_BUCKETS)
    one_state = trie.order * (HEADER + trie.slots[0] + 1)
    weights = one_state + min((HEADER + 1) * contexts + sum(trie.slots), one_state + SPARE_WEIGHTS)
    return Urns(np.zeros((buckets, 2), np.int64), np.empty(weights), np.zeros(2, np.int64), np.zeros(1))


@inlined
def weight_of(log10: float, temperature: float) -> float:
    return math.exp(log10 * LN_10 / temperature)


@inlined
def _home_bucket(urns: Urns, order: int, slot: int) -> tuple[int, int]:
    """Where the search for a context begins, and its key."""
    key = slot * MAX_ORDER + order + 1
    return as_int(np.uint64(key) * MIXER >> HALF) & (len(urns.table) - 1), key


@inlined
def _bucket(urns: Urns, order: int, slot: int) -> tuple[int, int]:
    """A context's bucket, which is empty if it has no urn, and its key."""
    bucket, key = _home_bucket(urns, order, slot)
    while urns.table[bucket, 0] != key and urns.table[bucket, 0] != 0:
        bucket = (bucket + 1) & (len(urns.table) - 1)
    return bucket, key


@inlined
def prefetch_bucket(state: Array, urns: Urns) -> None:
    for order in range(1, depth_of(state) + 1):
        prefetch(urns.table, 2 * _home_bucket(urns, order, state[order])[0])


@inlined
def prefetch_draw(trie: Trie, state: Array, urns: Urns, random: Array) -> None:
    """Fetch what `draw` is likely to read. Best some time after `prefetch_bucket`."""
    preview = stack_array(1, np.int64)
    preview[0] = random[0]
    for order in range(depth_of(state), 0, -1):
        above, urn = level_of(trie, order + 1), urns.table[_home_bucket(urns, order, state[order])[0], 1]
        first, size = children(level_of(trie, order), state[order], above)
        index = as_int(uniform(preview) * (size + 1))
        prefetch(urns.weights, urn + OVERDRAWS)
        prefetch(urns.weights, urn + HEADER + index)
        prefetch_slot(above, first + index)


@kernel
def _make_urn(trie: Trie, state: Array, order: int, shorter: int, temperature: float, urns: Urns) -> int:
    """Make the urn of the state's context of this order, given the place of the shorter context's. Gives its place."""
    weights, urn = urns.weights, urns.usage[WEIGHTS_USED]
    level, above, below = level_of(trie, order), level_of(trie, order + 1), level_of(trie, max(order - 1, 0))
    first, size = children(level, state[order], above)
    backoff = backoff_at(level, state[order])

    shorter_peak = backoff + weights[shorter + PEAK] if order else -math.inf
    peak = max(shorter_peak, LOWEST_PEAK)
    for slot in range(first, first + size):
        if BOS < word_at(above, slot) < level.words:
            peak = max(peak, log10_at(above, slot))

    choices = weights[urn + HEADER : urn + HEADER + size + 1]
    total = choices[size] = weight_of(shorter_peak - peak, temperature) * weights[shorter + TOTAL] if order else 0.0
    overdraws = order > 0 and weights[shorter + OVERDRAWS] > 0
    for index in range(size):
        word, excess = word_at(above, first + index), 0.0
        if BOS < word < level.words:
            excess = weight_of(log10_at(above, first + index) - peak, temperature)
            suffix = find_child(below, state[order - 1], level, word) if order else NO_SLOT
            if suffix != NO_SLOT:
                excess -= weight_of(backoff + log10_at(level, suffix) - peak, temperature)
        choices[index] = max(excess, 0.0)
        total += choices[index]
        overdraws |= excess < 0
    make_alias_table(choices, total)

    weights[urn + PEAK], weights[urn + TOTAL] = peak, total
    weights[urn + SHORTER], weights[urn + OVERDRAWS] = shorter, overdraws
    weights[urn + FIRST], weights[urn + SIZE] = first, size
    urns.usage[WEIGHTS_USED] += HEADER + size + 1
    urns.usage[URNS_MADE] += 1
    return as_int(urn)


@inlined
def _urn_of(trie: Trie, state: Array, depth: int, temperature: float, urns: Urns) -> int:
    """The place of the urn of the state's longest context, made now if need be."""
    bucket, key = _bucket(urns, depth, state[depth])
    if urns.table[bucket, 0] == key and urns.temperature[0] == temperature:
        return as_int(urns.table[bucket, 1])
    needed = (depth + 1) * (HEADER + level_of(trie, depth).words + 1)
    is_full = urns.usage[WEIGHTS_USED] + needed > len(urns.weights) or 2 * urns.usage[URNS_MADE] > len(urns.table)
    if is_full or urns.temperature[0] != temperature:
        urns.temperature[0] = temperature
        for bucket in range(len(urns.table) if urns.usage[URNS_MADE] else 0):
            urns.table[bucket, 0] = 0
        urns.usage[WEIGHTS_USED] = urns.usage[URNS_MADE] = 0
    urn = as_int(0)
    for order in range(depth + 1):
        bucket, key = _bucket(urns, order, state[order])
        if urns.table[bucket, 0] != key:
            urns.table[bucket, 0], urns.table[bucket, 1] = key, _make_urn(trie, state, order, urn, temperature, urns)
        urn = urns.table[bucket, 1]
    return urn


@inlined
def _acceptance(trie: Trie, state: Array, order: int, slot: int, word: int, temperature: float) -> float:
    """The chance to keep `word`, drawn at `slot` from the urn of this order, given the state's longer contexts."""
    log10, shortfall = log10_at(level_of(trie, order + 1), slot), 0.0
    for longer in range(order + 1, depth_of(state) + 1):
        level, above = level_of(trie, longer), level_of(trie, longer + 1)
        slot = find_child(level, state[longer], above, word)
        if slot == NO_SLOT:
            break
        shortfall += min(log10_at(above, slot) - (backoff_at(level, state[longer]) + log10), 0.0)
        log10 = log10_at(above, slot)
    return weight_of(shortfall, temperature)


@inlined
def draw(trie: Trie, state: Array, temperature: float, urns: Urns, random: Array) -> int:
    """A word other than `<s>` and `<unk>`, or NO_WORD if this draw is rejected."""
    weights, depth = urns.weights, depth_of(state)
    urn = _urn_of(trie, state, depth, temperature, urns)
    overdraws = weights[urn + OVERDRAWS] > 0
    for order in range(depth, -1, -1):
        above = level_of(trie, order + 1)
        first, size = as_int(weights[urn + FIRST]), as_int(weights[urn + SIZE])
        index = pick(weights[urn + HEADER : urn + HEADER + size + 1], random)
        if index < size:
            word = word_at(above, first + index)
            if not BOS < word < above.words:  # it has no weight, but rounding or damage may give it some
                break
            if overdraws and uniform(random) >= _acceptance(trie, state, order, first + index, word, temperature):
                break
            return word
        urn = as_int(weights[urn + SHORTER])
    return NO_WORD
