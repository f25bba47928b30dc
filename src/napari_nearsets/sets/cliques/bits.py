"""Sets of vertices as rows of 64-bit words, and the processor's instructions for them."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from ...core.kernels import bare_step

Words: TypeAlias = NDArray[np.int64]
Pointer: TypeAlias = Any


def _count_bits(typing_context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


def _lowest_bit(typing_context: Any, word: Any) -> Any:
    never_zero = ir.Constant(ir.IntType(1), 1)
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], never_zero)


def _without_lowest(typing_context: Any, word: Any) -> Any:
    # Written in Python, word - 1 would be a signed overflow when only the top bit is set.
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], args[0].type(1)))

    return types.int64(types.int64), emit


def _pointer(typing_context: Any, start: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = args[0]
        if isinstance(start, types.Array):
            address = context.make_array(start)(context, builder, address).data
        return builder.gep(address, [args[1]])

    return types.CPointer(start.dtype)(start, types.int64), emit


count_bits: Any = intrinsic(_count_bits)
lowest_bit: Any = intrinsic(_lowest_bit)
without_lowest: Any = intrinsic(_without_lowest)
pointer: Any = intrinsic(_pointer)
"""`pointer(array, k)` or `pointer(other_pointer, k)`: C's `&array[k]`.

A search node touches a few dozen words, and slicing an array would cost more than that.
"""


@bare_step
def words_for(count: int) -> int:
    return (count + 63) >> 6


@bare_step
def add(bits: Pointer, vertex: int) -> None:
    bits[vertex >> 6] |= 1 << (vertex & 63)


@bare_step
def discard(bits: Pointer, vertex: int) -> None:
    bits[vertex >> 6] &= ~(1 << (vertex & 63))


@bare_step
def has(bits: Pointer, vertex: int) -> int:
    present: int = (bits[vertex >> 6] >> (vertex & 63)) & 1
    return present


@bare_step
def count_common(first: Pointer, second: Pointer, width: int) -> int:
    count: int = count_bits(first[0] & second[0])
    if width == 2:  # most nodes have one or two words, and entering a vectorised loop is slow
        count += count_bits(first[1] & second[1])
    elif width > 2:
        for k in range(1, width):
            count += count_bits(first[k] & second[k])
    return count


@bare_step
def pop_lowest(bits: Pointer, width: int) -> int:
    """Take the lowest vertex out of a set; -1 if it is empty."""
    for k in range(width):
        if bits[k]:
            vertex: int = 64 * k + lowest_bit(bits[k])
            bits[k] = without_lowest(bits[k])
            return vertex
    return -1


def pack(flags: NDArray[np.bool_], width: int) -> Words:
    """The last axis of `flags` as `width` words."""
    packed = np.zeros((*flags.shape[:-1], 8 * width), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view(np.int64)


def unpack(words: Words, count: int) -> NDArray[np.uint8]:
    as_bytes = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, count=count, bitorder="little")
