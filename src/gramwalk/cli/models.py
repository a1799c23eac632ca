"""Commands that make and describe model files."""

import json
from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console, options


@click.command(cls=options.NumberListCommand)
@click.argument("corpus", nargs=-1, required=True, type=options.FILE)
@click.option(
    "--out",
    required=True,
    type=options.FILE,
    metavar="FILE",
    help="The model; ARPA if named .arpa or -.",
)
@click.option("-o", "--order", default=3, help="The length of the longest n-grams, from 1 to 64.")
@click.option("--smoothing", default="kneser-ney", help="kneser-ney, add-k, witten-bell, absolute or katz.")
@click.option("--k", type=float, help="What add-k adds to each count.  [default: 0.1]")
@click.option(
    "--tokenizer", default="words", help="words, exact or chars for a sentence a line; prose for running text."
)
@click.option("--lowercase", is_flag=True, help="Lowercase all text, now and whenever the model is used.")
@click.option("--prune", cls=options.NumberList, metavar="N...", help="Drop n-grams seen at most N times, by order.")
@click.option("--vocabulary", type=options.FILE, metavar="FILE", help="Keep only these words, one a line.")
@click.option("--max-words", type=int, help="Keep only this many of the commonest words.")
@click.option("--min-count", default=1, help="Keep only words seen at least this often.")
@options.field
@click.option(
    "--weights", metavar="WHERE", help="Each line's count is its first or last word, or this field of a record."
)
@click.option("--counts", is_flag=True, help="The input lists n-grams with their counts, as SRILM's count files do.")
@options.encoding
@options.threads
@click.option(
    "--memory", metavar="SIZE", help="The most to use, such as 500M, 4G or 80%.  [default: most of what is free]"
)
@options.temp_dir
@options.scheduler
def train(corpus: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Train a model on text files or folders."""
    with console.progress_bar():
        model = gramwalk.train(corpus, out=out, **settings)
    facts = model.info
    console.say(
        f"Wrote {out}: order {model.order}, {sum(facts['ngrams']):,} n-grams and a vocabulary of "
        f"{model.vocabulary_size:,}, from {facts['tokens']:,} tokens in {facts['sentences']:,} sentences."
    )


@click.command()
@options.loaded_model
@click.option("--verify", is_flag=True, help="Read the whole file and test its checksum.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def info(model: "gramwalk.Model", verify: bool, as_json: bool) -> None:
    """Show a model's sizes and how it was made."""
    facts = model.info
    if verify:
        with console.progress_bar():
            facts["checksum"] = "correct" if model.verify() else "none in this format"
    rows = {key.replace("_", " "): _describe(value) for key, value in facts.items() if value not in (None, [])}
    console.write_lines([json.dumps(facts)] if as_json else console.table(rows))


@click.command()
@options.loaded_model
@click.argument("out", type=options.FILE)
@options.threads
def convert(model: "gramwalk.Model", out: Path, threads: int | None) -> None:
    """Write a model in another format.

    OUT is ARPA if it is named .arpa, .arpa.gz or -, and otherwise in gramwalk's own format.
    """
    with console.progress_bar():
        model.save(out, threads=threads)


def _describe(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}"
        case [list(), *_]:
            return " | ".join(map(_describe, value))
        case list():
            return "  ".join(map(_describe, value))
    return str(value)
