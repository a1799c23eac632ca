"""The command that writes: word by word on a terminal, at full speed into a pipe."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console, options
from gramwalk.cli.scoring import note_unknown_words
from gramwalk.errors import real_number, whole_number
from gramwalk.markup import labelled, printable

BATCH = 2000  # sentences
MAX_TOKENS = 1000


@click.command()
@options.loaded_model
@click.option("--prompt", default="", help="Text that every sentence starts with.", show_default=False)
@click.option("--sentences", default=5, help="How many sentences to write.")
@click.option("--temperature", default=1.0, help="Below 1 favours likely words, above 1 unlikely ones; 0 is greedy.")
@click.option("--top-k", type=int, help="Draw only from this many of the likeliest words.")
@click.option("--top-p", type=float, help="Draw only from the likeliest words that together have this probability.")
@click.option("--max-tokens", default=MAX_TOKENS, help="Cut a sentence off after this many words.")
@click.option("--seed", type=int, help="The same seed gives the same text.")
@click.option("--held-out", type=options.FILE, metavar="FILE", help="A text to report the model's perplexity on.")
@click.option("--speed", default=15.0, metavar="TOK_S", help="Tokens a second on a terminal; 0 for full speed.")
@options.field
@options.encoding
def generate(
    model: "gramwalk.Model",
    sentences: int,
    max_tokens: int,
    held_out: Path | None,
    speed: float,
    field: str | None,
    encoding: str,
    **shape: Any,
) -> None:
    """Write sentences, with live and held-out perplexity.

    Into a pipe or a file it writes a sentence a line, and the figures go to standard error.
    """
    whole_number("--sentences", sentences, 0)
    if speed != 0:
        real_number("--speed, unless 0,", speed, 0.01, 1e9)
    walk = model.walk(**shape)
    note_unknown_words(model, shape["prompt"])
    with console.progress_bar():
        evaluation = model.evaluate(held_out, field=field, encoding=encoding) if held_out else None

    def figures() -> list[str]:
        return labelled(
            {
                "live perplexity": "–" if walk.live_perplexity is None else f"{walk.live_perplexity:,.2f}",
                "held-out perplexity": evaluation or "– (give --held-out FILE)",
                "vocabulary size": f"{model.vocabulary_size:,}",
                "tokens generated": f"{walk.tokens:,}",
            }
        )

    if sys.stdout.isatty() and speed:
        _perform(model, walk, sentences, max_tokens, speed, figures)
    else:
        for done in range(0, sentences, BATCH):
            console.write_lines(walk.sentences(min(BATCH, sentences - done), max_tokens))
        console.say(*figures())
    if walk.cut_off and max_tokens == MAX_TOKENS:
        console.say(
            f"Note: {walk.cut_off:,} of {sentences:,} sentences were cut off at {max_tokens:,} words. "
            "If they go round in circles, raise --temperature."
        )


def _perform(
    model: "gramwalk.Model",
    walk: "gramwalk.Walk",
    sentences: int,
    max_tokens: int,
    speed: float,
    figures: Callable[[], list[str]],
) -> None:
    """Show the sentence that is being written, with the figures below it."""
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    words: list[str] = []

    def sentence() -> Text:
        return Text(printable(model.join(words)))

    def screen() -> Group:
        return Group(*([sentence()] if words else []), "", Text("\n".join(figures()), "cyan"))

    with Live(console=Console(), get_renderable=screen, refresh_per_second=30) as live:
        due = 0.0
        for _ in range(sentences):
            words = list(walk.prompt)
            for step in walk.sentence(max_tokens):
                words.append(step.word)
                due = (due or time.monotonic()) + 1 / speed
                time.sleep(max(0.0, due - time.monotonic()))
            finished, words = sentence(), []
            live.refresh()
            live.console.print(finished)
