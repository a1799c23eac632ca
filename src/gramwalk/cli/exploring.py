"""The command that opens the explorer."""

import warnings
import webbrowser
from pathlib import Path
from threading import Thread

import click

from gramwalk.cli import console, options
from gramwalk.errors import GramwalkWarning


@click.command()
@click.argument("path", metavar="[MODEL_OR_TEXT]", required=False, type=options.FILE)
@click.option("--port", default=8642, type=click.IntRange(0, 65535), help="The port on this machine; 0 for any.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--tokenizer", default="prose", help="How to split a text: as for `gramwalk train`.")
@options.field
@options.encoding
def explore(path: Path | None, port: int, no_browser: bool, tokenizer: str, field: str | None, encoding: str) -> None:
    """Watch a model write, in the browser.

    It opens on small built-in texts, on a saved model, or on your own text, of which a tenth is held out.
    """
    from gramwalk.explorer.server import serve
    from gramwalk.text.records import Reading

    def announce(address: str) -> None:
        console.write_lines([address])
        console.say("The explorer is at that address. Stop it with Ctrl-C.")
        if not no_browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()  # some browsers do not return

    warnings.simplefilter("ignore", GramwalkWarning)  # the page says these things
    serve(path, tokenizer, Reading(encoding, field), port, announce)
