"""How numba compiles this package's kernels, and how an interface hears that it does."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event

from .cache import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = "napari_nearsets"

COMPILING = "Compiling for this computer (first use only)…"


def _compiler(*, is_kept: bool = True, **options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        # NumPy's error model drops the test for division by zero, which would keep loops scalar.
        compiled = numba.njit(
            function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
        )
        if is_kept:
            with suppress(RuntimeError):  # If no folder can be written, each run compiles anew.
                compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return compile_lazily


kernel = _compiler()
"""Compile on first call, keep the result on disk, and run without the GIL."""
bare_kernel = _compiler(_nrt=False)
"""A kernel that allocates nothing. It counts no references, and compiles in half the time."""
summing_kernel = _compiler(_nrt=False, fastmath={"reassoc", "contract"})
"""A bare kernel whose sums may be reordered and fused, for speed. NaN keeps its meaning."""
bare_step = _compiler(is_kept=False, _nrt=False, forceinline=True, no_cpython_wrapper=True)
"""A part of a bare kernel, which LLVM inlines. Python cannot call it."""
inlined = _compiler(inline="always")
"""A kernel's helper that is pasted into its caller, since passing arrays costs in a hot loop."""


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache that also sees changes to what a kernel takes from other files, unlike numba's."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        used = repr(list(_built_in(self._py_func, {self._py_func})))
        return super()._index_key(signature, codegen), fingerprint(used)


def _built_in(function: Any, seen: set[Any]) -> Iterator[object]:
    """Yield the constants and the code of other kernels that are compiled into a kernel."""
    names, scope = function.__code__.co_names, function.__globals__
    values = [scope[name] for name in names if name in scope]
    ours = [m for m in values if isinstance(m, ModuleType) and m.__name__.startswith(_PACKAGE)]
    values += [vars(module)[name] for module in ours for name in names if name in vars(module)]
    for value in values:
        if isinstance(value, int | float | str | tuple | np.ndarray | np.generic):
            yield value.tobytes() if isinstance(value, np.ndarray) else value
        elif (step := getattr(value, "py_func", None)) and step not in seen:
            seen.add(step)
            code = step.__code__
            yield code.co_code, code.co_names, step.__defaults__
            yield [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
            yield from _built_in(step, seen)


class _CompileListener(event.Listener):  # type: ignore[misc]
    """numba compiles under one lock, so the events of different threads never mix."""

    def __init__(self, notify: Callable[[bool], None]) -> None:
        self._notify, self._depth = notify, 0

    def on_start(self, compilation: Any) -> None:
        self._step(compilation, 1)

    def on_end(self, compilation: Any) -> None:
        self._step(compilation, -1)

    def _step(self, compilation: Any, change: int) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith(_PACKAGE):
            self._depth = max(0, self._depth + change)
            self._notify(self._depth > 0)


def watch_compiling(notify: Callable[[bool], None]) -> Any:
    """Give a context that tells `notify`, from any thread, whether one of our kernels compiles."""
    return event.install_listener("numba:compile", _CompileListener(notify))
