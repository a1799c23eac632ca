"""Training within a budget of memory, on ten times the text, and on a cluster."""

import filecmp
import math
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

from distributed import Client
from engine import Setting
from measuring import GRAMWALK, Run, medians, print_limit, print_race, print_row, run

import gramwalk
from gramwalk import api, progress
from gramwalk.crews import local_cluster


def budget(folder: Path) -> None:
    large, peaks = Setting(folder, "large"), []
    large.train_ours()

    def ours() -> float:
        seconds, peak, _ = _train(large, "--memory", "500M")
        peaks.append(peak)
        return seconds

    def lmplz() -> float:
        return _lmplz(large, "500M", large.fresh("kenlm.arpa")).seconds

    our_time, *their_times = medians(3, ours, lmplz, large.build_binary)
    print_race("Large text at `--memory 500M`", our_time, "`lmplz -S 500M` + build_binary", sum(their_times), "s", 4)
    print_limit("Its peak memory", max(peaks) / 2**20, "MiB", 500)
    _print_sameness(large)
    large.fresh("kenlm.arpa")


def tenfold(folder: Path) -> None:
    """One round, for lmplz takes ten minutes."""
    large, tenfold = Setting(folder, "large"), Setting(folder, "tenfold")
    small_time = medians(3, lambda: _train(large, "--memory", "1G").seconds)[0]
    small = gramwalk.load(large.file("scaled.gram")).info
    ours, our_disk = _with_peak_disk(folder, partial(_train, tenfold, "--memory", "1G"))
    big, size = gramwalk.load(tenfold.file("scaled.gram")).info, tenfold.file("scaled.gram").stat().st_size
    tenfold.fresh("scaled.gram")
    theirs, their_disk = _with_peak_disk(folder, partial(_lmplz, tenfold, "1G", os.devnull))

    more = gramwalk.train([large.train, large.test], 5, tokenizer="exact").info
    power, real = (
        math.log(sum(info["ngrams"]) / sum(small["ngrams"]), info["tokens"] / small["tokens"]) for info in (big, more)
    )
    work = f"Tenfold text, of {sum(big['ngrams']) / 1e6:.0f}M n-grams: the power of the tokens by which they grow"
    print_row(work, f"{power:.2f}", f"real text: {real:.2f}", "", "no lower", power >= real)
    each, small_each = 1e9 * ours.seconds / big["tokens"], 1e9 * small_time / small["tokens"]
    times = f"{each:.0f} ns a token", f"large text: {small_each:.0f} ns a token", f"{each / small_each:.2f}"
    print_row("Tenfold text at `--memory 1G`", *times, "at most 1.5", each <= 1.5 * small_each)
    print_race("The same", ours.seconds, "`lmplz -S 1G` alone", theirs.seconds, "s", 2)
    print_limit("Its peak memory", ours.peak_bytes / 2**20, "MiB", 1024)
    disks = f"{our_disk / 1e9:.1f} GB", f"lmplz, without its output: {their_disk / 1e9:.1f} GB"
    work = f"Its peak disk, with the model of {size / 1e9:.1f} GB"
    print_row(work, *disks, f"{our_disk / their_disk:.2f}", "at most 1", our_disk <= their_disk)


def cluster(folder: Path) -> None:
    large = Setting(folder, "large")
    with local_cluster(2) as workers:
        contenders = large.train_ours, partial(_train, large, "--scheduler", workers.scheduler_address)
        local, remote = medians(5, *(lambda call=call: call().seconds for call in contenders))
        times = f"{remote:.3g} s", f"two threads: {local:.3g} s", f"{remote / local:.2f} of its time"
        print_row("Large text on two Dask workers", *times, "at most 1.5", remote <= 1.5 * local)
        _print_sameness(large)
        with Client(workers) as client:
            _print_stages(large, client)


def _print_stages(large: Setting, client: Client) -> None:
    """What an estimate for a larger job needs. Workers' reads and writes are as Linux counts them."""

    def spent() -> Counter:
        workers = client.run(_process_figures).values()
        return sum(map(Counter, workers), Counter(own=time.process_time(), clock=time.perf_counter()))

    stages, shards, current = {}, [], ["Reading", spent()]

    def listen(stage: str, *_: object) -> None:
        if stage != current[0]:
            now = spent()
            stages.setdefault(current[0], Counter()).update(now - current[1])
            current[:] = stage, now

    def divide(*arguments, divide=api.divide):
        division = divide(*arguments)
        shards.extend(sum(batch.size for batch in shard.batches) for shard in division.shards if shard.batches)
        return division

    token = progress.listener.set(listen)
    with patch.object(api, "divide", divide):
        model = gramwalk.train(large.train, 5, tokenizer="exact", scheduler=client, out=large.fresh("scaled.gram"))
    listen("")
    progress.listener.reset(token)
    large.fresh("scaled.gram")
    print("\n| Stage, for each token | Workers' ns | Client's ns | Bytes read | Bytes written |\n|---|---|---|---|---|")
    for stage, used in [*stages.items(), ("All", sum(stages.values(), Counter()))]:
        figures = 1e9 * used["seconds"], 1e9 * used["own"], used["read"], used["written"]
        print(f"| {stage} | {' | '.join(f'''{figure / model.info['tokens']:.0f}''' for figure in figures)} |")
    print(f"\nThe largest of {len(shards)} shards has {max(shards) * len(shards) / sum(shards):.2f} times the mean.\n")


def _process_figures() -> dict[str, float]:
    import psutil

    traffic = psutil.Process().io_counters()
    return {"seconds": time.process_time(), "read": traffic.read_chars, "written": traffic.write_chars}


def _train(setting: Setting, *options: object) -> Run:
    return run(
        GRAMWALK,
        "train",
        setting.train,
        "-o",
        5,
        "--tokenizer",
        "exact",
        "--out",
        setting.fresh("scaled.gram"),
        *options,
    )


def _lmplz(setting: Setting, memory: str, out: Path | str) -> Run:
    return run(
        "lmplz",
        "-o",
        5,
        "-S",
        memory,
        "-T",
        setting.folder,
        "--text",
        setting.train,
        "--arpa",
        out,
        "--discount_fallback",
    )


def _print_sameness(large: Setting) -> None:
    is_same = filecmp.cmp(large.file("scaled.gram"), large.file("gram"), shallow=False)
    print_row("Its bytes", "", "trained in memory", "the same" if is_same else "different", "the same", is_same)


def _with_peak_disk(folder: Path, job: Callable[[], Run]) -> tuple[Run, int]:
    """By the file system's free space, because lmplz's temporary files have no names."""
    least = before = shutil.disk_usage(folder).free
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while not running.done():
            least = min(least, shutil.disk_usage(folder).free)
            time.sleep(0.05)
    return running.result(), before - least
