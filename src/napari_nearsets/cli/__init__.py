"""The `nearsets` command. Each command imports its work when it runs, so that help is instant."""

import logging
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated

import typer

from ..core.errors import DownloadNeeded, InputError
from ..core.threads import set_threads
from . import (
    annotate,
    classes,
    compare,
    diff,
    download,
    evaluate,
    gui,
    morphology,
    probes,
    query,
    survey,
)
from .console import progress_bar, spell_out_symbols, warn

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for command in (
    gui.gui,
    annotate.propagate,
    evaluate.measure,
    annotate.learn,
    annotate.apply,
    annotate.objects,
    evaluate.evaluate,
    compare.compare,
    diff.diff,
    query.query,
    query.index,
    survey.duplicates,
    survey.outliers,
    survey.pick,
    probes.probes,
    classes.classes,
    morphology.erode,
    morphology.dilate,
    download.download,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _before(
    context: typer.Context,
    threads: Annotated[int | None, typer.Option(help="Default: one for each core.")] = None,
    show_version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Annotate, evaluate and compare images by what looks alike."""
    set_threads(threads)
    if show_version or context.invoked_subcommand is None:
        typer.echo(version("napari-nearsets") if show_version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status. Bad input gets one line, never a traceback."""
    for reader in ("tifffile", "liffile", "nibabel.global"):  # our one line tells of a bad file
        logging.getLogger(reader).setLevel(logging.CRITICAL)
    spell_out_symbols()
    try:
        return _run(arguments)
    except typer.TyperException as error:
        return _complain(error.format_message(), error.exit_code)
    except (InputError, OSError) as error:
        return _complain(str(error), 1)
    except MemoryError:
        return _complain("There is not enough memory. Use larger tiles or a smaller image.", 1)
    except (typer.Abort, KeyboardInterrupt):
        return _complain("Cancelled.", 130)


def _run(arguments: Sequence[str] | None) -> int:
    try:
        return int(app(arguments, prog_name="nearsets", standalone_mode=False) or 0)
    except DownloadNeeded as error:
        if not (sys.stdin.isatty() and typer.confirm(f"{error}\n{error.offer}?", err=True)):
            raise
        with progress_bar(error.offer) as progress:
            error.download(progress)
        return _run(arguments)


def _complain(message: str, status: int) -> int:
    warn(message)
    return status
