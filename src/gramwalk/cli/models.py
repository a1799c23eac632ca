"""Commands that make and describe model files."""

import json
import sys
from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console, options
from gramwalk.errors import GramwalkError
from gramwalk.files import STANDARD_STREAM, check_writable, refuse_to_overwrite
from gramwalk.markup import labelled

order = click.option("-o", "--order", default=3, help="The length of the longest n-grams, from 1 to 64.")


@click.command(cls=options.NumberListCommand)
@options.model_out
@order
@click.option("--smoothing", default="kneser-ney", help="kneser-ney, add-k, witten-bell, absolute or katz.")
@click.option("--k", type=float, help="What add-k adds to each count.  [default: 0.1]")
@click.option("--prune", cls=options.NumberList, metavar="N...", help="Drop n-grams seen at most N times, by order.")
@options.corpus
@click.option("--memory", metavar="SIZE", help="The most to use, such as 500M or 80%.  [default: most of what is free]")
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
    if _is_default("tokenizer") and not settings["counts"]:
        _suggest_prose(model)


@click.command()
@click.option("--out", default="-", type=options.FILE, metavar="FILE", help="The count file.")
@order
@options.corpus
def count(corpus: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Write each n-gram with its count, as SRILM does.

    With --counts it adds count files together. `gramwalk train --counts` trains on them.
    """
    from gramwalk.text.sources import files_of

    if settings["counts"] and _is_default("order"):
        raise GramwalkError("Say with --order how long the count files' n-grams are, for any longer ones are left out.")
    check_writable(out)
    options.guard_tokenizer()
    if settings["vocabulary"]:
        refuse_to_overwrite(settings["vocabulary"], out)
    with console.progress_bar(wanted=not sys.stdout.isatty() or out != STANDARD_STREAM):
        gramwalk.count(list(files_of(corpus, out)), **settings).save(out)


@click.command(cls=options.NumberListCommand)
@click.option("--held-out", required=True, type=options.FILE, metavar="FILE", help="The text to measure on.")
@click.option("--orders", cls=options.NumberList, metavar="N...", help="The orders to try.  [default: 1 2 3 4 5]")
@click.option("--smoothing", "smoothers", multiple=True, help="A smoother to try; may be repeated.  [default: all]")
@click.option("--plot", type=options.FILE, metavar="FILE", help="Also draw the table, as .png, .svg or .pdf.")
@options.as_json
@options.corpus
def compare(
    corpus: tuple[Path, ...], smoothers: tuple[str, ...], plot: Path | None, as_json: bool, **settings: Any
) -> None:
    """Tabulate held-out perplexity and size, by order and smoother."""
    from gramwalk.comparing import check_plot

    if plot:
        check_plot(plot)
    with console.progress_bar():
        comparison = gramwalk.compare(corpus, smoothers=smoothers or None, **settings)
    rows = [trial._asdict() for trial in comparison]
    console.write_lines([json.dumps(rows)] if as_json else str(comparison).splitlines())
    if plot:
        comparison.plot(plot)


@click.command()
@options.loaded_model
@click.option("--verify", is_flag=True, help="Read the whole file and test its checksum.")
@options.as_json
def info(model: "gramwalk.Model", verify: bool, as_json: bool) -> None:
    """Show a model's sizes and how it was made."""
    from gramwalk.results import readable

    facts = model.info
    if verify:
        with console.progress_bar():
            facts["checksum"] = "correct" if model.verify() else "none in this format"
    console.write_lines([json.dumps(facts)] if as_json else labelled(readable(facts)))


def _is_default(parameter: str) -> bool:
    return click.get_current_context().get_parameter_source(parameter) is click.core.ParameterSource.DEFAULT


def _suggest_prose(model: "gramwalk.Model") -> None:
    """In text that is split already, hardly a word ends in a comma."""
    common = [model.lexicon.word(word) for word in range(min(model.vocabulary_size + 1, 2000))]
    stuck = [word for word in common if word.endswith(",") and word[:-1].isalpha()]
    if len(stuck) > max(2, len(common) / 50):
        console.say(
            f"Note: Each line was taken as a sentence, and {stuck[0]!r:.40} as a word. "
            "For running text, such as a book, add --tokenizer prose."
        )
