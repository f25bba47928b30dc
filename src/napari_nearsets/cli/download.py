"""`nearsets download`: fetching the model of the learned probes."""

from typing import Annotated

import typer

from .console import progress_bar, report
from .options import Json


def download(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    json: Json = False,
) -> None:
    """Fetch the model of the dinov2 probes (88 MB) from huggingface.co, and show its folder."""
    from ..probes.learned.store import REPOSITORY, SIZE, download_model, downloaded

    if not (yes or downloaded()):
        typer.confirm(f"Download {REPOSITORY} ({SIZE}) from huggingface.co?", abort=True, err=True)
    with progress_bar(f"Downloading {SIZE}") as progress:
        folder = download_model(progress)
    report({"model": REPOSITORY, "folder": folder}, json)
