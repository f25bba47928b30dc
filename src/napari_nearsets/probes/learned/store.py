"""Finding the model's files on this machine, and fetching them when the user asks."""

import hashlib
import io
import os
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from ...core.errors import DownloadNeeded, InputError
from ...core.progress import Cancelled, Progress, silent

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
CONFIG, WEIGHTS = "config.json", "model.safetensors"
WEIGHTS_BYTES = 88_249_960
SIZE = f"{WEIGHTS_BYTES / 1e6:.0f} MB"
FOLDER_VARIABLE = "NEARSETS_DINOV2"

_EXTRA = ("torch", "transformers", "huggingface_hub")


def find_model(folder: str | os.PathLike[str] | None = None) -> Path:
    """Find the model's folder, which is the user's own or the download, without the network."""
    require_extra()
    if folder := folder or os.environ.get(FOLDER_VARIABLE):
        return _checked(Path(folder).expanduser())
    if cached := downloaded():
        return cached
    raise DownloadNeeded(
        f"The dinov2 probes need the model {REPOSITORY} ({SIZE}), which is not on this machine. "
        "Fetch it from huggingface.co with `nearsets download` or `download_model()`, or, if you "
        f"are offline, set {FOLDER_VARIABLE} to a folder with a copy. No image leaves the machine.",
        f"Download {SIZE}",
        _download,
    )


def download_model(progress: Progress = silent) -> Path:
    """Fetch the 88 MB model of the `dinov2` probes from huggingface.co.

    It goes into the Hugging Face cache. If it is there already, no network is used.

    Parameters
    ----------
    progress
        Called with the share of the bytes that have come.

    Returns
    -------
    Path
        The model's folder.

    Examples
    --------
    >>> folder = download_model()  # doctest: +SKIP
    """
    if downloaded() is None:
        _download(progress)
    folder = downloaded()
    assert folder is not None
    return folder


def downloaded() -> Path | None:
    """Find the folder of the download, if it is complete."""
    require_extra()
    from huggingface_hub import try_to_load_from_cache

    config, weights = (
        try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in (CONFIG, WEIGHTS)
    )
    return Path(weights).parent if isinstance(config, str) and isinstance(weights, str) else None


def model_fingerprint(folder: Path) -> str:
    """Name a model by what its files hold, wherever they lie."""
    files = [(folder / name, (folder / name).stat()) for name in (CONFIG, WEIGHTS)]
    return "-".join(_digest(path, stat.st_size, stat.st_mtime_ns) for path, stat in files)


def require_extra() -> None:
    if absent := [package for package in _EXTRA if find_spec(package) is None]:
        raise InputError(
            f"The dinov2 probes need the extra `learned`, and {absent[0]} is not installed. "
            'Run `pip install ".[learned]"` in your copy of napari-nearsets, then start again.'
        )


def _checked(folder: Path) -> Path:
    for name in (CONFIG, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(
                f"The model's folder {folder} has no {name}. Copy {CONFIG} and {WEIGHTS} of "
                f"{REPOSITORY} into it; weights in other formats are not read."
            )
    return folder


def _download(progress: Progress) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Relay(tqdm):  # type: ignore[misc]
        """The hub reports to a progress bar. This one draws nothing, and passes the news on."""

        def __init__(self, *, initial: int = 0, **_: object) -> None:
            super().__init__(initial=initial, file=io.StringIO(), disable=False)

        def update(self, n: float = 1) -> None:
            super().update(n)
            progress(min(1.0, self.n / WEIGHTS_BYTES))

    progress(0.0)
    try:
        for name in (CONFIG, WEIGHTS):
            hf_hub_download(REPOSITORY, name, revision=REVISION, tqdm_class=Relay)
    except Cancelled:
        raise
    except Exception as error:  # The hub lets through the errors of its HTTP client.
        raise InputError(
            f"The model {REPOSITORY} could not be fetched ({type(error).__name__}). Check that you "
            f"are online and have {SIZE} free, or set {FOLDER_VARIABLE} to a folder with its "
            f"{CONFIG} and {WEIGHTS}."
        ) from error


@lru_cache(maxsize=16)
def _digest(path: Path, size: int, modified: int) -> str:
    """Hash a file. `size` and `modified` only tell the cache that the file has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
