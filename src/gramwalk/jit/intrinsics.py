"""Machine operations that Numba does not offer. Only kernels can call them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

Definition = tuple[Any, Callable[..., Any]]  # a signature, and the function that emits its instructions

intrinsic: Callable[[Callable[..., Definition]], Callable[..., Any]] = numba_intrinsic(prefer_literal=True)

INT32, INT64 = ir.IntType(32), ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """A pointer to `kind` at element `arguments[1]` of the contiguous array or bytes `arguments[0]`."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Definition:
    """Start fetching `array.flat[index]` into the cache. An index out of bounds is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INT32(0), INT32(3), INT32(1)])  # to read, keep close, data

    return types.void(array, types.int64), emit


@intrinsic
def load_eight(_: Any, data: Any, index: Any) -> Definition:
    """The eight bytes from `data[index]` on, as one uint64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, INT64), align=1)

    return types.uint64(data, types.int64), emit


@intrinsic
def store_eight(_: Any, data: Any, index: Any, value: Any) -> Definition:
    """Write a uint64 to the eight bytes from `data[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, INT64), align=1)

    return types.void(data, types.int64, types.uint64), emit


@intrinsic
def bytes_between(_: Any, data: Any, index: Any, low: Any, high: Any) -> Definition:
    """An int64 whose bit i says whether `data[index + i]` is from `low` to `high`, which are constants."""
    vector = ir.VectorType(ir.IntType(8), 64)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, signature, arguments, vector), align=1)
        above_low = builder.sub(values, vector([low.literal_value] * 64))
        inside = builder.icmp_unsigned("<=", above_low, vector([high.literal_value - low.literal_value] * 64))
        return builder.bitcast(inside, INT64)

    return types.int64(data, types.int64, low, high), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Definition:
    """The index of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def stack_array(_: Any, size: Any, dtype: Any) -> Definition:
    """An uninitialised array of constant size that lasts until the calling function returns."""
    array_type = types.Array(dtype.instance_type, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.get_data_type(array_type.dtype)
        step = INT64(context.get_abi_sizeof(element))
        data = cgutils.alloca_once(builder, element, size=size.literal_value)
        array = context.make_array(array_type)(context, builder)
        shape = [INT64(size.literal_value)]
        context.populate_array(array, data=data, shape=shape, strides=[step], itemsize=step, meminfo=None)
        return array._getvalue()

    return array_type(size, dtype), emit
