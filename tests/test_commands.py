import gzip
import json
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import asdict

import pytest
from conftest import COMMAND, S, linux_only, run

import gramwalk


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.gram")
    return tmp_path / "model.gram"


def on_terminal(*arguments):
    """What the program sends to a terminal."""
    import pty

    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while piece := os.read(ours, 4096):
                output += piece
        except OSError:  # the program has closed its end
            os.close(ours)
    return output.decode()


def test_the_main_job(texts, tmp_path, write):
    novel, other = tmp_path / "novel.gram", write("I was born on a Friday. It rained,\nand Peggotty wept.")
    run("train", texts / "david-copperfield.txt", "--tokenizer", "prose", "--order", 3, "--out", novel, check=True)
    done = run("generate", novel, "--temperature", 0.8, "--held-out", other, "--seed", 3)
    model = gramwalk.load(novel)
    walk = model.walk(temperature=0.8, seed=3)
    assert done.stdout.splitlines() == walk.sentences(5)
    assert dict(re.split("  +", line) for line in done.stderr.splitlines()) == {
        "live perplexity": f"{walk.live_perplexity:.2f}",
        "held-out perplexity": str(model.evaluate(other)),
        "vocabulary size": f"{model.vocabulary_size:,}",
        "tokens generated": str(walk.tokens),
    }


def test_train_takes_the_librarys_options(write, tmp_path, bytes_of):
    corpus, out = write("\n".join(S * 2)), tmp_path / "out.gram"
    flags = ["--smoothing", "add-k", "--k", 0.5, "--lowercase", "--max-words", 4, "--prune", 0, 0, 2]
    done = run("train", *flags, corpus, "-", "--out", out, stdin=gzip.compress(b"The End"))
    options = {"smoothing": "add-k", "k": 0.5, "lowercase": True, "max_words": 4, "prune": [0, 0, 2]}
    assert (done.returncode, done.stdout) == (0, "")
    assert out.read_bytes() == bytes_of(gramwalk.train([corpus, "The End"], **options))


def test_fallback_is_said_once_and_shown_by_info(write, tmp_path):
    assert run("train", write("\n".join(S)), "--out", tmp_path / "m").stderr.count("fallback discounts") == 1
    shown = run("info", tmp_path / "m", "--verify").stdout
    assert re.search(r"fallback orders +1  2  3\n.*checksum +correct", shown, re.DOTALL)


def test_evaluate(saved, model):
    expected = model.evaluate(["the fox sat"])
    assert json.loads(run("evaluate", saved, "-", "--json", stdin=b"the fox sat").stdout) == asdict(expected)
    done = run("evaluate", saved, "-", stdin=b"p q r s")
    assert "4 of 4 (100.0%)" in done.stdout
    assert "words are unknown" in done.stderr


def test_score_writes_a_line_for_each_line(saved, model):
    lines = ["the cat sat", "", "the fox\u2028sat", "a"]
    rows = run("score", saved, "--explain", stdin="\r\n".join(lines).encode()).stdout.splitlines()
    assert [float(row.split("\t")[0]) for row in rows] == pytest.approx(model.score_batch(lines), abs=1e-6)
    the, fox = (f"{row.log10:.4f}" for row in model.explain(lines[2])[:2])
    assert rows[2].split("\t")[2:6] == ["4", "1", f"[2] the {the}", f"[1?] fox {fox}"]


def test_score_answers_each_line_as_it_arrives(saved, model):
    with subprocess.Popen([*COMMAND, "score", saved], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for line in S:
            for piece in (line, "\n"):
                process.stdin.write(piece.encode())
                process.stdin.flush()
                time.sleep(0.05)
            assert float(process.stdout.readline().split()[0]) == pytest.approx(model.score(line), abs=1e-6)


def test_predict(saved, model):
    done = run("predict", saved, "fox cat", "--top", 2)
    rows = [(word, pytest.approx(float(p), rel=1e-5)) for p, word in map(str.split, done.stdout.splitlines())]
    assert model.predict("fox cat", top=2) == rows
    assert "does not know 'fox'" in done.stderr


def test_convert_through_standard_streams(saved, model, tmp_path):
    model.save(tmp_path / "model.arpa")
    assert run("convert", "-", "-", stdin=saved.read_bytes()).stdout == (tmp_path / "model.arpa").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train missing.txt --out m", "no file 'missing.txt'"),
        ("train text.txt", "Missing option '--out'"),
        ("train text.txt --out m -o 0", "order must be"),
        ("train text.txt --out m -o three", "not a valid integer"),
        ("train text.txt --out m --prune x", "not a valid integer"),
        ("train model.gram --out m", "not utf-8 text"),
        ("info text.txt", "not a gramwalk model"),
        ("info .", "Cannot read"),
        ("evaluate model.gram -", "is empty"),
        ("generate model.gram --temperature nan", "temperature must be"),
        ("generate model.gram --speed -1", "--speed"),
        ("generate model.gram --held-out missing.txt", "no file"),
        ("generate model.gram --top-k 0", "--top-k must be"),
        ("train text.txt --out new/", "no folder"),
        ("train text.txt --out m --prune=0 2 1", "never decrease"),
        ("walk", "No such command"),
    ],
)
def test_a_mistake_is_one_line(arguments, cause, saved, write):
    write("a b")
    done = run(*arguments.split(), cwd=saved.parent)
    assert (done.returncode > 0, done.stdout, len(done.stderr.splitlines())) == (True, "", 1)
    assert cause in done.stderr
    assert sorted(path.name for path in saved.parent.iterdir()) == ["model.gram", "text.txt"]


