"""Set up gramwalk in .venv beside this file, and run something there. Needs only Python 3.11 or newer.

python start.py demo [TEXT]    train on nine tenths of a text, write sentences, and measure the last tenth
python start.py test [ARGS]    run the tests
python start.py lint           run ruff, mypy and import-linter
python start.py bench [ARGS]   run the benchmarks
python start.py ARGS           run `gramwalk ARGS`
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: object, folder: Path | None = None) -> None:
    if status := subprocess.call([PROGRAMS / program, *map(str, arguments)], cwd=folder):
        sys.exit(status)


def install(extra: str = "") -> None:
    """Install the package with an extra, unless that was done since its requirements last changed."""
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = ENVIRONMENT / f"installed-{extra}-{hashlib.sha256(requirements).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True)
    package = f".[{extra}]" if extra else "."
    run("python", "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", package, folder=ROOT)
    stamp.touch()


def demo(text: str | None = None) -> None:
    """Without a text, it uses the language reference that comes with Python."""
    from pydoc_data.topics import topics

    lines = (Path(text).read_bytes() if text else "\n\n".join(topics.values()).encode()).splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        training, held_out, model = (Path(folder, name) for name in ("training.txt", "held-out.txt", "demo.gram"))
        training.write_bytes(b"".join(lines[: len(lines) * 9 // 10]))
        held_out.write_bytes(b"".join(lines[len(lines) * 9 // 10 :]))
        run("gramwalk", "train", training, "--tokenizer", "prose", "--out", model)
        run("gramwalk", "generate", model, "--temperature", 0.8, "--held-out", held_out)


def main(arguments: list[str]) -> None:
    match arguments:
        case []:
            print(__doc__)
        case ["demo"] | ["demo", _]:
            install()
            demo(*arguments[1:])
        case ["test", *rest]:
            install("test")
            run("pytest", *rest, folder=ROOT)
        case ["lint"]:
            install("lint")
            for command in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]):
                run(*command, folder=ROOT)
        case ["bench", *rest]:
            install("benchmark")
            run("python", ROOT / "benchmarks" / "run.py", *rest)
        case _:
            install()
            run("gramwalk", *arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except OSError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
