"""Helpers for compiled code: Numba decorators, pointers and random numbers.

The forest's kernels index plain pointers. That compiles several times faster than arrays do, and
runs without a test for a negative index. There are no bounds checks, so the caller must pass arrays
of the right sizes.

Numba recompiles a cached kernel only when the kernel's own file changes, so delete `__pycache__`
after editing this file.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

Pointer = Any
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
"""`_nrt` is Numba's private switch for reference counting, which slows the forest by a third."""
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inlined: Any = njit(**OPTIONS, **_INLINED)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Decorate a function so that Numba compiles it on first use and caches it on disk.

    The cache is beside the source file, or else in the user's cache folder.
    """
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # No cache folder is writable, so each process compiles it again.
        return njit(**options)(function)


def kernel(function: Callable[..., None]) -> Any:
    """Like `compiled`, but faster, for a function that allocates no arrays."""
    return compiled(function, nogil=True, **OPTIONS)


def _pointer(typing: Any, array: Any) -> Any:
    """`pointer(array)`: the address of a C-contiguous array's first item."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


def _offset(typing: Any, start: Any, items: Any) -> Any:
    """`offset(start, items)`: the address that is `items` items past `start`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return start(start, types.int64), emit


def _lowest_bit(typing: Any, word: Any) -> Any:
    """`lowest_bit(word)`: the position of an integer's lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return word(word), emit


pointer: Any = intrinsic(_pointer)
offset: Any = intrinsic(_offset)
lowest_bit: Any = intrinsic(_lowest_bit)


@inlined
def random(seed: int, k: int) -> Any:
    """The k-th number of the stream `seed`, by SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = np.uint64(seed) + np.uint64(k + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))


@inlined
def below(limit: int, bits: int) -> int:
    """A random integer in [0, limit), made from the low 32 of the random `bits`."""
    return (bits & 0xFFFFFFFF) * limit >> 32


@inlined
def bootstrap(drawn: Pointer, distinct: int, repeated: Pointer, size: int, seed: int) -> None:
    """Resample the `size` items of `repeated` with replacement, and count each value in `drawn`.

    The values are integers below `distinct`.
    """
    for k in range(distinct):
        drawn[k] = 0
    for k in range(0, size, 2):
        bits = random(seed, k)
        drawn[repeated[below(size, bits)]] += 1
        drawn[repeated[below(size, bits >> 32)]] += k + 1 < size


@inlined
def halfway(low: float, high: float) -> float:
    """A split point that has `low` on or below it, and `high` above."""
    middle = low / 2 + high / 2
    return middle if middle < high else low
