"""Decimals in kernels: reading one, and writing a float32 as a short one that reads back the same."""

import math

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_float, as_int, inlined
from gramwalk.jit.intrinsics import bytes_between, load_eight, lowest_bit, store_eight
from gramwalk.text.vocabulary import LOW_BYTES

MAX_WIDTH = 64  # bytes
MAX_DECIMAL = 1e6  # a number of this size or more is written as LOWEST
MINUS, PLUS, POINT, ZERO, NINE, EXPONENT = b"-+.09e"
INF, INFINITY = (int.from_bytes(word, "little") for word in (b"inf", b"infinity"))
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
def write_whole(number: int, out: Array, position: int) -> int:
    """Write a number that is not negative at `out[position]`. Gives the position after."""
    end, rest = position + 1, number // 10
    while rest:
        end, rest = end + 1, rest // 10
    for index in range(end - 1, position - 1, -1):
        out[index], number = ZERO + number % 10, number // 10
    return end


@inlined
def write_decimal(value: np.float32, out: Array, position: int) -> int:
    """Write at `out[position]`, without an exponent, and perhaps scribble after it. Gives the position after."""
    number = as_float(value) if abs(value) < MAX_DECIMAL else LOWEST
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


@inlined
def _read_eight_digits(text: bytes, start: int, count: int) -> int:
    """Up to eight digits, as if zeros followed them."""
    digits = as_int(load_eight(text, start) & LOW_BYTES[np.uint64(min(count, 8))]) & 0x0F0F0F0F0F0F0F0F
    pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF
    return (fours & 0xFFFF) * 10_000 + (fours >> 32)


@inlined
def _digits_from(text: bytes, start: int) -> int:
    """How many digits stand there, up to 64."""
    return as_int(lowest_bit(~bytes_between(text, start, ZERO, NINE)))


@inlined
def read_decimal(text: bytes, start: int, stop: int) -> float:
    """The number that is all of `text[start:stop]`, or NaN."""
    sign = -1.0 if text[start] == MINUS else 1.0
    position = start + ((text[start] == MINUS) | (text[start] == PLUS))
    value, digits = 0.0, 0
    while ZERO <= text[position] <= NINE:
        value, digits, position = 10 * value + (text[position] - ZERO), digits + 1, position + 1
    if text[position] == POINT:
        places, done, scale = _digits_from(text, position + 1), 0, 1e-8
        while done < places:
            value += _read_eight_digits(text, position + 1 + done, places - done) * scale
            done, scale = done + 8, scale * 1e-8
        digits, position = digits + places, position + 1 + places
    if position == stop and digits:
        return sign * value

    lowercase = as_int(load_eight(text, position)) | 0x2020202020202020
    if not digits:
        is_infinity = (stop - position == 3 and lowercase & 0xFFFFFF == INF) or (
            stop - position == 8 and lowercase == INFINITY
        )
        return sign * math.inf if is_infinity and text[position - 1] != POINT else math.nan
    first = position + 1 + ((text[position + 1] == MINUS) | (text[position + 1] == PLUS))
    if lowercase & 0xFF != EXPONENT or not 0 < stop - first == _digits_from(text, first) <= 8:
        return math.nan
    exponent = _read_eight_digits(text, first, stop - first) // WHOLE_POWERS[8 - (stop - first)]
    return sign * value * math.pow(10.0, as_float(-exponent if text[position + 1] == MINUS else exponent))
