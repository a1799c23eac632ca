"""Arguments and options that several commands share."""

import click

from gramwalk.files import as_path

FILE = as_path  # as a parameter's type; the library says what is wrong with a file

model = click.argument("model_path", metavar="MODEL", type=FILE)
encoding = click.option("--encoding", default="utf-8", help="The encoding of text files without a byte-order mark.")
threads = click.option("--threads", type=int, help="Threads to use.  [default: one for each core]")


class NumberList(click.Option):
    """An option that takes all the numbers after it, as in `--prune 0 0 1`. Its command is a `NumberListCommand`."""

    def type_cast_value(self, ctx: click.Context, value: str | None) -> list[int] | None:
        if value is None:
            return None
        return [click.INT(number, self, ctx) for number in value.replace(",", " ").split()]


class NumberListCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names = {name for option in self.params if isinstance(option, NumberList) for name in option.opts}
        joined: list[str] = []
        for argument in args:
            if len(joined) > 1 and joined[-2] in names and argument.isdecimal():
                joined[-1] += f" {argument}"
            elif argument.partition("=")[0] in names:
                joined += argument.split("=", 1)
            else:
                joined.append(argument)
        return super().parse_args(ctx, joined)
