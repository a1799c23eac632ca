"""The real program, short of memory or disk, and stopped half-way."""

import re
import resource
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from conftest import COMMAND, linux_only, run

import gramwalk
from gramwalk import GramwalkError, memory

pytestmark = linux_only


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """3M tokens, whose model of order 5 has 190 MB."""
    words = np.random.default_rng(0).zipf(1.2, (150_000, 20)) % 50_000
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text("".join(" ".join(map(str, line)) + "\n" for line in words.tolist()))
    gramwalk.train(path, 5, out=path.with_suffix(".gram"))
    return path


def peak_of(*arguments, **options):
    """The program's messages and its peak resident memory, as the system last gave it."""
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options) as process:
        peak = 0
        while process.poll() is None:
            with open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
                peak = max([peak, *(1024 * int(size) for size in re.findall(r"VmHWM:\s+(\d+)", status.read()))])
            time.sleep(0.005)
        return process.stderr.read(), peak


@pytest.mark.parametrize("name", ["out.gram", "out.arpa", "out.gram.zst"])
def test_the_size_that_a_refusal_names_is_enough_and_is_kept_to(name, corpus, tmp_path, monkeypatch):
    arguments = "train", "-", "-o", 5, "--out", tmp_path / name, "--memory"
    if name == "out.arpa":  # the compiler's memory counts too
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty"))
    size = re.search(
        r"too little.* words need --memory (\d+M)", run(*arguments, "9M", stdin=corpus.read_bytes()).stderr
    )[1]
    with corpus.open() as source, subprocess.Popen("cat", stdin=source, stdout=subprocess.PIPE) as pipe:
        messages, peak = peak_of(*arguments, size, stdin=pipe.stdout)
    assert "Wrote" in messages
    assert memory.bytes_in(size) / 3 < peak <= memory.bytes_in(size) < 350 << 20
    lines = corpus.read_text().splitlines()[::100]
    expected = gramwalk.load(corpus.with_suffix(".gram")).score_batch(lines)
    assert gramwalk.load(tmp_path / name).score_batch(lines).tolist() == expected.tolist()


def test_lmplz_takes_its_memory_and_its_prefix(tmp_path):
    words = " ".join(map(str, range(1_500_000))).encode()
    assert "420M of memory is too little" in run("lmplz", "-o", 2, "-S", 420 * 1024, stdin=words).stderr
    assert "There is no folder absent" in run("lmplz", "-o", 2, "-T", "absent/lm", stdin=b"a b", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("line", "files"),
    [
        (
            "0::/job/step",
            {"job/memory.max": 300 << 20, "job/memory.stat": "anon 1048576\nfile 9", "job/step/memory.max": "max"},
        ),
        ("4:memory:/docker/7", {"memory/memory.limit_in_bytes": 300 << 20, "memory/memory.stat": "total_rss 1048576"}),
    ],
)
def test_a_containers_limit_counts(line, files, write, tmp_path, monkeypatch):
    for name, content in files.items():
        write(str(content), name)
    monkeypatch.setattr(memory, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", write(f"1:cpu:/\n{line}\n"))
    assert (memory.available(), memory.bytes_in("50%")) == (299 << 20, 150 << 20)


@pytest.mark.parametrize("size", ["500", "lots", "-1G", 0, 1.5])
def test_sizes_that_are_refused(size):
    with pytest.raises(GramwalkError, match="memory must be"):
        gramwalk.train(["a"], memory=size)


def training(corpus, folder):
    return [*COMMAND, "train", corpus, "-o", "5", "--memory", "350M", "--out", folder / "out.gram"]


@pytest.mark.parametrize("room", [100_000, 100_000_000])
def test_a_full_disk_leaves_the_previous_model(room, corpus, write, tmp_path):
    """A limit on the size of a file stands in for it: the first temporary file meets one, and the model the other."""
    out = write("before", "out.gram")
    done = subprocess.run(
        training(corpus, tmp_path),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert re.fullmatch(rf"Error: Cannot work in {tmp_path} .*make room.*", done.stderr.splitlines()[-1])
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "before")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_leaves_the_previous_model_and_nothing_that_stays(stop, corpus, write, tmp_path):
    out = write("before", "out.gram")
    with subprocess.Popen(training(corpus, tmp_path), stderr=subprocess.PIPE, text=True) as process:
        while len(list(tmp_path.glob(".gramwalk-*/*"))) < 10 and process.poll() is None:
            time.sleep(0.002)
        psutil.Process(process.pid).suspend()
        gramwalk.train(["another run"], temp_dir=tmp_path)
        assert list(tmp_path.glob(".gramwalk-*/*"))  # it leaves a living run's files alone
        process.send_signal(stop)
        process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.stderr.read()
    if stop == signal.SIGKILL:
        assert len(list(tmp_path.iterdir())) > 1
        gramwalk.train(["the next run"], temp_dir=tmp_path)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "before")


@pytest.mark.parametrize(
    ("arguments", "opening", "complaint"),
    [
        ("train - --out m.gram", "", "a line of over 268,435,456 characters"),
        ("count - --field text", '{"text": "', "a line of over 268,435,456 characters"),
        ("count - --field text", "id,text\n1,", "a line of over 268,435,456 characters"),
        ("train - --out m.gram -o 65", "", "from 1 to 64"),
        ("info -", "\\data\\\nngram 1=999999999999\n\\1-grams:\n", "a line of over 1,048,576 bytes"),
    ],
)
def test_endless_input_is_refused_within_a_cap_on_memory_and_time(arguments, opening, complaint, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    endless = ["sh", "-c", """printf %s "$0"; yes word | tr '\\n' ' '""", opening]
    with subprocess.Popen(endless, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as source:
        command = [*COMMAND, *arguments.split()]
        done = subprocess.run(
            command, stdin=source.stdout, capture_output=True, text=True, preexec_fn=cap, cwd=tmp_path
        )
    assert complaint in done.stderr
