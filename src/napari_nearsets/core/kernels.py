"""How numba compiles this package's kernels, and how an interface hears that it does."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# NumPy's error model drops the test for division by zero, which would keep loops scalar.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}

COMPILING = "Compiling for this computer (first use only)…"


def kernel(function: Function) -> Function:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered and fused, for speed. NaN keeps its meaning."""
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"reassoc", "contract"})(function))


def bare_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False)(function))


def bare_step(function: Function) -> Function:
    """A part of a bare kernel, which LLVM inlines. Python cannot call it."""
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def inlined(function: Function) -> Function:
    """A kernel's helper that is pasted into its caller: passing arrays costs in a hot loop."""
    return cast(Function, numba.njit(**_OPTIONS, inline="always")(function))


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
        if compilation.data["dispatcher"].py_func.__module__.startswith("napari_nearsets"):
            with self._lock:
                self._depth = max(0, self._depth + change)
                self._notify(self._depth > 0)


@contextmanager
def watch_compiling(notify: Callable[[bool], None]) -> Iterator[None]:
    """Tell `notify`, from any thread, whether one of our kernels is being compiled."""
    with event.install_listener("numba:compile", _CompileListener(notify)):
        yield
