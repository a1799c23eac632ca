"""Commands that make a model of other models."""

from pathlib import Path
from typing import Any

import click

import gramwalk
from gramwalk.cli import console, options
from gramwalk.errors import GramwalkError
from gramwalk.files import check_writable


@click.command()
@options.loaded_model
@click.argument("out", type=options.FILE)
@click.option("--quantize", type=int, metavar="8", help="Halve the file, by keeping 256 values of each kind an order.")
@options.threads
def convert(model: "gramwalk.Model", out: Path, quantize: int | None, threads: int | None) -> None:
    """Write a model in another format.

    OUT is ARPA if it is named .arpa, .arpa.gz or -, and otherwise in gramwalk's own format.
    """
    from gramwalk.formats.opening import is_arpa_name

    if quantize is not None and is_arpa_name(out):
        raise GramwalkError("ARPA has no compact form: leave out --quantize, or name the output .gram.")
    with console.progress_bar():
        if quantize is None:
            model.save(out, threads=threads)
        else:
            gramwalk.quantize(model, quantize, threads=threads, out=out)


@click.command(cls=options.NumberListCommand)
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True, type=options.FILE)
@options.model_out
@click.option("--weights", cls=options.NumberList, metavar="W...", help="One for each model; scaled to sum to 1.")
@click.option("--tune", type=options.FILE, metavar="FILE", help="Choose the weights that predict this text best.")
@options.tokenizer
@options.lowercase
@options.field
@options.encoding
@options.threads
def mix(paths: tuple[Path, ...], out: Path, tokenizer: str | None, lowercase: bool, **settings: Any) -> None:
    """Interpolate models into one, whatever their orders and vocabularies."""
    check_writable(out)
    with console.progress_bar():
        models = options.loaded_together(paths, tokenizer, lowercase, settings["threads"])
        mixture = gramwalk.mix(models, out=out, **settings)
    console.say(*(f"{weight:.6f}  {path}" for weight, path in zip(mixture.info["weights"], paths, strict=True)))
    console.say(f"Wrote {out}: order {mixture.order}, {sum(mixture.info['ngrams']):,} n-grams.")


@click.command()
@options.loaded_model
@options.model_out
@click.option("--threshold", type=float, help="Drop n-grams whose loss raises perplexity by less than this share.")
@click.option("--ngrams", type=int, help="Keep this many n-grams in all.")
@options.threads
def prune(model: "gramwalk.Model", out: Path, **settings: Any) -> None:
    """Shrink a model by relative entropy. Useful thresholds run from about 1e-9 to 1e-6."""
    with console.progress_bar():
        smaller = gramwalk.prune(model, out=out, **settings)
    console.say(f"Wrote {out}: {sum(smaller.info['ngrams']):,} of {sum(model.info['ngrams']):,} n-grams.")
