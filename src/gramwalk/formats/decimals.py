"""Writing a float32 as a short decimal that reads back as the same float32."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_float, as_int, inlined
from gramwalk.jit.intrinsics import store_eight

MAX_WIDTH = 64  # bytes
MINUS, POINT, ZERO = b"-.0"
LOWEST = -99.0  # ARPA's way to write the log10 of 0

POWERS = np.array([float(10**exponent) for exponent in range(60)])
WHOLE_POWERS = 10 ** np.arange(17, dtype=np.int64)
# The four ASCII digits of each number below 10,000, as a little-endian number.
DIGITS = (np.indices((10, 10, 10, 10), np.uint8) + ZERO).reshape(4, -1).T.copy().view("<u4").ravel().astype(np.uint64)


@inlined
def _reads_back(size: float, places: int) -> bool:
    return bool(np.float32(np.rint(size * POWERS[places]) / POWERS[places]) == np.float32(size))


@inlined
def _write_eight_digits(number: int, out: Array, position: int) -> None:
    high, low = np.uint64(number) // np.uint64(10_000), np.uint64(number) % np.uint64(10_000)
    store_eight(out, position, DIGITS[high] | DIGITS[low] << np.uint64(32))


@inlined
def write_decimal(value: np.float32, out: Array, position: int) -> int:
    """Write at `out[position]`, without an exponent, and perhaps scribble after it. Gives the position after."""
    number = as_float(value) if abs(value) < 1e6 else LOWEST
    size = abs(number)
    out[position] = MINUS
    position += number < 0

    width = 1  # of the whole part
    while size >= POWERS[width]:
        width += 1
    places = 7 - width + (size < 1) + (size < 0.1)  # seven significant digits often do, and nine always do
    while size > 0 and size * POWERS[places] < 1e6:
        places += 1
    places += (1 - _reads_back(size, places)) * (2 - _reads_back(size, places + 1))  # 0, 1 or 2, with no branch

    whole = as_int(size)
    fraction = as_int(np.rint((size - whole) * POWERS[places]))
    for index in range(position + width - 1, position - 1, -1):
        out[index] = ZERO + whole % 10
        whole //= 10
    position += width
    if fraction == 0:
        return position
    out[position] = POINT
    while places > 16:
        position += 1
        out[position] = ZERO
        places -= 1
    fraction *= WHOLE_POWERS[16 - places]
    _write_eight_digits(fraction // 100_000_000, out, position + 1)
    _write_eight_digits(fraction % 100_000_000, out, position + 9)
    position += places
    while out[position] == ZERO:
        position -= 1
    return position + 1
