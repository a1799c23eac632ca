"""The `gramwalk` program: its commands, and how it ends."""

import gc
import os
import re
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from gramwalk import workspace
from gramwalk.cli import adapting, console, exploring, filtering, generating, kenlm_commands, models, scoring
from gramwalk.errors import GramwalkError

INTERRUPTED = 130  # as shells report Ctrl-C
GRACE = 0.5  # seconds to clean up after Ctrl-C


@click.group(
    commands=[
        exploring.explore,
        models.train,
        generating.generate,
        scoring.evaluate,
        scoring.score,
        scoring.predict,
        models.info,
        models.count,
        models.compare,
        filtering.filter_documents,
        adapting.convert,
        adapting.mix,
        adapting.prune,
        kenlm_commands.lmplz,
        kenlm_commands.query,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(package_name="gramwalk")
def gramwalk() -> None:
    """Train n-gram language models, score text with them, and watch them write.

    A file named - is standard input or output. Files may be compressed (.gz, .bz2, .xz, .zst).
    """


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status. A user's mistake becomes one line on standard error."""
    try:
        with console.messages():
            gramwalk.main(arguments, "gramwalk", standalone_mode=False)
    except click.Abort:
        return INTERRUPTED
    except click.exceptions.NoArgsIsHelpError as error:
        console.write_lines(error.format_message().splitlines())
    except click.UsageError as error:
        return _fail(f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 'gramwalk'} --help`.", 2)
    except GramwalkError as error:
        return _fail(re.sub(r"^[a-z_]+(?= must be)", lambda name: f"--{name[0]}".replace("_", "-"), str(error)), 1)
    except OSError as error:
        return _fail(f"Cannot write the output: {error.strerror or error}.", 1)
    except MemoryError:
        return _fail("There is not enough memory: use a lower order, a smaller vocabulary or less text.", 1)
    return 0


def main() -> NoReturn:
    gc.set_threshold(100_000)  # importing Numba would set off hundreds of collections
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # unused, and its idle threads spin
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = run()
    except KeyboardInterrupt:
        status = INTERRUPTED
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)  # taking Numba apart would be a tenth of a small command's time


def _interrupt(number: int, frame: object) -> NoReturn:
    """Unwind, which removes unfinished files, but do not wait for a thread that is busy compiling."""
    threading.Timer(GRACE, _leave).start()
    sys.unraisablehook = lambda _: None  # the compiler's callbacks cannot pass the interrupt on, and would print it
    raise KeyboardInterrupt


def _leave() -> NoReturn:
    workspace.remove_all()
    os._exit(INTERRUPTED)


def _fail(message: str, status: int) -> int:
    console.say(f"Error: {message}")
    return status
