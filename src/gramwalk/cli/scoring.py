"""Commands that put questions to a model."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console, options
from gramwalk.files import STANDARD_STREAM
from gramwalk.markup import labelled


@click.command()
@options.loaded_model
@click.argument("text", nargs=-1, required=True, type=options.FILE)
@options.as_json
@options.field
@options.encoding
@options.threads
def evaluate(model: "gramwalk.Model", text: tuple[Path, ...], as_json: bool, **settings: Any) -> None:
    """Measure perplexity on held-out text files or folders."""
    with console.progress_bar():
        result = model.evaluate(text, **settings)
    console.write_lines([json.dumps(asdict(result))] if as_json else labelled(result.readable()))


@click.command()
@options.loaded_model
@click.argument("text", nargs=-1, type=options.FILE)
@click.option("--explain", is_flag=True, help="Add a field for each token: [order matched, ? if unknown] word log10.")
@options.field
@options.encoding
@options.threads
def score(
    model: "gramwalk.Model",
    text: tuple[Path, ...],
    explain: bool,
    field: str | None,
    encoding: str,
    threads: int | None,
) -> None:
    """Score each line or record of files, or of standard input.

    Prints a line for each, with tabs between its log10 probability, perplexity, tokens and unknown words.
    """
    from gramwalk.text.records import Reading, Records
    from gramwalk.text.sources import files_of

    with console.progress_bar(wanted=not sys.stdout.isatty()):
        for path in files_of(text or [STANDARD_STREAM]):
            for batch in Records(path, Reading(encoding, field)).texts():
                _print_scores(model, batch.columns[0], explain, threads)


@click.command()
@options.loaded_model
@click.argument("context")
@click.option("--top", default=10, help="How many words to list.")
@click.option("--prefix", default="", show_default=False, help="List only words that begin so.")
def predict(model: "gramwalk.Model", context: str, top: int, prefix: str) -> None:
    """List the likeliest words after CONTEXT, which starts a sentence, each after its probability."""
    predictions = model.predict(context, top, prefix=prefix)
    note_unknown_words(model, context)
    console.write_lines(f"{probability:<11.6g} {word}" for word, probability in predictions)


def note_unknown_words(model: "gramwalk.Model", text: str) -> None:
    if unknown := [token for sentence in model.tokenize(text) for token in sentence if token not in model]:
        known = ", ".join(map(repr, model.lexicon.respellings(unknown).values()))
        hint = f" With other quotation marks, it knows {known:.200}." if known else ""
        console.say(f"Note: The model does not know {', '.join(map(repr, dict.fromkeys(unknown))):.200}.{hint}")


def _print_scores(model: "gramwalk.Model", texts: list[str], explain: bool, threads: int | None) -> None:
    import numpy as np

    results = model.evaluate_batch(texts, threads)
    values = np.column_stack([results[name] for name in ("log10", "perplexity", "tokens", "unknown")])
    rows = ("%.6f\t%.4f\t%d\t%d\n" * len(texts)) % tuple(values.reshape(-1).tolist())  # one call is the fastest
    if explain:
        console.write_lines(
            row + "".join(f"\t[{t.order}{'?' * t.unknown}] {t.word} {t.log10:.4f}" for t in model.explain(text))
            for row, text in zip(rows.splitlines(), texts, strict=True)
        )
    else:
        print(rows, end="", flush=True)
