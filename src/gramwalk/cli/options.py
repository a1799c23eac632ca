"""Arguments and options that several commands share."""

import re
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console
from gramwalk.files import as_path

NUMBERS = re.compile(r"(?:-?[\d.]++(?:[eE]-?\d++)?[, ]*+)+")
FILE = as_path  # as a parameter's type; the library says what is wrong with a file

model = click.argument("model_path", metavar="MODEL", type=FILE)
tokenizer = click.option(
    "--tokenizer", metavar="NAME|FILE", help="For a model whose file records none: as for `gramwalk train`."
)
lowercase = click.option("--lowercase", is_flag=True, help="Lowercase all text, as for a model trained so.")
encoding = click.option("--encoding", default="utf-8", help="The encoding of text files without a byte-order mark.")
field = click.option("--field", metavar="NAME", help="The text's field in JSONL, CSV or Parquet.  [default: text]")
temp_dir = click.option(
    "--temp-dir", type=FILE, metavar="DIR", help="For temporary files.  [default: the output's folder]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster; local starts one here.")
threads = click.option("--threads", type=int, help="Threads to use.  [default: one for each core]")
model_out = click.option("--out", required=True, type=FILE, metavar="FILE", help="The model; ARPA if named .arpa or -.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_CORPUS = [
    click.argument("corpus", nargs=-1, required=True, type=FILE),
    click.option(
        "--tokenizer",
        default="words",
        metavar="NAME|FILE",
        help="prose for running text. For a sentence a line: words, exact, chars, or the file of a tokenizer.json or "
        "a SentencePiece model.",
    ),
    click.option("--lowercase", is_flag=True, help="Lowercase all text, now and whenever the model is used."),
    click.option("--vocabulary", type=FILE, metavar="FILE", help="Keep only these words, one a line."),
    click.option("--max-words", type=int, help="Keep only this many of the commonest words."),
    click.option("--min-count", default=1, help="Keep only words seen at least this often."),
    field,
    click.option("--weights", metavar="first|last|FIELD", help="Where each line or record says how often it counts."),
    click.option(
        "--counts", is_flag=True, help="The input lists n-grams with their counts, as SRILM's count files do."
    ),
    encoding,
    threads,
]


def corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command its CORPUS arguments, and the options of `count`."""
    for option in reversed(_CORPUS):
        command = option(command)
    return command


def loaded_model(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command its MODEL argument, loaded as `model`."""

    @model
    @tokenizer
    @lowercase
    @wraps(command)
    def loading(model_path: Path, tokenizer: str | None, lowercase: bool, **others: Any) -> None:
        guard_tokenizer()
        with console.progress_bar():
            loaded = gramwalk.load(model_path, tokenizer=tokenizer, lowercase=lowercase, threads=others.get("threads"))
        command(model=loaded, **others)

    return loading


def loaded_together(
    paths: Iterable[Path], tokenizer: str | None, lowercase: bool, threads: int | None
) -> list["gramwalk.Model"]:
    """The options apply only to files that record no tokenizer, so that they hide no difference between the others."""
    guard_tokenizer()
    models = (gramwalk.load(path, threads=threads) for path in paths)
    return [model.with_tokenizer(tokenizer, lowercase) if model.tokenizer == "exact" else model for model in models]


def guard_tokenizer() -> None:
    """Refuse to let the running command write over the file that its --tokenizer names."""
    from gramwalk.text.choosing import refuse_to_overwrite_tokenizer

    given = click.get_current_context().params
    for output in ("out", "report"):
        refuse_to_overwrite_tokenizer(given["tokenizer"], given.get(output))


class NumberList(click.Option):
    """An option that takes all the numbers after it, as in `--prune 0 0 1`. Its command is a `NumberListCommand`."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        settings.update(multiple=True, callback=self._numbers)
        super().__init__(*arguments, **settings)

    def _numbers(self, ctx: click.Context, _: click.Parameter, given: tuple[str, ...]) -> list[float] | None:
        numbers = " ".join(given).replace(",", " ").split()
        return [(click.FLOAT if set(text) & set(".eE") else click.INT)(text, self, ctx) for text in numbers] or None


class NumberListCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names = {name for option in self.params if isinstance(option, NumberList) for name in option.opts}
        joined: list[str] = []
        for argument in args:
            if len(joined) > 1 and joined[-2] in names and NUMBERS.fullmatch(f"{joined[-1]} {argument}"):
                joined[-1] += f" {argument}"
            elif argument.partition("=")[0] in names:
                joined += argument.split("=", 1)
            else:
                joined.append(argument)
        return super().parse_args(ctx, joined)
