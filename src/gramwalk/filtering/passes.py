"""The tasks of filtering, which threads or a cluster's workers run.

With a bound, one pass marks and writes. To keep a fraction, the first puts the marks in a file, and the second writes.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gramwalk.errors import GramwalkError
from gramwalk.files import is_replaceable, plain_suffix, reading, writing
from gramwalk.filtering.cuts import Cut
from gramwalk.filtering.marks import MARKS, Marked, Marker
from gramwalk.filtering.outputs import output_to
from gramwalk.filtering.summary import Census
from gramwalk.storage import FileArray, new_file
from gramwalk.text.records import Reading, Records


class Input(NamedTuple):
    path: Path
    name: str
    cut: Cut
    marks: FileArray | None = None  # once the first pass has made them
    stamp: tuple[int, int] | None = None  # its size and time then


class Passes(NamedTuple):
    marker: Marker
    how: Reading

    def mark(self, folder: Path, source: Input, threads: int) -> tuple[Input, Census]:
        if not is_replaceable(source.path):
            source = source._replace(path=_copied(source.path, folder))
        census, file, stamp = Census(bool(self.marker.against)), new_file(folder), _stamp(source.path)
        records = Records(source.path, self.how, name=source.name)
        for marked in self.marker.marked(records, threads):
            with file.opened("ab") as opened:
                opened.write(marked.marks.data)
            census.count(records, marked)
        return source._replace(marks=FileArray(file, MARKS, int(census.statuses.sum())), stamp=stamp), census

    def write(self, task: tuple[list[Input], Path | None], threads: int) -> tuple[int, Census]:
        """Gives how many were kept, and a census of the inputs that had no marks yet."""
        sources, target = task
        kept, census = 0, Census(bool(self.marker.against))
        if target:
            with suppress(OSError):  # writing says what is wrong
                target.parent.mkdir(parents=True, exist_ok=True)
        with output_to(target, self.marker.added) if target else nullcontext() as output:
            for source in sources:
                records, cut = Records(source.path, self.how, name=source.name), replace(source.cut)
                for marked in self._marked(records, source, threads):
                    if source.marks is None:
                        census.count(records, marked)
                    kept += int((keeps := cut.keeps(marked.marks)).sum())
                    if output:
                        output.write(records, marked, keeps)
        return kept, census

    def _marked(self, records: Records, source: Input, threads: int) -> Iterator[Marked]:
        if source.marks is None:
            yield from self.marker.marked(records, threads)
            return
        done = 0
        for batch in records.batches([], whole=True):
            marks = np.asarray(source.marks[done : (done := done + len(batch.numbers))])
            if len(marks) == len(batch.numbers):
                yield Marked(batch, marks)
        if done != len(source.marks) or _stamp(source.path) != source.stamp:
            raise GramwalkError(f"{source.name} changed while it was being filtered: try again when it is complete.")


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


def _copied(pipe: Path, folder: Path) -> Path:
    """So that it can be read twice. The copy goes with the folder."""
    copy = folder / f"{secrets.token_hex(8)}{plain_suffix(pipe)}"
    with reading(pipe) as source, writing(copy) as target:
        shutil.copyfileobj(source, target)
    return copy
