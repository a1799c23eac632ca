"""KenLM's files and its Python module, beside KenLM, on the large model."""

import random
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
    """Beams of contexts from held-out text, each with the word that really comes next."""
    cut = random.Random(0).randrange
    pairs = [(words[:at], words[at]) for words in map(str.split, lines[: 100 * BEAM]) for at in [cut(len(words))]]

    def their_state(context: list[str]) -> real.State:
        state = real.State()
        peer.BeginSentenceWrite(state)
        for word in context[-5:]:
            peer.BaseScore(state, word, state := real.State())
        return state

    beams = [pairs[start : start + BEAM] for start in range(0, len(pairs), BEAM)]
    ours = [(np.array([model.state(context) for context, _ in beam]), [word for _, word in beam]) for beam in beams]
    theirs = [(their_state(context), word, real.State()) for context, word in pairs]
    calls = lambda: [model.advance_batch(*beam)[0] for beam in ours], lambda: [peer.BaseScore(*row) for row in theirs]
    our_time, their_time = (1e9 * seconds / len(pairs) for seconds in medians(9, *map(timed, calls)))
    print_race(f"A beam of {BEAM:,} pairs, {kind}", our_time, "`BaseScore`", their_time, "ns a pair", 4)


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
