"""Which output each input goes to, such that none is lost."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gramwalk.errors import GramwalkError
from gramwalk.files import STANDARD_STREAM, FileName, as_path, check_writable, plain_suffix, refuse_to_overwrite
from gramwalk.filtering.outputs import check_format
from gramwalk.text.reading import files_in
from gramwalk.text.records import KINDS


class Route(NamedTuple):
    inputs: list[Path]
    target: Path | None


def routes_for(
    source: FileName | Iterable[FileName], out: Path | None, report: Path | None, models: list[Path]
) -> list[Route]:
    """All inputs go to one file, or each to its own in a folder, under its name within the folder that was given."""
    names = [source] if isinstance(source, str | os.PathLike) or not isinstance(source, Iterable) else source
    found = [(root, path) for root in map(as_path, names) for path in files_in(root)]
    if not (inputs := [path for _, path in found]):
        raise GramwalkError("There is nothing to filter: name at least one file or folder.")
    if out is None:
        routes = [Route([path], None) for path in inputs]
    elif out != STANDARD_STREAM and os.path.isdir(out):  # noqa: PTH112 (Path's own method raises on some names)
        if STANDARD_STREAM in inputs:
            raise GramwalkError("Standard input has no name to give its output in a folder: name a file as the output.")
        routes = [Route([path], out / (path.name if path == root else path.relative_to(root))) for root, path in found]
    else:
        check_writable(out)
        for path in inputs:
            if kind := KINDS.get(plain_suffix(path)):
                check_format(str(path), kind, out)
        routes = [Route(inputs, out)]
    if report:
        check_writable(report)
    _refuse_losses([*inputs, *models], [path for path in (*(route.target for route in routes), report) if path])
    return routes


def _refuse_losses(inputs: list[Path], targets: list[Path]) -> None:
    by_place = {os.path.realpath(path): path for path in inputs}
    piped = [STANDARD_STREAM] * (STANDARD_STREAM in inputs)
    for target in targets:
        for source in filter(None, [by_place.get(os.path.realpath(target)), *piped]):
            refuse_to_overwrite(source, target)
    for place, count in Counter(map(os.path.realpath, targets)).most_common(1):
        if count > 1:
            raise GramwalkError(f"Two outputs would both be {place}: rename one, or give the folder that holds both.")
