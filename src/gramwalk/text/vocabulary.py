"""The words of a model, and a hash table from a word's bytes to its id."""

from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array, frozen
from gramwalk.errors import GramwalkError
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.jit.intrinsics import bytes_between, load_eight, lowest_bit, prefetch, stack_array

MARKERS = ("<unk>", "<s>", "</s>")
MARKER_LISTING = "".join(f"{marker}\n" for marker in MARKERS).encode()
UNK, BOS, EOS = range(3)
NO_WORD = 0xFFFFFFFF

OVERREAD = 64  # kernels read text this many bytes at a time
BLOCK = 2048  # bytes of text whose words are looked up together
BLOCK_WITH_END = BLOCK + 1
PADDING = b"." * OVERREAD
NEWLINE = ord("\n")
LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
MIXER = np.uint64(0x9E3779B97F4A7C15)
HALF = np.uint64(32)


class Vocabulary(NamedTuple):
    spelling: Array  # uint8: the words in id order, each followed by a newline; then PADDING
    offsets: Array  # int64[words + 1]: where each word starts in `spelling`
    table: Array  # uint64[buckets, 2]: a word's first eight bytes, and its length << 32 | id; zeros where empty

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def listing(self) -> bytes:
        """The words, a line each."""
        listing = self.spelling[: self.offsets[-1]]
        if np.count_nonzero(listing == NEWLINE) != self.size or (self.size and listing[-1] != NEWLINE):
            raise GramwalkError("The model's vocabulary is damaged: train or copy the model again.")
        return listing.tobytes()

    def ids_of(self, listing: bytes) -> Array:
        """The ids (uint32) of words that are given a line each; UNK for those that it lacks."""
        ids = np.empty(len(listing), np.uint32)
        return ids[: _look_up(listing + PADDING, ids, *self)].copy()

    def words(self) -> list[str]:
        return self.listing().decode(errors="replace").split("\n")[:-1]


