"""Timing commands and calls side by side, and printing the results as a table."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

GRAMWALK = Path(sys.executable).with_name("gramwalk")


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def run(*command: object, stdin: Path | str = os.devnull, **environment: str) -> Run:
    """Time a whole process. GNU time reports its memory, because a child inherits its parent's peak."""
    with Path(stdin).open("rb") as source:
        start = time.perf_counter()
        arguments = ["/usr/bin/time", "-f", "\n%M", *map(str, command)]
        done = subprocess.run(arguments, stdin=source, capture_output=True, text=True, env=os.environ | environment)
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Run(seconds, 1024 * int(done.stderr.split()[-1]), done.stdout)


def timed(call: Callable[[], object]) -> Callable[[], float]:
    def seconds() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return seconds


def medians(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """Each contender's median. They take turns, so that a slow spell of the machine falls on all."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def print_header() -> None:
    print("| Work | gramwalk | Peer | Result | Target | Met |\n|---|---|---|---|---|---|")


def print_row(work: str, ours: str, peer: str, result: str, target: str, is_met: bool) -> None:
    print(f"| {work} | {ours} | {peer} | {result} | {target} | {'yes' if is_met else 'NO'} |", flush=True)


def print_race(work: str, ours: float, peer: str, theirs: float, unit: str, target: float) -> None:
    """A row for two times, where the peer's should be `target` times ours."""
    ratio = theirs / ours
    print_row(
        work, f"{ours:.3g} {unit}", f"{peer}: {theirs:.4g} {unit}", f"{ratio:.1f}×", f"{target}×", ratio >= target
    )


def print_limit(work: str, ours: float, unit: str, limit: float) -> None:
    print_row(work, f"{ours:.3g} {unit}", "", "", f"at most {limit} {unit}", ours <= limit)
