"""Temporary folders that never pile up: each is locked while in use, and a later run removes any that is not."""

import os
import secrets
import shutil
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from gramwalk.errors import GramwalkError
from gramwalk.files import STANDARD_STREAM, FileName, as_path, is_replaceable

PREFIX, LOCK = ".gramwalk-", ".lock"
ATTEMPTS = 10  # to remove a folder, for tasks that are still running may add to it

_open: set[Path] = set()  # this process's own


class Workspace:
    """A hidden folder in `parent`, which is made on first use and removed on leaving the `with` block."""

    def __init__(self, parent: Path) -> None:
        if not os.path.isdir(parent):  # noqa: PTH112 (Path's own method raises on some names)
            raise GramwalkError(f"There is no folder {parent} for temporary files: create it first.")
        self._folder = parent.resolve() / f"{PREFIX}{secrets.token_hex(8)}"
        self._cleanup, self._making, self._is_made = ExitStack(), threading.Lock(), False

    def __enter__(self) -> Self:
        for lock in self._folder.parent.glob(f"{PREFIX}{'[0-9a-f]' * 16}{LOCK}"):
            with suppress(OSError), _locked(lock):  # a timeout is an OSError: its run is alive
                _remove(lock.with_suffix(""))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def folder(self) -> Path:
        with self._making:
            if not self._is_made:
                try:
                    self._cleanup.enter_context(_locked(self._folder.with_suffix(LOCK)))
                    self._cleanup.callback(_remove, self._folder)
                    self._folder.mkdir(0o700)
                except OSError as error:
                    raise unusable(self._folder, error) from error
                _open.add(self._folder)
                self._is_made = True
        return self._folder


def workspace_for(temp_dir: FileName | None, out: Path | None) -> Workspace:
    return Workspace(default_place(out) if temp_dir is None else as_path(temp_dir))


def default_place(out: Path | None) -> Path:
    """With the output, because the system's temporary folder is often small, or lies in memory."""
    if out and out != STANDARD_STREAM and out.is_dir():
        return out
    if out and is_replaceable(out):
        return out.resolve().parent
    with suppress(FileNotFoundError):  # where nothing is writable, a job that needs no files must still run
        return Path(tempfile.gettempdir())
    return Path()


def is_own(folder: Path) -> bool:
    return folder in _open


def remove_all() -> None:
    """For a process that is about to end without unwinding."""
    for folder in list(_open):
        _remove(folder)


def unusable(folder: Path, error: OSError) -> GramwalkError:
    if isinstance(error, FileNotFoundError):
        return GramwalkError(f"{folder} has vanished, or is not shared by all machines: name another with --temp-dir.")
    return GramwalkError(
        f"Cannot work in {folder.parent} ({error.strerror or error}): make room there, or use another folder."
    )


def _locked(path: Path) -> ExitStack:
    from filelock import FileLock

    held = ExitStack()
    held.enter_context(FileLock(path, blocking=False, thread_local=False))
    return held


def _remove(folder: Path) -> None:
    for _ in range(ATTEMPTS):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():  # or else the lock stays, so that a later run tries again
            _open.discard(folder)
            with suppress(OSError):
                folder.with_suffix(LOCK).unlink()
            return