def test_an_empty_argument_is_not_the_current_folder(write, tmp_path):
    write("a b")
    assert "Expected the name of a file" in run("train", "", "--out", "m", cwd=tmp_path).stderr


def test_training_never_overwrites_its_standard_input(write):
    corpus = write("a b")
    with corpus.open() as file:
        done = subprocess.run([*COMMAND, "train", "-", "--out", corpus], stdin=file, capture_output=True)
    assert (done.returncode, corpus.read_text()) == (1, "a b")


def test_text_cannot_command_a_terminal(tmp_path):
    word = "\x1b]0;[red]\x07\x9b"
    gramwalk.train([word] * 3, out=tmp_path / "m")
    for command, *options in (["generate", "--temperature", 0], ["predict", ""], ["score", "--explain"]):
        assert "\\x1b]0;[red]\\x07\\x9b" in run(command, tmp_path / "m", *options, stdin=word.encode()).stdout


def test_help_does_not_import_the_engine():
    script = "import sys; from gramwalk.cli.main import run; run(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_compiling_is_announced_and_happens_once(saved, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def messages():
        command = [*COMMAND, "convert", saved, tmp_path / "out.arpa"]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr

    assert (messages().count("Compiling"), messages()) == (1, "")
    for entry in (tmp_path / "cache").rglob("*.nb?"):
        entry.write_bytes(b"damaged")
    assert (messages().count("Compiling"), messages()) == (1, "")


@linux_only
def test_a_file_that_is_written_to_a_terminal_cannot_command_it(write):
    assert "\\x1b[2J\t1" in on_terminal("count", write("\x1b[2J"))


@linux_only
def test_on_a_terminal_words_appear_one_by_one_above_the_figures(tmp_path):
    gramwalk.train(["one [red] \x1b[9m four"] * 3, out=tmp_path / "m")
    shown = on_terminal("generate", tmp_path / "m", "--temperature", 0, "--sentences", 1, "--speed", 3)
    frames = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", shown)
    assert "\x1b[9m" not in shown
    assert re.search(r"one \[red\]\s+live perplexity +1\.\d\d\s+held-out.*\s+vocab.*\s+tokens generated +2", frames)
    assert "one [red] \\x1b[9m four\r\n" in frames
    assert frames.split()[-1] == "5"


@linux_only
def test_a_full_disk_names_the_folder_and_keeps_the_previous_model(saved, write):
    import resource

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    before, corpus = saved.read_bytes(), write("\n".join(S))
    done = run("train", corpus, "--smoothing", "add-k", "--out", saved, preexec_fn=limit_files)
    assert (done.returncode, done.stderr) == (1, f"Error: Cannot write model.gram in {saved.parent}: File too large.\n")
    assert (saved.read_bytes(), set(saved.parent.iterdir())) == (before, {saved, corpus})


@linux_only
@pytest.mark.parametrize("is_compiling", [False, True])
def test_ctrl_c_stops_training_and_leaves_no_file(is_compiling, tmp_path):
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(tmp_path / "cache")} if is_compiling else {})
    (tmp_path / "out").mkdir()
    command = [*COMMAND, "train", "-", "--out", tmp_path / "out" / "m"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as process:
        process.stdin.write(b"a b c\n" * 11_000)  # more than a pipe holds, so it has begun to read
        process.stdin.flush()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 130
        assert b"Traceback" not in process.stderr.read()
    assert not list((tmp_path / "out").iterdir())


@linux_only
def test_a_closed_pipe_ends_quietly(saved):
    command = [*COMMAND, "generate", saved, "--sentences", str(10**9)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(timeout=60) == 1
        assert b"Error" not in process.stderr.read()


def test_generating_says_when_it_went_round_in_circles(tmp_path):
    gramwalk.train(["a a a a a a"], order=2, out=tmp_path / "model.gram")
    assert "5 of 5 sentences were cut off" in run("generate", tmp_path / "model.gram", "--temperature", 0).stderr
    assert "cut off" not in run("generate", tmp_path / "model.gram", "--seed", 0).stderr


@pytest.mark.parametrize(("known", "typed"), [("don’t", "don't"), ("don't", "don’t")])
def test_other_quotation_marks_are_named_as_the_cause(known, typed, write, tmp_path):
    gramwalk.train([f"I {known} know."], tokenizer="prose", out=(path := tmp_path / "model.gram"))
    assert f"it knows {known!r}" in run("predict", path, f"I {typed}").stderr
    assert f"where the model knows {known!r}" in run("evaluate", path, write(f"I {typed} know.")).stderr
    assert "quotation" not in run("evaluate", path, write(f"I {known} care.")).stderr


def test_training_on_running_text_suggests_prose(write, tmp_path):
    text = "It was late, and cold, and the\nlamps, one by one, went out.\n"

    def notes(content, *options):
        return run("train", write(content), "--out", tmp_path / "m.gram", *options).stderr

    assert "and 'cold,' as a word. For running text, such as a book, add --tokenizer prose." in notes(text)
    assert "prose" not in notes(text, "--tokenizer", "words") + notes(text.replace(",", " ,"))
