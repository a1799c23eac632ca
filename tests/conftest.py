import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from driving import launch
from playwright.sync_api import sync_playwright

import gramwalk

pytest.register_assert_rewrite("tab")

S = ["the cat sat", "the dog sat", "a cat ran"]
SMOOTHERS = ["kneser-ney", "add-k", "witten-bell", "absolute", "katz"]
COMMAND = [sys.executable, "-m", "gramwalk"]
SHARED = Path(__file__).parents[2] / "shared" / "data"

KENLM_FILES = Path(__file__).parent / "kenlm_files"
BINARIES = ["probing", "rest", "trie", "quantised", "array", "quantised-array"]

needs_kenlm_programs = pytest.mark.skipif(not shutil.which("lmplz"), reason="KenLM's programs are not on PATH")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals, limits or terminals")


def random_lines(seed, lines=40, words=12, longest=9):
    """Sentences over `w0`, `w1`, ... with Zipf's frequencies."""
    generator = random.Random(seed)
    names, weights = [f"w{rank}" for rank in range(words)], [1 / (rank + 1) for rank in range(words)]
    return [" ".join(generator.choices(names, weights, k=generator.randint(1, longest))) for _ in range(lines)]


def run(*arguments, stdin=b"", **options):
    """Run the real program. Its output is decoded."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, **options)
    done.stdout, done.stderr = (stream.decode().replace("\r\n", "\n") for stream in (done.stdout, done.stderr))
    done.stderr = "".join(line for line in done.stderr.splitlines(True) if "first use only" not in line)
    return done


@pytest.fixture
def bytes_of(tmp_path):
    def saved(model):
        model.save(tmp_path / "bytes.gram")
        return (tmp_path / "bytes.gram").read_bytes()

    return saved


@pytest.fixture
def write(tmp_path):
    def written(content, name="text.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return written


@pytest.fixture(scope="session")
def model():
    return gramwalk.train(S, order=3)


@pytest.fixture(scope="session")
def penn():
    import treebank

    return {part: treebank.penn[part].splitlines() for part in ("train", "test")}


@pytest.fixture(scope="session")
def penn_model(penn):
    return gramwalk.train(penn["train"], order=4)


@pytest.fixture(scope="session")
def texts():
    if not SHARED.is_dir():
        pytest.skip("the shared test data is not beside the checkout")
    return SHARED / "text"


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    with launch(playwright) as launched:
        yield launched
