"""Every mutation of a model file loads or raises our error, and so does every use of what loads."""

import os
import random
import struct
import zlib
from contextlib import suppress
from itertools import islice

import numpy as np
import pytest
from conftest import BINARIES, KENLM_FILES, random_lines

import gramwalk
from gramwalk import GramwalkError

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # such a file may hold infinities

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
LINES = [*random_lines(1, lines=45, words=16), "a-word-longer-than-eight-bytes café"]
EXTREMES = [0, 1, 0x7F800000, 0xFF800000, 0x7FC00000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF]
SCRAPS = b"\n \t \r \\ \xff \0 - . e 9e99 -inf nan <s> <UNK> \\end\\\n \\2-grams:\n 99999999999999999999".split(b" ")


def overwrite_numbers(data, generator, start):
    for _ in range(generator.choice([1, 1, 3, 30, 300])):
        value = generator.choice([*EXTREMES, generator.randrange(40), generator.getrandbits(32)])
        first = generator.choice([start, len(data) // 3])
        struct.pack_into("<I", data, 4 * generator.randrange(first // 4 + 1, len(data) // 4), value)


def mutate_native(data, generator):
    """Damage that the checksums do not show."""
    (length,) = struct.unpack_from("<I", data, 12)
    if generator.random() < 0.2:
        digits = [index for index in range(20, 20 + length) if chr(data[index]).isdigit()]
        data[generator.choice(digits)] = generator.choice(b'0123456789-."')
        struct.pack_into("<I", data, 16, zlib.crc32(data[20 : 20 + length]))
    else:
        overwrite_numbers(data, generator, 20 + length)
    return data[:-4] + struct.pack("<I", zlib.crc32(data[:-4]))


def mutate_binary(data, generator):
    match generator.randrange(5):
        case 0:
            return data[: generator.randrange(len(data))]
        case 1:
            data[generator.randrange(84, 320)] = generator.getrandbits(8)
        case 2:
            data[generator.randrange(len(data))] ^= 1 << generator.randrange(8)
        case _:
            overwrite_numbers(data, generator, 140)
    return data


def mutate_arpa(data, generator):
    for _ in range(generator.choice([1, 1, 2, 5])):
        at = generator.randrange(generator.choice([70, len(data), len(data)]))
        match generator.randrange(4):
            case 0:
                data[at : at + generator.choice([0, 1, 30])] = generator.choice([b"", b" ", *SCRAPS])
            case 1:  # another word, which leaves prefixes and suffixes missing
                data[at:] = data[at:].replace(b" w", b" w1", 1)
            case 2:
                data[at:] = data[at:].replace(b"\t-", generator.choice([b"\t", b"\t-9", b"\t-1e3"]), 1)
            case _:
                data[at:at] = data[generator.randrange(len(data)) :][:40]
    return data


def survives(original, mutate, write, tmp_path):
    uses = [
        lambda model: model.score_batch(LINES),
        lambda model: model.evaluate(LINES),
        lambda model: [model.explain(line) for line in LINES[-4:]],
        lambda model: [(model.predict(line), model.distribution(line, 0.5)) for line in LINES[:4]],
        lambda model: model.advance_batch([model.state(line) for line in LINES], ["w0"] * len(LINES)),
        lambda model: model.generate(sentences=20, temperature=0.7, seed=0, max_tokens=8),
        lambda model: list(islice(model.walk(seed=0, top_k=3), 10)),
        lambda model: list(islice(model.walk(seed=0, top_p=0.5), 10)),
        lambda model: list(model.ngrams(model.order)),
        lambda model: model.save(tmp_path / "out.arpa"),
        lambda model: gramwalk.prune(model, ngrams=60),
        lambda model: gramwalk.quantize(model).score_batch(LINES),
        lambda model: gramwalk.mix([model, model], [1, 2]),
    ]
    generator, opened = random.Random(len(original)), 0
    for number in range(ROUNDS):
        with suppress(GramwalkError):
            model = gramwalk.load(write(mutate(bytearray(original), generator), f"{number}.model"))
            opened += 1
            for use in uses:
                with suppress(GramwalkError):
                    use(model)
    assert ROUNDS / 20 < opened < ROUNDS  # the mutations reach both outcomes


@pytest.mark.parametrize("order", [1, 2, 4])
def test_our_own_format(order, bytes_of, write, tmp_path):
    survives(bytes_of(gramwalk.train(LINES, order)), mutate_native, write, tmp_path)


def test_our_quantised_format(bytes_of, write, tmp_path):
    survives(bytes_of(gramwalk.quantize(gramwalk.train(LINES * 3, 6))), mutate_native, write, tmp_path)


@pytest.mark.parametrize("kind", BINARIES)
def test_kenlm_binaries(kind, write, tmp_path):
    survives((KENLM_FILES / f"{kind}.bin").read_bytes(), mutate_binary, write, tmp_path)


def test_arpa(write, tmp_path):
    survives((KENLM_FILES / "model.arpa").read_bytes(), mutate_arpa, write, tmp_path)


@pytest.mark.parametrize("name", ["model.arpa", "probing.bin"])
def test_made_up_states(name):
    model, generator = gramwalk.load(KENLM_FILES / name), np.random.default_rng(0)
    states = generator.choice([-(2**63), -2, -1, 0, 3, 50, 10**6, 2**62], (2000, model.order + 1))
    log10s, _ = model.advance_batch(states, generator.integers(0, len(model.vocabulary), len(states)))
    assert np.isfinite(log10s).mean() > 0.5
