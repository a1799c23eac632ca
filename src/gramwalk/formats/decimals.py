"""Writing a float32 as a short decimal that reads back as the same float32."""

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_float, as_int, inlined

MAX_WIDTH = 64  # bytes
MINUS, POINT, ZERO = b"-.0"
LOWEST = -99.0  # ARPA's way to write the log10 of 0

POWERS = 10.0 ** np.arange(60)


@inlined
def write_decimal(value: np.float32, out: Array, position: int) -> int:
    """Write at `out[position]`, without an exponent. Gives the position after."""
    size = abs(as_float(value))
    if not size < 1e7:
        value, size = np.float32(LOWEST), -LOWEST
    if value < 0:
        out[position] = MINUS
        position += 1

    # Seven significant digits often do, and nine always do.
    places = 0
    while size > 0 and size * POWERS[places] < 1e6:
        places += 1
    while np.float32(np.rint(size * POWERS[places]) / POWERS[places]) != np.float32(size):
        places += 1
    digits = as_int(np.rint(size * POWERS[places]))
    while places > 0 and digits % 10 == 0:
        digits //= 10
        places -= 1

    whole = 1
    while size >= POWERS[whole]:
        whole += 1
    end = position + whole + places + (places > 0)
    for index in range(end - 1, position - 1, -1):
        if index == position + whole:
            out[index] = POINT
        else:
            out[index] = ZERO + digits % 10
            digits //= 10
    return end
