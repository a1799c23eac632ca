"""Build the corpora, and print gramwalk's figures beside its peers'. docs/benchmarks.md has the method."""

import argparse
import shutil
import tempfile
from pathlib import Path

import adapting
import engine
import page
import replacing
import scaling
from measuring import print_header

PARTS = {
    part.__name__: part
    for part in (
        engine.training,
        engine.scoring,
        engine.tokenizers,
        engine.generating,
        engine.starting,
        replacing.replacing,
        adapting.filtering,
        adapting.adapting,
        scaling.budget,
        scaling.tenfold,
        scaling.cluster,
        page.exploring,
    )
}
PROGRAMS = ("lmplz", "build_binary", "query", "apt-get", "/usr/bin/time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    default = Path(tempfile.gettempdir(), "gramwalk-benchmarks")
    parser.add_argument("--folder", type=Path, default=default, help="where to keep corpora and models (50 GB)")
    arguments = parser.parse_args()
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        parser.error(f"these programs are not on PATH: {', '.join(missing)}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print_header()
    for name in arguments.only:
        PARTS[name](arguments.folder)


if __name__ == "__main__":
    main()
