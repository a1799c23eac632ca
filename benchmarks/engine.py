"""Training, scoring and generating, beside KenLM and markovify."""

import json
import random
import re
import statistics
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import corpus
import kenlm
import markovify
from measuring import GRAMWALK, medians, print_limit, print_race, print_row, run, timed

import gramwalk

NGRAM = re.compile(rb"\t([^\t\n]+).*")


class Setting:
    """A corpus with its order-5 models, which are made on first use."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name, self.folder = name, folder
        self.train, self.test = getattr(corpus, name)(folder)
        self.lines = self.test.read_text(encoding="utf-8").split("\n")[:-1]
        self.tokens = sum(len(line.split()) + 1 for line in self.lines)

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.name}.{suffix}"

    def fresh(self, suffix: str) -> Path:
        self.file(suffix).unlink(missing_ok=True)
        return self.file(suffix)

    def train_ours(self, suffix: str = "gram", tokenizer: str = "exact"):
        return run(GRAMWALK, "train", self.train, "-o", 5, "--tokenizer", tokenizer, "--out", self.fresh(suffix))

    def lmplz(self) -> float:
        memory = "8G" if self.name == "large" else "100M"  # enough to sort in memory; more only slows it
        arpa = self.fresh("kenlm.arpa")
        return run("lmplz", "-o", 5, "-S", memory, "-T", self.folder, "--text", self.train, "--arpa", arpa).seconds

    def build_binary(self) -> float:
        return run("build_binary", self.file("kenlm.arpa"), self.fresh("probing")).seconds

    def models(self) -> tuple[gramwalk.Model, kenlm.Model]:
        if not self.file("probing").exists():
            self.lmplz(), self.build_binary()
        self.train_ours()
        return gramwalk.load(self.file("gram")), kenlm.Model(str(self.file("probing")))


def training(folder: Path) -> None:
    small, large = Setting(folder, "small"), Setting(folder, "large")
    small.train_ours("arpa")  # compiles
    peaks = []

    def train_large() -> float:
        seconds, peak, _ = large.train_ours()
        peaks.append(peak)
        return seconds

    ours, lmplz, build, arpa = medians(
        3, train_large, large.lmplz, large.build_binary, lambda: large.train_ours("arpa").seconds
    )
    print_race("Large text to a model", ours, "lmplz + build_binary", lmplz + build, "s", 10)
    print_limit("Its peak memory", max(peaks) / gramwalk.load(large.file("gram")).info["tokens"], "bytes a token", 50)
    print_race("Large text to ARPA", arpa, "lmplz", lmplz, "s", 4)
    ours, lmplz, build = medians(7, lambda: small.train_ours().seconds, small.lmplz, small.build_binary)
    print_race("Small text to a model", ours, "lmplz + build_binary", lmplz + build, "s", 2)
    for setting in (large, small):
        ours, theirs = (setting.file(suffix).stat().st_size / 1e6 for suffix in ("gram", "probing"))
        sizes = f"{ours:.0f} MB", f"probing: {theirs:.0f} MB", f"{ours / theirs:.2f}"
        print_row(f"Model file, {setting.name}", *sizes, "at most 0.7", ours <= 0.7 * theirs)

    ours, theirs = _fingerprint(large.file("arpa")), _fingerprint(large.file("kenlm.arpa"))
    counts = f"{ours['count']:,}", f"lmplz: {theirs['count']:,}", "the same" if ours == theirs else "different"
    print_row("N-grams listed, large", *counts, "the same", ours == theirs)
    ours = json.loads(run(GRAMWALK, "evaluate", large.file("gram"), large.test, "--json").output)["perplexity"]
    theirs = float(run("query", "-v", "summary", large.file("probing"), stdin=large.test).output.split()[3])
    gap = abs(ours / theirs - 1)
    print_row("Perplexity, large", f"{ours:.5f}", f"lmplz: {theirs:.5f}", f"{gap:.5%} apart", "0.01%", gap <= 1e-4)
    large.fresh("arpa")


def scoring(folder: Path) -> None:
    _score(Setting(folder, "small"), rounds=51, targets=(2.5, 4))
    large = Setting(folder, "large")
    model = _score(large, rounds=7, targets=(3.5, 6))
    ours, theirs = medians(
        5,
        lambda: run(GRAMWALK, "evaluate", large.file("gram"), large.test).seconds,
        lambda: run("query", "-v", "summary", large.file("probing"), stdin=large.test).seconds,
    )
    print_race(f"`evaluate`, {large.tokens / 1e6:.0f}M tokens, whole process", ours, "query", theirs, "s", 1)
    print_limit("`load`, large", 1e3 * medians(5, timed(partial(gramwalk.load, large.file("gram"))))[0], "ms", 20)

    cut = random.Random(0).randrange
    contexts = [" ".join(words[: cut(len(words))]) for words in map(str.split, large.lines[:10_000])]
    times = [timed(partial(model.predict, context, top=10))() for context in contexts]
    print_limit("`predict(top=10)`, large, median", 1e6 * statistics.median(times), "µs", 100)


def tokenizers(folder: Path) -> None:
    for name in ("large", "multilingual"):
        _compare_tokenizers(Setting(folder, name))


def generating(folder: Path) -> None:
    small = Setting(folder, "small")
    gramwalk.train(small.train, order=3, tokenizer="exact", out=small.file("3.gram")).generate(temperature=0.5)
    text = small.train.read_text(encoding="utf-8")
    chain = markovify.NewlineText(text, state_size=2, retain_original=False, well_formed=False).compile()

    def time_a_token(write) -> float:
        sentences = []
        seconds = timed(lambda: sentences.extend(write()))()
        return 1e9 * seconds / sum(len(sentence.split()) + 1 for sentence in sentences)

    def ours(temperature: float) -> float:
        model = gramwalk.load(small.file("3.gram"))  # so that no sums are left from an earlier round
        return time_a_token(partial(model.generate, sentences=50_000, temperature=temperature, max_tokens=100))

    def theirs() -> float:
        return time_a_token(lambda: [chain.make_sentence(test_output=False) for _ in range(50_000)])

    temperatures = (0, 0.3, 0.8, 1, 1.2, 2)
    peer, *times = medians(5, theirs, *(partial(ours, temperature) for temperature in temperatures))
    for temperature, time in zip(temperatures, times, strict=True):
        print_race(f"`generate`, small, temperature {temperature}", time, "markovify", peer, "ns a token", 4)


def starting(folder: Path) -> None:
    small = Setting(folder, "small")
    train = (GRAMWALK, "train", small.train, "--out", small.file("3.gram"))
    generate = (GRAMWALK, "generate", small.file("3.gram"), "--held-out", small.test)
    with tempfile.TemporaryDirectory() as cache:
        first = sum(run(*command, NUMBA_CACHE_DIR=cache).seconds for command in (train, generate))
    run(*generate)
    helping, generating = medians(7, lambda: run(GRAMWALK, "--help").seconds, lambda: run(*generate).seconds)
    print_limit("`--help`", helping, "s", 0.2)
    print_limit("`generate --held-out`, small", generating, "s", 1)
    print_limit("The very first `train` and `generate`, together", first, "s", 15)


def _score(setting: Setting, rounds: int, targets: tuple[float, float]) -> gramwalk.Model:
    (model, peer), lines = setting.models(), setting.lines
    calls = (
        lambda: [peer.score(line) for line in lines],
        lambda: model.score_batch(lines, threads=1),
        lambda: model.score_batch(lines, threads=2),
        lambda: [model.score(line) for line in lines],
    )
    theirs, *ours = (1e9 * seconds / setting.tokens for seconds in medians(rounds, *map(timed, calls)))
    works = "`score_batch`, {}, one thread", "`score_batch`, {}, two threads", "`score`, {}"
    for work, time, target in zip(works, ours, (*targets, 1), strict=True):
        print_race(work.format(setting.name), time, "kenlm", theirs, "ns a token", target)
    return model


def _compare_tokenizers(setting: Setting) -> None:
    names = ("words", "exact")
    training = medians(3, *(lambda name=name: setting.train_ours(f"{name}.gram", name).seconds for name in names))
    models = [gramwalk.load(setting.file(f"{name}.gram")) for name in names]
    scoring = medians(9, *(timed(partial(model.score_batch, setting.lines)) for model in models))
    for work, (words, exact) in (("Training", training), ("`score_batch`", scoring)):
        times = f"{words:.3g} s", f"`exact`: {exact:.3g} s", f"{words / exact - 1:+.0%}"
        print_row(f"{work} with `words`, {setting.name}", *times, "at most +25%", words <= 1.25 * exact)
    for name in names:
        setting.fresh(f"{name}.gram")


def _fingerprint(arpa: Path) -> Counter:
    """The number of n-grams and the sum of their hashes, which no order of lines changes."""
    fingerprint = Counter()
    with arpa.open("rb") as file:
        while block := file.read(1 << 24) + file.readline():
            ngrams = NGRAM.findall(block)
            fingerprint.update(count=len(ngrams), hashes=sum(map(hash, ngrams)))
    return fingerprint
