"""Filtering from start to end: checking the request, pairing inputs with outputs, and running the passes."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from gramwalk.crews import crew_for
from gramwalk.errors import GramwalkError, real_number, warn
from gramwalk.files import FileName, as_path, display_name, writing
from gramwalk.filtering.cuts import Cut, best
from gramwalk.filtering.marks import BROKEN, EMPTY, MOSTLY_UNKNOWN, NO_TEXT, Marker
from gramwalk.filtering.passes import Input, Passes
from gramwalk.filtering.report import page_of
from gramwalk.filtering.summary import Census, Summary, summary_of
from gramwalk.filtering.targets import Route, routes_for
from gramwalk.model import Model, load, opened
from gramwalk.results import UNKNOWN_WORDS_ADVICE
from gramwalk.text.choosing import common_tokenizer
from gramwalk.text.records import Reading
from gramwalk.text.sources import for_workers
from gramwalk.threads import thread_count
from gramwalk.workspace import Workspace, workspace_for

T = TypeVar("T")

FIELD_NAME = re.compile(r"[^\W\d]\w*")  # needs no quoting in any format, and no spreadsheet takes it for a formula
UNSCORED = {EMPTY: "without a word", NO_TEXT: "without text in the field", BROKEN: "that cannot be read"}


def filter(
    model: Model | FileName,
    source: FileName | Iterable[FileName],
    out: FileName | None = None,
    *,
    field: str | None = None,
    keep: float | None = None,
    max_perplexity: float | None = None,
    against: Model | FileName | None = None,
    max_difference: float | None = None,
    score_field: str = "perplexity",
    skip_broken: bool = False,
    report: FileName | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    temp_dir: FileName | None = None,
    scheduler: Any = None,
) -> Summary:
    """Add each document's perplexity to its record, and write those that are kept, in their order.

    source: files or folders of JSONL, CSV or Parquet, or of text with a document a line.
    out: a file in the same format, or a folder for a file for each input. Without it, nothing is written.
    keep: keep this fraction of the documents that have a score, the best ones.
    max_perplexity, max_difference: or keep those with at most this score. With no bound, all are kept.
    against: a general model. Documents are then ranked by their cross-entropy difference (Moore-Lewis).
    skip_broken: leave out records that cannot be read, which are otherwise an error.
    report: also write an HTML page with the distribution and samples.
    """
    threads, cut = thread_count(threads), _checked_cut(keep, max_perplexity, max_difference, against is not None)
    if not isinstance(score_field, str) or not FIELD_NAME.fullmatch(score_field):
        raise GramwalkError(f"score_field must be a name of letters, digits and underscores, not {score_field!r:.60}.")
    added = [score_field, f"{score_field}_" * (score_field != "perplexity") + "cross_entropy_difference"]
    out_path, report_path = (None if name is None else as_path(name) for name in (out, report))
    models = [opened(one, threads) for one in (model, against) if one is not None]
    common_tokenizer(one.contents.tokenizer for one in models)
    routes = routes_for(source, out_path, report_path, [one.path for one in models if one.path])

    with workspace_for(temp_dir, out_path) as workspace, crew_for(scheduler, threads) as crew:
        if crew.is_remote:
            models = [_mapped(one, workspace, index) for index, one in enumerate(models)]
            routes = [
                Route(list(map(for_workers, inputs)), target and for_workers(target)) for inputs, target in routes
            ]
        marker = Marker(models[0], None if against is None else models[1], added[: len(models)], bool(skip_broken))
        sources = [Input(path, display_name(path), cut) for route in routes for path in route.inputs]
        passes, census = Passes(marker, Reading(encoding, field)), Census(against is not None)
        # On a cluster, many workers score the inputs even where one then writes them all.
        if keep is not None or (crew.is_remote and len(routes) < len(sources)):
            sources = list(_counted(crew.each("Scoring", partial(passes.mark, workspace.folder), sources), census))
        if keep is not None:
            sources = _keeping(round(keep * int(census.counts.sum())), sources)
        queue = iter(sources)
        tasks = [(list(islice(queue, len(inputs))), target) for inputs, target in routes]
        kept = sum(_counted(crew.each("Filtering", passes.write, tasks), census))

    summary = summary_of(census, kept, sources[0].cut.rank)
    _warn(census, is_bounded=sources[0].cut != Cut())
    if report_path:
        with writing(report_path) as file:
            file.write(page_of(summary).encode(errors="replace"))
    return summary


def _checked_cut(keep: object, max_perplexity: object, max_difference: object, has_two_models: bool) -> Cut:
    if keep is not None:
        real_number("keep", keep, 0, 1)
        if max_perplexity is not None or max_difference is not None:
            raise GramwalkError("Give either a fraction to keep (--keep) or a bound, not both.")
    if max_difference is not None and not has_two_models:
        raise GramwalkError("A cross-entropy difference needs a second model: name it with --against.")
    perplexity = None if max_perplexity is None else real_number("max_perplexity", max_perplexity, 1, math.inf)
    difference = None if max_difference is None else real_number("max_difference", max_difference, -1000, 1000)
    return Cut(perplexity, difference if has_two_models else perplexity)


def _counted(results: Iterable[tuple[T, Census]], census: Census) -> Iterator[T]:
    """Each task's result, once its own census is added to the whole."""
    for result, own in results:
        census.add(own)
        yield result


def _keeping(count: int, sources: list[Input]) -> list[Input]:
    """The marked inputs, with cuts that keep this many in all."""
    cuts = best(count, [source.marks for source in sources if source.marks is not None])
    return [source._replace(cut=cut) for source, cut in zip(sources, cuts, strict=True)]


def _mapped(model: Model, workspace: Workspace, index: int) -> Model:
    """Such a model travels to a worker as the name of its file."""
    if model.is_mapped:
        return model
    model.save(path := workspace.folder / f"{index}.gram")
    return load(path)


def _warn(census: Census, is_bounded: bool) -> None:
    for status, place in sorted(census.firsts.items()):
        fate = "Dropped" if is_bounded or status == BROKEN else "Kept, with no score,"
        warn(f"{fate} {_documents(census.statuses[status])} {UNSCORED[status]}. {place} is the first.")
    if 2 * (strange := census.statuses[MOSTLY_UNKNOWN]) > census.counts.sum():
        warn(f"The model knows less than half of the words of {_documents(strange)}, {UNKNOWN_WORDS_ADVICE}")


def _documents(count: int) -> str:
    return f"{count:,} document{'s' * int(count != 1)}"
