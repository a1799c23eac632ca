"""KenLM's files and its Python module, beside KenLM, on the large model."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import kenlm as real
import numpy as np
from engine import Setting
from measuring import GRAMWALK, medians, print_race, print_row, run, timed

import gramwalk
from gramwalk import kenlm

BEAM = 1000
WORDS = 300_000


def replacing(folder: Path) -> None:
    large = Setting(folder, "large")
    small = Setting(folder, "small")
    small.lmplz(), run(GRAMWALK, "convert", small.file("kenlm.arpa"), small.fresh("converted.gram"))  # compiles
    if not large.file("kenlm.arpa").exists():
        large.lmplz()

    def convert() -> float:
        return run(GRAMWALK, "convert", large.file("kenlm.arpa"), large.fresh("converted.gram")).seconds

    ours, theirs = medians(3, convert, large.build_binary)
    print_race("Large ARPA to a model", ours, "build_binary", theirs, "s", 5)
    large.fresh("kenlm.arpa"), large.fresh("converted.gram")

    large.train_ours()
    probing, peer = gramwalk.load(large.file("probing")), real.Model(str(large.file("probing")))
    calls = partial(probing.score_batch, large.lines, threads=1), lambda: [peer.score(line) for line in large.lines]
    ours, theirs = (1e9 * seconds / large.tokens for seconds in medians(7, *map(timed, calls)))
    print_race("`score_batch`, a probing file, one thread", ours, "kenlm", theirs, "ns a token", 2)
    for suffix in ("gram", "probing"):
        shim = kenlm.Model(large.file(suffix))
        _base_score(shim, peer, large.lines, f".{suffix}")
        _beam(shim.model, peer, large.lines, f".{suffix}")
    _decoding(large)
    _query(large)


def _query(large: Setting) -> None:
    commands = (GRAMWALK, "query", large.file("gram")), ("query", large.file("probing"))
    seconds = medians(5, *(lambda command=command: run(*command, stdin=large.test).seconds for command in commands))
    print_race("`query`, printing every word", seconds[0], "query", seconds[1], "s", 1)


def _base_score(shim: kenlm.Model, peer: real.Model, lines: list[str], kind: str) -> None:
    words = " ".join(lines).split()[:WORDS]

    def walk(module, model) -> None:
        state, after, score = module.State(), module.State(), model.BaseScore
        for word in words:
            score(state, word, after)
            state, after = after, state

    seconds = medians(7, timed(partial(walk, kenlm, shim)), timed(partial(walk, real, peer)))
    _print_slowdown(f"`BaseScore`, {kind}", *(1e9 * time / len(words) for time in seconds), "ns", 2)


def _beam(model: gramwalk.Model, peer: real.Model, lines: list[str], kind: str) -> None:
    """A thousand hypotheses step together, each through a held-out text of its own."""
    texts = [" </s> ".join(lines[start : start + 20]).split()[:100] for start in range(0, 20 * BEAM, 20)]
    steps = [list(words) for words in zip(*texts, strict=True)]

    def ours(words_or_ids: list) -> None:
        states = np.array([model.state(bos=False)] * BEAM)
        for words in words_or_ids:
            _, states = model.advance_batch(states, words)

    def theirs() -> None:
        states, after = [real.State() for _ in texts], [real.State() for _ in texts]
        for words in steps:
            [peer.BaseScore(*row) for row in zip(states, words, after, strict=True)]
            states, after = after, states

    ids = [np.array([model.id(word) for word in words]) for words in steps]
    seconds = medians(15, timed(theirs), timed(partial(ours, ids)), timed(partial(ours, steps)))
    their_time, *our_times = (1e9 * time / BEAM / len(steps) for time in seconds)
    for given, time in zip(("ids", "strings"), our_times, strict=True):
        print_race(f"A beam of {BEAM:,} {given}, {kind}", time, "`BaseScore`", their_time, "ns a pair", 4)


def _decoding(large: Setting) -> None:
    """pyctcdecode needs NumPy 1.26, so it gets an environment of its own."""
    environment = large.folder / "decoders"
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        install = ["install", "--quiet", "pyctcdecode", "ufal-kenlm", "-e", Path(__file__).parents[1]]
        subprocess.run([environment / "bin" / "pip", *install], check=True)
    script = Path(__file__).with_name("decode.py")
    output = run(environment / "bin" / "python", script, large.file("probing"), large.test).output
    _print_slowdown("pyctcdecode, decoding", *map(float, output.split()), "s", 1.1)


def _print_slowdown(work: str, ours: float, theirs: float, unit: str, most: float) -> None:
    times = f"{ours:.3g} {unit}", f"kenlm: {theirs:.3g} {unit}", f"{ours / theirs:.2f} of its time"
    print_row(work, *times, f"at most {most}", ours <= most * theirs)
