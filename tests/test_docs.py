import doctest
import re
import shlex
from pathlib import Path

import pytest
from conftest import run

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_python_examples(page):
    result = doctest.testfile(str(ROOT / page), module_relative=False, encoding="utf-8")
    assert (result.failed, result.attempted > 0) == (0, True)


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_command_examples(page, write, tmp_path):
    write("I was born on a Friday. It was a dark\nnight, and it was a cold one.", "novel.txt")
    write("It was a Friday.", "other.txt")
    commands = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL))
    assert commands
    for command in commands.splitlines():
        done = run(*shlex.split(command)[1:], cwd=tmp_path)
        assert done.returncode == 0, done.stderr
