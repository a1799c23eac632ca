"""Numba's disk cache, adapted to a package of many small kernels."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, NullCache

PACKAGE = Path(__file__).parent.parent


def cache_for(function: Callable[..., Any]) -> object:
    try:
        return _PackageCache(function)
    except RuntimeError:  # no cache folder is writable
        return _NoCache()


class _PackageCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only the kernel's own file, but kernels inline code from others.
        self._cache_file._source_stamp = _digest_of_kernel_sources()

    def load_overload(self, signature: object, context: object) -> object:
        # Numba would first import its whole compiler, which takes longer than a small command and is not needed.
        compiled = None
        try:
            compiled = self._load_overload(signature, context)
        except Exception:  # a damaged entry, which is compiled again
            with suppress(OSError):
                self.flush()
        if compiled is None:
            _announce("Compiling for this machine. This takes some seconds, on first use only.")
        return compiled

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(Exception):  # a full disk must not fail the job itself
            super().save_overload(signature, compiled)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: object, context: object) -> None:
        _announce("Compiling for this machine. To do so only once, set NUMBA_CACHE_DIR to a writable folder.")


@cache
def _digest_of_kernel_sources() -> bytes:
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"".join(s for s in sources if b"gramwalk.jit" in s or b"from numba" in s)).digest()


@cache
def _announce(message: str) -> None:
    logging.getLogger("gramwalk").info(message)
