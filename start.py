"""Set up gramwalk in .venv beside this file, and run something there. Needs only Python 3.11 or newer.

python start.py ARGS           run `gramwalk ARGS`, such as `explore`
python start.py test [ARGS]    run the tests
python start.py lint           run the linters and type checkers, for Python and for the page
python start.py bench [ARGS]   run the benchmarks
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: object, folder: Path | None = None) -> None:
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"}
    if status := subprocess.call([PROGRAMS / program, *map(str, arguments)], cwd=folder, env=environment):
        sys.exit(status)


def install(extra: str = "") -> None:
    """Install the package with an extra, unless that was done since its requirements or its page last changed."""
    patterns = ("pyproject.toml", "constraints.txt", "web/*.*", "web/src/**/*.*")
    sources = b"".join(path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    stamp, digest = ENVIRONMENT / f"installed-{extra}", hashlib.sha256(sources).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True)
    package = f".[{extra}]" if extra else "."
    run("python", "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", package, folder=ROOT)
    stamp.write_text(digest)


def install_browser() -> None:
    """The page's tests use the Chromium on PATH, or else Playwright's own. Debian's also brings its libraries."""
    if shutil.which("chromium"):
        return
    if shutil.which("apt-get") and platform.freedesktop_os_release()["ID"] == "debian" and os.geteuid() == 0:
        subprocess.run("apt-get update -qq && apt-get install -y -qq chromium", shell=True, check=True)
    else:
        run("playwright", "install", "chromium")


def main(arguments: list[str]) -> None:
    match arguments:
        case []:
            print(__doc__)
        case ["test", *rest]:
            install("test")
            install_browser()
            run("pytest", *rest, folder=ROOT)
        case ["lint"]:
            install("lint")
            for command in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]):
                run(*command, folder=ROOT)
            for command in (["ci", "--ignore-scripts", "--include=dev"], ["run", "check"]):
                run("npm", *command, folder=ROOT / "web")
        case ["bench", *rest]:
            install("benchmark")
            install_browser()
            run("python", ROOT / "benchmarks" / "run.py", *rest)
        case _:
            install()
            run("gramwalk", *arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
