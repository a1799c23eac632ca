"""The array type of annotations, and the one thing done to every finished array."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def frozen(array: Array) -> Array:
    """A read-only view. Kernels compile once for these, whether they come from memory or from a mapped file."""
    view = array.view()
    view.flags.writeable = False
    return view
