import doctest
import json
import re
import shlex
from pathlib import Path

import pytest
from conftest import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = re.compile(r"^```sh$|^>>> ", re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLES.search(p.read_text("utf-8"))], ids=lambda p: p.name)
def test_examples(page, write, tmp_path, monkeypatch):
    write("I was born on a Friday. It was a dark\nnight, and it was a cold one.", "novel.txt")
    write("It was a Friday.", "other.txt"), write("the valve was cold", "domain.txt")
    write("weather today\t900\nweather tomorrow\t40\n", "queries.tsv")
    write("".join(json.dumps({"text": "It was" + " a night" * count}) + "\n" for count in range(10)), "crawl.jsonl")
    monkeypatch.chdir(tmp_path)
    for command in "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)).splitlines():
        done = run(*shlex.split(command)[1:])
        assert done.returncode == 0, done.stderr
    assert not doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
