"""Filtering, mixing, pruning and quantising, beside KenLM and kaldingram."""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import kenlm
import treebank
from engine import Setting
from measuring import GRAMWALK, medians, print_race, print_row, run, timed

import gramwalk

SCRIPT = Path(__file__).with_name("usual_filter.py")


def filtering(folder: Path) -> None:
    large = Setting(folder, "large")
    large.models()
    _filter(large, "1 GB of documents", 10**9, longest=40, rounds=1)
    _filter(large, "100 MB of single sentences", 10**8, longest=1, rounds=3)


def adapting(folder: Path) -> None:
    _prune_beside_kaldingram(folder)
    large, other = Setting(folder, "large"), Setting(folder, "multilingual")
    full, _ = large.models()
    other.train_ours()
    out = large.file("adapted.gram")
    commands = {
        "Mixing the large and multilingual models, tuned": ("mix", other.file("gram"), "--tune", other.test),
        "Pruning the large model to a third": ("prune", "--ngrams", sum(full.info["ngrams"]) // 3),
    }
    calls = [partial(run, GRAMWALK, name, large.file("gram"), *rest, "--out", out) for name, *rest in commands.values()]
    theirs, *ours = medians(3, large.lmplz, *(lambda call=call: call().seconds for call in calls))
    for work, seconds in zip(commands, ours, strict=True):
        print_race(work, seconds, "lmplz, training it", theirs, "s", 1)
    _quantise(large, full, out)
    large.fresh("kenlm.arpa"), large.fresh("adapted.gram"), large.fresh("quantised.trie")


def _filter(large: Setting, name: str, size: int, longest: int, rounds: int) -> None:
    """The documents are runs of held-out sentences. Two processes get a half each, already split."""
    chance, halves = random.Random(0), [large.file(f"{half}.jsonl") for half in "ab"]
    documents = 0
    for path in halves:
        with path.open("wb") as file:
            while file.tell() < size // 2:
                start, documents = chance.randrange(len(large.lines)), documents + 1
                text = "\n".join(large.lines[start : start + chance.randint(1, longest)])
                file.write(json.dumps({"id": documents, "source": "debian", "text": text}).encode() + b"\n")
    peaks = {}

    def ours(*arguments: object) -> float:
        seconds, peaks[arguments], _ = run(
            GRAMWALK, "filter", large.file("gram"), *arguments, "--out", large.fresh("out.jsonl")
        )
        return seconds

    def script(path: Path) -> float:
        return run(sys.executable, SCRIPT, large.file("probing"), path, large.fresh(f"{path.stem}.out")).seconds

    def two_scripts() -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(script, halves))

    ours(halves[0], "--keep", 0.3)  # also compiles
    contenders = partial(ours, *halves), partial(ours, *halves, "--keep", 0.3), lambda: sum(map(script, halves))
    every, best, one, two = (1e6 * seconds / documents for seconds in medians(rounds, *contenders, timed(two_scripts)))
    print_race(f"`filter`, {name}", every, "the script", one, "µs a document", 4)
    print_race("The same", every, "two scripts", two, "µs a document", 2)
    print_race("The same with `--keep 0.3`", best, "the script, keeping all", one, "µs a document", 4)
    whole, half = peaks[*halves, "--keep", 0.3] / 1e6, peaks[halves[0], "--keep", 0.3] / 1e6
    sizes = f"{whole:.0f} MB", f"on half the input: {half:.0f} MB", f"{whole / half - 1:+.0%}"
    print_row("Its peak memory, with the mapped model", *sizes, "within 5%", whole <= 1.05 * half)
    for path in halves:
        path.unlink(), large.fresh(f"{path.stem}.out"), large.fresh("out.jsonl")


def _prune_beside_kaldingram(folder: Path) -> None:
    source, ours, theirs = (folder / f"penn.{name}.arpa" for name in ("whole", "ours", "theirs"))
    train, test = (treebank.penn[part].splitlines() for part in ("train", "test"))
    gramwalk.train(train, 3, tokenizer="exact", out=source)
    program = GRAMWALK.with_name("kaldingram")

    def kaldingram() -> float:
        pruning = run(program, "prune", "--threshold", 1e-6, "--lm", source, "--write-lm", theirs)
        return pruning.seconds - run(program, "prune", "--help").seconds

    our_time, their_time = medians(3, timed(partial(gramwalk.prune, source, 1e-6, out=ours)), kaldingram)
    print_race("`prune`, Penn trigrams, ARPA to ARPA", our_time, "kaldingram", their_time, "s", 20)
    size = sum(int(line.split("=")[1]) for line in theirs.read_text().splitlines() if line.startswith("ngram "))
    models = gramwalk.prune(source, ngrams=size), gramwalk.load(theirs)
    our_figure, their_figure = (model.evaluate(test).perplexity for model in models)
    figures = f"{our_figure:.2f}", f"kaldingram: {their_figure:.2f}", f"{our_figure / their_figure - 1:+.1%}"
    print_row(f"Perplexity at its {size:,} n-grams", *figures, "no worse", our_figure <= their_figure)


def _quantise(large: Setting, full: gramwalk.Model, out: Path) -> None:
    trie = large.fresh("quantised.trie")
    theirs = run("build_binary", "-q", 8, "-b", 8, "-T", large.folder, "trie", large.file("kenlm.arpa"), trie).seconds
    ours = medians(3, lambda: run(GRAMWALK, "convert", large.file("gram"), out, "--quantize", 8).seconds)[0]
    print_race("Quantising the large model", ours, "build_binary, from ARPA", theirs, "s", 2)
    size, their_size, full_size = (path.stat().st_size / 1e6 for path in (out, trie, large.file("gram")))
    sizes = f"{size:.0f} MB", f"`-q 8 -b 8 trie`: {their_size:.0f} MB", f"{size / their_size:.2f}"
    print_row(f"Its file, {size / full_size:.0%} of the full one", *sizes, "at most 1.2", size <= 1.2 * their_size)
    compact, peer = gramwalk.load(out), kenlm.Model(str(trie))
    ours, theirs = (model.evaluate(large.test).perplexity for model in (compact, full))
    figures = f"{ours:.3f}", f"full: {theirs:.3f}", f"{ours / theirs - 1:+.2%}"
    print_row("Its perplexity", *figures, "within 0.5%", abs(ours / theirs - 1) <= 0.005)
    calls = partial(compact.score_batch, large.lines, threads=1), lambda: [peer.score(line) for line in large.lines]
    ours, theirs = (1e9 * seconds / large.tokens for seconds in medians(5, *map(timed, calls)))
    print_race("Its `score_batch`, one thread", ours, "kenlm on that trie", theirs, "ns a token", 3)
