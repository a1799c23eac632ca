"""KenLM's `lmplz` and `query`, with its flags and its output."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console, options
from gramwalk.errors import GramwalkError
from gramwalk.files import STANDARD_STREAM, check_writable, refuse_to_overwrite
from gramwalk.workspace import default_place

MARKER = re.compile(r"<(?<![^ \t\n\v\f]<)(?:unk|/?s)>(?![^ \t\n\v\f])")
BLANK_LINE = re.compile(r"\n[ \t\v\f]*(?=\n)")
LEVELS = {"word": {"word"}, "sentence": {"sentence"}, "summary": {"summary"}}
LEVELS |= {"0": {"summary"}, "1": {"sentence", "summary"}, "2": set(LEVELS)}

LEAST_MEMORY = 400 << 20  # lmplz's figure leaves out the program itself, so scripts may give less than Python takes
IGNORED = ["--vocab_estimate", "--minimum_block", "--sort_block", "--block_count"]


class _Lmplz(options.NumberListCommand):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        unused: dict[str, Any] = {"expose_value": False, "help": "Accepted, and without effect."}
        self.params += [click.Option(names.split(), **unused) for names in IGNORED]
        self.params += [click.Option([name], is_flag=True, **unused) for name in ("--verbose_header", "--renumber")]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Scripts pass an empty argument for an option that they leave out, or as a file's name to mean none."""
        pairs = zip(args, [*args[1:], None], strict=True)
        return super().parse_args(
            ctx, [arg for arg, after in pairs if arg and (arg, after) != ("--limit_vocab_file", "")]
        )


@click.command(cls=_Lmplz)
@click.option("-o", "--order", required=True, type=int)
@click.option("--text", default="-", type=options.FILE, metavar="FILE", help="The corpus, a sentence a line.")
@click.option("--arpa", default="-", type=options.FILE, metavar="FILE", help="The model to write.")
@click.option("--prune", cls=options.NumberList, metavar="N...", help="Drop n-grams seen at most N times, by order.")
@click.option(
    "--discount_fallback",
    cls=options.NumberList,
    is_flag=False,
    flag_value="",
    metavar="[D...]",
    help="The discounts for an order whose counts give none.  [default: 0.5 1 1.5]",
)
@click.option("--skip_symbols", is_flag=True, help="Treat <s>, </s> and <unk> as white space.")
@click.option("--limit_vocab_file", type=options.FILE, metavar="FILE", help="Prune n-grams that hold other words.")
@click.option(
    "--interpolate_unigrams", type=bool, is_flag=False, flag_value=True, default=True, help="0 gives <unk> more."
)
@click.option("--vocab_pad", default=0, help="Interpolate as if there were at least this many words.")
@click.option("-S", "--memory", metavar="SIZE", help="The most to use, such as 80% or 1G; a bare number is in KiB.")
@click.option("-T", "--temp_prefix", metavar="DIR", help="For temporary files.  [default: the output's folder]")
@options.encoding
def lmplz(
    order: int,
    text: Path,
    arpa: Path,
    prune: list[int] | None,
    discount_fallback: list[float] | None,
    skip_symbols: bool,
    limit_vocab_file: Path | None,
    memory: str | None,
    temp_prefix: str | None,
    encoding: str,
    **unigrams: Any,
) -> None:
    """Train as KenLM's lmplz does."""
    from gramwalk.memory import bytes_in
    from gramwalk.training.recipe import LmplzOptions

    check_writable(arpa)
    for source in filter(None, (text, limit_vocab_file)):
        refuse_to_overwrite(source, arpa)
    allowed = None
    if limit_vocab_file:
        lines = gramwalk.tokenize(limit_vocab_file, tokenizer="exact", encoding=encoding)
        allowed = [word for line in lines for word in line]
    extras = LmplzOptions(tuple(discount_fallback or ()), allowed, **unigrams)
    with console.progress_bar():
        corpus = _as_kenlm_reads(text, encoding, skip_symbols)
        # A prefix that is no folder is the beginning of its files' names.
        prefix = options.FILE(temp_prefix) if temp_prefix else None
        temp_dir = default_place(arpa) if not prefix else prefix if prefix.is_dir() else prefix.parent
        size = memory and max(bytes_in(f"{memory}K" if memory[-1].isdigit() else memory), LEAST_MEMORY)
        settings: dict[str, Any] = {"memory": size, "temp_dir": temp_dir, "lmplz": extras}
        gramwalk.train(corpus, order, prune=prune, tokenizer="exact", **settings).save(arpa, arpa=True)


def _as_kenlm_reads(path: Path, encoding: str, skip_symbols: bool) -> Iterator[str]:
    """Blocks of text in which a blank line is a sentence, and no marker is written out."""
    from gramwalk.text.reading import last_line_break, read_blocks

    line = 1
    for block in read_blocks(path, encoding, last_line_break):
        if not skip_symbols and (marker := MARKER.search(block)):
            line += block.count("\n", 0, marker.start())
            raise GramwalkError(f"The corpus holds {marker[0]} on line {line:,}: pass --skip_symbols, or use `train`.")
        line += block.count("\n")
        words = MARKER.sub(" ", block) if skip_symbols else block
        yield BLANK_LINE.sub("\n<s>", "\n" + words.removesuffix("\n") + "\n")


@click.command()
@options.model
@click.option("-n", "bare", is_flag=True, help="Do not put each line between <s> and </s>.")
@click.option("-v", "levels", multiple=True, type=click.Choice(list(LEVELS)), help="What to print.  [default: all]")
@click.option("-b", is_flag=True, expose_value=False, help="Accepted: each line is answered as it arrives anyway.")
@click.option("-l", expose_value=False, metavar="METHOD", help="Accepted, and without effect.")
@options.encoding
def query(model_path: Path, bare: bool, levels: tuple[str, ...], encoding: str) -> None:
    """Score standard input as KenLM's query does."""
    from gramwalk.formats.query_lines import answered
    from gramwalk.results import perplexity_of
    from gramwalk.text.reading import read_lines
    from gramwalk.threads import map_in_order, thread_count

    with console.progress_bar():
        model = gramwalk.load(model_path)
    shown = {name for level in levels or ["2"] for name in LEVELS[level]}
    tokenizer, vocabulary, trie, *_ = model.contents

    def answer(lines: list[str]) -> tuple[bytes, Any]:
        scanned = model.lexicon.scan_documents(lines, not bare, not bare, literal=tokenizer.is_verbatim)
        return answered(scanned, vocabulary, trie, "word" in shown, "sentence" in shown)

    # Threads read ahead, but whoever writes into a pipe may be waiting for the answer.
    batches, is_file = read_lines(STANDARD_STREAM, encoding), stat.S_ISREG(os.fstat(0).st_mode)
    sums: Any = (0.0, 0.0, 0, 0)
    for text, own_sums in map_in_order(answer, batches, thread_count(None)) if is_file else map(answer, batches):
        console.write_utf8(text)
        sums = own_sums + sums
    log10, known_log10, tokens, unknown = sums
    if "summary" in shown:
        figures = {
            "Perplexity including OOVs": perplexity_of(log10, tokens),
            "Perplexity excluding OOVs": perplexity_of(known_log10, tokens - unknown),
            "OOVs": int(unknown),
            "Tokens": int(tokens),
        }
        console.write_lines(f"{label}:\t{value}" for label, value in figures.items())
