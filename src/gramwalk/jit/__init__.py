"""Compiling Python to machine code with Numba.

Kernels only loop: they allocate nothing, raise nothing and check no bounds. Python does those around them.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from gramwalk.jit.cache import cache_for

F = TypeVar("F", bound=Callable[..., Any])

# In a kernel, `int` and `float` would keep an array element's narrow or unsigned type.
as_int: Callable[[Any], int] = cast(Any, np.int64)
as_float: Callable[[Any], float] = cast(Any, np.float64)

# Without Numba's runtime (`_nrt`), passing an array on costs no reference counting.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: F, nogil: bool = True) -> F:
    """Compile on first use, cache on disk, and run without the GIL."""
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
    dispatcher._cache = cache_for(function)
    return cast(F, dispatcher)


def brief_kernel(function: F) -> F:
    """A kernel that is over sooner than the GIL could be released."""
    return kernel(function, nogil=False)


def inlined(function: F) -> F:
    """A piece of a kernel, compiled into its callers. Python cannot call it."""
    return cast(F, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))


def unchecked(kernel: Callable[..., Any], *examples: object) -> Callable[..., Any]:
    """A kernel's machine code for arguments like these, to call with no test of their types."""
    return cast(Callable[..., Any], cast(Any, kernel).compile(tuple(map(numba.typeof, examples))))
