"""Arguments and options that several commands share."""

import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console
from gramwalk.files import as_path

NUMBERS = re.compile(r"[\d. ]+")
FILE = as_path  # as a parameter's type; the library says what is wrong with a file

model = click.argument("model_path", metavar="MODEL", type=FILE)
tokenizer = click.option("--tokenizer", help="For a model whose file records none: words, exact, prose or chars.")
lowercase = click.option("--lowercase", is_flag=True, help="Lowercase all text, as for a model trained so.")
encoding = click.option("--encoding", default="utf-8", help="The encoding of text files without a byte-order mark.")
field = click.option("--field", metavar="NAME", help="The text's field in JSONL, CSV or Parquet.  [default: text]")
temp_dir = click.option(
    "--temp-dir", type=FILE, metavar="DIR", help="For temporary files.  [default: the output's folder]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster; local starts one here.")
threads = click.option("--threads", type=int, help="Threads to use.  [default: one for each core]")


def loaded_model(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command its MODEL argument, loaded as `model`."""

    @model
    @tokenizer
    @lowercase
    @wraps(command)
    def loading(model_path: Path, tokenizer: str | None, lowercase: bool, **others: Any) -> None:
        with console.progress_bar():
            loaded = gramwalk.load(model_path, tokenizer=tokenizer, lowercase=lowercase)
        command(model=loaded, **others)

    return loading


class NumberList(click.Option):
    """An option that takes all the numbers after it, as in `--prune 0 0 1`. Its command is a `NumberListCommand`."""

    def type_cast_value(self, ctx: click.Context, value: str | None) -> list[float] | None:
        if value is None:
            return None
        return [
            (click.FLOAT if "." in number else click.INT)(number, self, ctx)
            for number in value.replace(",", " ").split()
        ]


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
