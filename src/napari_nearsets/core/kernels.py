"""How numba compiles this package's kernels, and how an interface hears that it does."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's error model drops the test for division by zero, which would keep loops scalar.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

_PACKAGE = "napari_nearsets"

COMPILING = "Compiling for this computer (first use only)…"


def kernel(function: Function) -> Function:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    return _cached(function)


def bare_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It counts no references, and compiles in half the time."""
    return _cached(function, _nrt=False)


def summing_kernel(function: Function) -> Function:
    """A bare kernel whose sums may be reordered and fused, for speed. NaN keeps its meaning."""
    return _cached(function, _nrt=False, fastmath={"reassoc", "contract"})


def bare_step(function: Function) -> Function:
    """A part of a bare kernel, which LLVM inlines. Python cannot call it."""
    options = {
        "_nrt": False,
        "forceinline": True,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def inlined(function: Function) -> Function:
    """A kernel's helper that is pasted into its caller: passing arrays costs in a hot loop."""
    return _cached(function, inline="always")


def _cached(function: Function, **options: Any) -> Function:
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each run compiles for itself
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba's own sees a change to a kernel's file, but not to what it takes from other files."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        used = repr(list(_built_in(self._py_func, {self._py_func})))
        return super()._index_key(signature, codegen), hashlib.sha256(used.encode()).hexdigest()


def _built_in(function: Any, seen: set[Any]) -> Iterator[object]:
    """The constants and the code of other kernels that are compiled into a kernel."""
    names, scope = function.__code__.co_names, function.__globals__
    values = [scope[name] for name in names if name in scope]
    ours = [at for at in values if isinstance(at, ModuleType) and at.__name__.startswith(_PACKAGE)]
    values += [vars(module)[name] for module in ours for name in names if name in vars(module)]
    for value in values:
        if isinstance(value, int | float | str | tuple | np.ndarray | np.generic):
            yield value.tobytes() if isinstance(value, np.ndarray) else value
        elif (step := getattr(value, "py_func", None)) and step not in seen:
            seen.add(step)
            code = step.__code__
            yield code.co_code, code.co_names, step.__defaults__
            yield [at for at in code.co_consts if not isinstance(at, CodeType)]
            yield from _built_in(step, seen)


class _CompileListener(event.Listener):  # type: ignore[misc]
    def __init__(self, notify: Callable[[bool], None]) -> None:
        self._notify = notify
        self._depth = 0
        self._lock = threading.Lock()

    def on_start(self, compilation: Any) -> None:
        self._step(compilation, 1)

    def on_end(self, compilation: Any) -> None:
        self._step(compilation, -1)

    def _step(self, compilation: Any, change: int) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith(_PACKAGE):
            with self._lock:
                self._depth = max(0, self._depth + change)
                self._notify(self._depth > 0)


@contextmanager
def watch_compiling(notify: Callable[[bool], None]) -> Iterator[None]:
    """Tell `notify`, from any thread, whether one of our kernels is being compiled."""
    with event.install_listener("numba:compile", _CompileListener(notify)):
        yield