class GrowingVocabulary:
    """Gives each new word the next id."""

    def __init__(self, words: int = 1 << 14, letters: int = 1 << 18) -> None:
        self._size = 0
        self._allocate(words, letters)

    def add(self, listing: bytes) -> Array:
        """The ids (uint32) of words that are given a line each."""
        ids = np.empty(listing.count(b"\n"), np.uint32)
        padded, done, position = listing + PADDING, 0, 0
        while True:
            added, position, self._size = _add_words(padded, position, ids[done:], self._arrays, self._size)
            done += added
            if done == len(ids):
                return ids
            known = self.snapshot().listing()
            self._allocate(2 * self._size + 1, 3 * len(known) + listing.index(b"\n", position) - position + 1)
            self._size = 0
            self.add(known)

    def snapshot(self) -> Vocabulary:
        """The words so far, valid until the next `add`."""
        spelling, offsets, table = self._arrays
        used = spelling[: offsets[self._size] + len(PADDING)]
        return Vocabulary(frozen(used), frozen(offsets[: self._size + 1]), frozen(table))

    def _allocate(self, words: int, letters: int) -> None:
        spelling = np.full(letters + len(PADDING), PADDING[0], np.uint8)
        self._arrays = Vocabulary(spelling, np.zeros(words + 1, np.int64), np.zeros((3 * words // 2 + 1, 2), np.uint64))


def vocabulary_of(listing: bytes) -> Vocabulary:
    """The vocabulary of distinct words that are given a line each, in id order."""
    vocabulary = GrowingVocabulary(listing.count(b"\n"), len(listing))
    vocabulary.add(listing)
    return vocabulary.snapshot()


def ranked_listing(listing: bytes, ids: Array, weights: Array, most: int | None = None) -> tuple[bytes, Array]:
    """The markers, and then up to `most` of these words by falling weight, ties by bytes: as a listing, and as ids."""
    words = listing.split(b"\n")
    heads = np.array(words, "S8").view(">u8")  # sorting by these first leaves Python's sort little to do
    alphabetical = np.array(sorted(ids[heads[ids].argsort()].tolist(), key=words.__getitem__), np.int64)
    ranked = alphabetical[np.argsort(-weights[alphabetical], kind="stable")]
    kept = np.concatenate([np.arange(len(MARKERS)), ranked[:most]])
    return b"\n".join([*map(words.__getitem__, kept.tolist()), b""]), kept


@inlined
def _eight_of(text: bytes | Array, start: int, remaining: int) -> np.uint64:
    """Up to eight bytes of a word, filled up with zeros."""
    return np.uint64(load_eight(text, start) & LOW_BYTES[np.uint64(min(remaining, 8))])


@inlined
def home_bucket(table: Array, text: bytes, start: int, length: int) -> int:
    """Where the search for the word `text[start:start + length]` begins."""
    mixed = _eight_of(text, start, length) * MIXER
    done = 8
    while done < length:
        mixed = (mixed ^ (mixed >> HALF) ^ _eight_of(text, start + done, length - done)) * MIXER
        done += 8
    mixed = (mixed ^ (mixed >> HALF)) * MIXER
    return as_int(((mixed >> HALF) * np.uint64(len(table))) >> HALF)


@inlined
def find_word(vocabulary: Vocabulary, text: bytes, start: int, length: int, bucket: int) -> tuple[int, int]:
    """Search on from `bucket`. Gives the word's id or NO_WORD, and the bucket where the search ended."""
    spelling, offsets, table = vocabulary
    head = _eight_of(text, start, length)
    for _ in range(len(table)):
        entry = as_int(table[bucket, 1])
        word = entry & NO_WORD
        if table[bucket, 0] == head and entry >> 32 == length and word < len(offsets) - 1:
            done = 8
            if length > 8 and offsets[word + 1] - offsets[word] > length:
                while done < length and _eight_of(text, start + done, length - done) == _eight_of(
                    spelling, offsets[word] + done, length - done
                ):
                    done += 8
            if done >= length:
                return word, bucket
        if entry == 0:
            break
        bucket = bucket + 1 if bucket + 1 < len(table) else 0
    return NO_WORD, bucket


@inlined
def _line_length(text: bytes, start: int) -> int:
    end = start
    while not bytes_between(text, end, NEWLINE, NEWLINE):
        end += 64
    return as_int(end + lowest_bit(bytes_between(text, end, NEWLINE, NEWLINE)) - start)


@inlined
def _prefetch_lines(table: Array, listing: bytes, start: int, ahead: int) -> int:
    """Fetch the buckets of the words a little after `start`, going on from `ahead`. Gives how far it got."""
    while ahead < min(start + 128, len(listing) - OVERREAD):
        length = _line_length(listing, ahead)
        prefetch(table, 2 * home_bucket(table, listing, ahead, length))
        ahead += length + 1
    return ahead


@kernel
def _look_up(listing: bytes, ids: Array, spelling: Array, offsets: Array, table: Array) -> int:
    """Gives the number of words."""
    starts, buckets = stack_array(BLOCK_WITH_END, np.int64), stack_array(BLOCK, np.int64)
    size = starts[0] = 0
    for block in range(0, len(listing) - OVERREAD, BLOCK):
        count = 0
        for base in range(block, min(block + BLOCK, len(listing) - OVERREAD), 64):
            ends = bytes_between(listing, base, NEWLINE, NEWLINE)
            while ends:
                count += 1
                starts[count] = base + lowest_bit(ends) + 1
                ends &= ends - 1
        for index in range(count):
            buckets[index] = home_bucket(table, listing, starts[index], starts[index + 1] - starts[index] - 1)
            prefetch(table, 2 * buckets[index])
        for index in range(count):
            length = starts[index + 1] - starts[index] - 1
            word, _ = find_word(Vocabulary(spelling, offsets, table), listing, starts[index], length, buckets[index])
            ids[size + index] = UNK if word == NO_WORD else word
        size, starts[0] = size + count, starts[count]
    return size


@kernel
def _add_words(listing: bytes, start: int, ids: Array, vocabulary: Vocabulary, size: int) -> tuple[int, int, int]:
    """Fill `ids` from `listing[start:]` until a new word does not fit. Gives ids filled, next start, new size."""
    spelling, offsets, table = vocabulary
    ahead = start
    for index in range(len(ids)):
        ahead = _prefetch_lines(table, listing, start, ahead)
        length = _line_length(listing, start)
        word, bucket = find_word(vocabulary, listing, start, length, home_bucket(table, listing, start, length))
        if word == NO_WORD:
            end = offsets[size] + length + 1
            if size + 1 == len(offsets) or end + OVERREAD > len(spelling):
                return index, start, size
            for letter in range(length + 1):
                spelling[offsets[size] + letter] = listing[start + letter]
            table[bucket, 0] = _eight_of(listing, start, length)
            table[bucket, 1] = length << 32 | size
            word = size
            size += 1
            offsets[size] = end
        ids[index] = word
        start += length + 1
    return len(ids), start, size
