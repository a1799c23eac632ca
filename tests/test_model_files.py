import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import S, linux_only, random_lines
from xopen import xopen

import gramwalk
from gramwalk import GramwalkError, GramwalkWarning, files
from gramwalk.formats import native
from gramwalk.formats.decimals import MAX_WIDTH, write_decimal
from gramwalk.jit import kernel

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("name", ["model.gram", "model.bin", "model.gram.zst"])
def test_a_saved_model_is_the_same_model(name, tmp_path, bytes_of):
    model = gramwalk.train(random_lines(0), order=4, smoothing="katz", prune=[0, 1], out=tmp_path / name)
    loaded = gramwalk.load(tmp_path / name)
    assert loaded.info == model.info
    assert loaded.generate(seed=0) == model.generate(seed=0)
    assert bytes_of(loaded) == bytes_of(model)


@pytest.mark.parametrize("name", json.loads((RELEASED / "scores.json").read_text(encoding="utf-8")))
def test_models_of_released_formats_still_open(name):
    scores = json.loads((RELEASED / "scores.json").read_text(encoding="utf-8"))[name]
    assert gramwalk.load(RELEASED / name).score_batch(scores).tolist() == pytest.approx(list(scores.values()))


@pytest.mark.parametrize("name", ["model.arpa", "model.ARPA.gz"])
def test_arpa_is_strict_and_exact(name, tmp_path):
    model = gramwalk.train(random_lines(0, words=30), order=3, prune=[0, 0, 1], out=tmp_path / name)
    with xopen(tmp_path / name, encoding="utf-8", threads=0) as file:
        header, *sections, end = file.read().split("\n\n")
    assert header.split("\n") == ["\\data\\", *(f"ngram {n}={c}" for n, c in enumerate(model.info["ngrams"], 1))]
    assert end == "\\end\\\n"
    listed = {()}
    for order, section in enumerate(sections, 1):
        title, *lines = section.split("\n")
        assert (title, len(lines)) == (f"\\{order}-grams:", model.info["ngrams"][order - 1])
        for line, (words, log10, backoff) in zip(lines, model.ngrams(order), strict=True):
            first, middle, *last = line.split("\t")
            assert (np.float32(first), middle) == (log10, " ".join(words))
            assert list(map(np.float32, last)) == [backoff] * (order < 3)
            assert {words[1:], words[:-1]} <= listed
            listed.add(words)


@kernel
def write_all(values, out):
    position = 0
    for index in range(len(values)):
        position = write_decimal(values[index], out, position)
        out[position] = 32
        position += 1
    return position


def decimals(values):
    out = np.empty(len(values) * MAX_WIDTH, np.uint8)
    return out[: write_all(np.array(values, np.float32), out)].tobytes().decode().split()


def test_decimals_are_short_and_read_back_exactly():
    values = [0, -0.0, -99, -0.30103, 1.5, -1e-5, -np.inf]
    assert decimals(values) == ["0", "0", "-99", "-0.30103", "1.5", "-0.00001", "-99"]
    bits = np.random.default_rng(0).integers(0, np.float32(1e6).view(np.uint32), 100_000, np.uint32)
    edges = np.array([*10.0 ** np.arange(-44, 6), *range(1, 200)], np.float32).view(np.uint32)
    values = -np.concatenate([bits, edges - 1, edges, edges + 1]).view(np.float32)
    assert np.array_equal(np.array(decimals(values), np.float32), values)


def test_arpa_export_says_when_the_tokenizer_is_lost(tmp_path):
    with pytest.warns(GramwalkWarning, match="ARPA does not record the prose tokenizer"):
        gramwalk.train(S, smoothing="add-k", tokenizer="prose", out=tmp_path / "model.arpa")


def test_every_truncation_and_every_changed_byte_is_refused(model, bytes_of, write):
    data = bytes_of(model)
    for position in range(len(data)):
        changed = data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]
        for index, damaged in enumerate((data[:position], changed)):
            with pytest.raises(GramwalkError, match=r"damaged|is empty|not a gramwalk model"):
                gramwalk.load(write(damaged, f"{position}-{index}.gram"))


def test_a_large_file_is_verified_on_request_and_before_it_is_copied(model, bytes_of, write, monkeypatch, tmp_path):
    monkeypatch.setattr(native, "ALWAYS_VERIFIED", 0)
    data = bytearray(bytes_of(model))
    data[-100] ^= 1
    damaged = gramwalk.load(write(data))
    for action in (damaged.verify, lambda: damaged.save(tmp_path / "copy.gram")):
        with pytest.raises(GramwalkError, match="do not match their checksum"):
            action()


def test_a_newer_format_asks_for_an_upgrade(model, bytes_of, write):
    data = bytes_of(model)
    with pytest.raises(GramwalkError, match=r"version 3.*upgrade"):
        gramwalk.load(write(data[:8] + struct.pack("<I", 3) + data[12:]))


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_an_interrupted_write_leaves_the_previous_file_and_nothing_else(has_nameless_files, write, monkeypatch):
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    monkeypatch.setattr(files, "MAX_UNSYNCED", 10_000)
    path = write("previous", "folder/model.gram")
    with pytest.raises(KeyboardInterrupt), files.writing(path) as file:
        file.write(bytes(100_000))
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("model.gram", "previous")]
    with files.writing(path) as file:
        file.write(b"next")
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("model.gram", "next")]


@linux_only
def test_a_kill_while_writing_leaves_nothing_behind(write):
    path = write("previous", "folder/model.gram")
    script = (
        "import os, pathlib, sys; from gramwalk.files import writing\n"
        "with writing(pathlib.Path(sys.argv[1])) as file: file.write(bytes(10**6)); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -9
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [("model.gram", "previous")]


@linux_only
def test_saving_keeps_a_link_and_the_permissions(model, write, tmp_path):
    target, link = write("previous"), tmp_path / "link.gram"
    target.chmod(0o600)
    link.symlink_to(target)
    model.save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, gramwalk.load(target).order) == (True, 0o600, 3)


def test_training_never_overwrites_its_input(write):
    corpus, words = write("a b\n", "texts/corpus.txt"), write("a\n", "words.txt")
    for source, out in ((corpus, corpus), (corpus.parent, corpus), (corpus, words)):
        with pytest.raises(GramwalkError, match="would be lost"):
            gramwalk.train(source, vocabulary=words, out=out)
    assert (corpus.read_text(), words.read_text()) == ("a b\n", "a\n")


def test_a_bad_destination_is_refused_before_training(tmp_path):
    for out, message in ((tmp_path, "is a folder"), (tmp_path / "missing" / "model.gram", "no folder")):
        with pytest.raises(GramwalkError, match=message):
            gramwalk.train("never-opened.txt", out=out)
