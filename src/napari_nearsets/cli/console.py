"""What a command shows: results on standard output, progress on standard error."""

import codecs
import io
import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich.console
import rich.progress
import typer

from ..core.progress import Progress

if TYPE_CHECKING:
    from ..folders.run import Report

_PLAIN = {"≈": "~", "ε": "epsilon", "≥": ">=", "≤": "<=", "−": "-", "×": "x", "µ": "u", "…": "..."}
_PLAIN |= {"°": " deg"}


def spell_out_symbols() -> None:
    """Print in plain letters what the output's encoding lacks, as Windows' code pages do ≈."""

    def spelled(error: Any) -> tuple[str, int]:
        lacking = error.object[error.start : error.end]
        return "".join(_PLAIN.get(sign) or ascii(sign)[1:-1] for sign in lacking), error.end

    codecs.register_error("nearsets", spelled)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nearsets")


def warn(message: str) -> None:
    typer.echo(f"nearsets: {' '.join(message.splitlines())}", err=True)


def report_left_out(done: "Report") -> None:
    """Name the files that a run has left out, and end with status 1 if it had to skip any."""
    for path, reason in done.unmatched.items():
        warn(f"unmatched {path}: {reason}.")
    for path, reason in done.skipped.items():
        warn(f"skipped {path}. {reason}")
    if done.skipped:
        raise typer.Exit(1)


def warn_if_turned(image: Path, labels: Path) -> None:
    """Many programs ignore an orientation tag, so labels made in them lie the other way."""
    from ..io.photos import PHOTO_SUFFIXES, mode_and_orientation

    turn = mode_and_orientation(image)[1] if image.suffix.lower() in PHOTO_SUFFIXES else 1
    if turn != 1 and turn != mode_and_orientation(labels)[1]:
        warn(
            f"{image} is turned upright by its orientation tag, and {labels} is taken "
            "to fit it so. If that was painted on the unturned pixels, turn it too."
        )


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar that shows in a terminal only, and leaves no trace. Ctrl+C cancels."""
    from ..core.kernels import COMPILING, watch_compiling

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        task = bars.add_task(title, total=1)
        with watch_compiling(
            lambda now: bars.update(task, description=COMPILING if now else title)
        ):
            yield lambda done: bars.update(task, completed=done)


def report(fields: Mapping[str, Any], as_json: bool) -> None:
    """Print named results, a line each. What is None is left out, or null in JSON."""
    if as_json:
        print_json(fields)
        return
    shown = {name: value for name, value in fields.items() if value is not None}
    width = max(map(len, shown))
    for name, value in shown.items():
        typer.echo(f"{name:<{width}}  {_as_text(value)}")


def print_json(value: Any) -> None:
    typer.echo(json.dumps(_plain(value), indent=2, default=str))


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={_as_text(entry)}" for name, entry in value.items())
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _plain(value: Any) -> Any:
    """NumPy's numbers as Python's, and NaN as null, which JSON has instead."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
