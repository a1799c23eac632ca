"""The command that scores and selects documents."""

from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console, options
from gramwalk.errors import GramwalkError


@click.command("filter")
@options.model
@click.argument("source", metavar="INPUT...", nargs=-1, required=True, type=options.FILE)
@click.option("--out", type=options.FILE, metavar="OUT", help="A file in the input's format, or a folder, or -.")
@options.field
@click.option("--keep", type=float, metavar="FRACTION", help="Keep the best of the documents, such as 0.3.")
@click.option("--max-perplexity", type=float, metavar="P", help="Keep documents with at most this perplexity.")
@click.option("--against", type=options.FILE, metavar="MODEL", help="Rank by cross-entropy difference from this model.")
@click.option("--max-difference", type=float, metavar="D", help="Keep documents with at most this difference.")
@click.option("--report", type=options.FILE, metavar="FILE", help="Write an HTML page, for choosing a cut-off.")
@click.option("--score-field", default="perplexity", metavar="NAME", help="The field to add.")
@click.option("--skip-broken", is_flag=True, help="Leave out records that cannot be read, and count them.")
@options.tokenizer
@options.lowercase
@options.encoding
@options.threads
@options.temp_dir
@options.scheduler
def filter_documents(
    model_path: Path, against: Path | None, tokenizer: str | None, lowercase: bool, **settings: Any
) -> None:
    """Add each document's perplexity, and keep all, the best, or those under a bound.

    INPUT is JSONL, CSV or Parquet, or text with a document a line, or a folder of them.
    """
    if not settings["out"] and not settings["report"]:
        raise GramwalkError("Say where the documents go with --out, or ask only for a --report.")
    with console.progress_bar():
        paths = filter(None, (model_path, against))
        model, *general = options.loaded_together(paths, tokenizer, lowercase, settings["threads"])
        summary = gramwalk.filter(model, against=general[0] if general else None, **settings)
    console.say(*str(summary).splitlines())
