"""Running DINOv2 with torch. Import this only when the model is needed: that takes seconds."""

import json
import os
import threading
from functools import lru_cache
from pathlib import Path

# Read as torch loads. By default its threads spin so long for one another that a busy core, such as
# the viewer's, slows the network tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

import torch
from safetensors import SafetensorError
from transformers import Dinov2Config, Dinov2Model
from transformers.utils import logging

from ...core.arrays import Singles
from ...core.errors import InputError
from ...core.threads import thread_count
from .batching import Batcher
from .patches import PATCH
from .store import CONFIG, REPOSITORY, fingerprint

WIDTH = 384
"""How many numbers a token has."""

_BATCH = 16
_loading = threading.Lock()


class Network:
    """The model on the fastest device. Any number of threads may share it."""

    def __init__(self, folder: Path) -> None:
        self.device = torch.accelerator.current_accelerator(True) or torch.device("cpu")
        self._model = _read(folder).to(self.device).eval()
        self._batcher = Batcher(self._run, _BATCH)

    def tokens(self, pixels: Singles) -> Singles:
        """(rows, columns, WIDTH) patch tokens of (3, height, width) standardised pixels."""
        rows, columns = (length // PATCH for length in pixels.shape[1:])
        return self._batcher(pixels).reshape(rows, columns, WIDTH)

    def _run(self, batch: Singles) -> Singles:
        usual = torch.get_num_threads()
        torch.set_num_threads(min(usual, thread_count()))
        try:
            with torch.inference_mode():
                states = self._model(torch.from_numpy(batch).to(self.device)).last_hidden_state
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        finally:
            torch.set_num_threads(usual)
        tokens: Singles = states[:, 1:].cpu().numpy()  # the first is the class token
        return tokens


def network_in(folder: Path) -> Network:
    """The network of these files, loaded once."""
    with _loading:
        return _loaded(folder, fingerprint(folder))


@lru_cache(maxsize=1)
def _loaded(folder: Path, content: str) -> Network:
    """`content` only tells the cache that the files have changed."""
    return Network(folder)


def _read(folder: Path) -> torch.nn.Module:
    """The class is named here and not by the files, so they cannot bring code of their own."""
    bars_were_on = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        config = Dinov2Config.from_dict(json.loads((folder / CONFIG).read_bytes()))
        if (config.hidden_size, config.patch_size) != (WIDTH, PATCH):
            raise InputError("it is of another size")
        model: torch.nn.Module
        model, report = Dinov2Model.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            local_files_only=True,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise InputError("some of its weights are missing")
    except (OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        raise InputError(
            f"The model in {folder} cannot be used: {str(error).rstrip('.')}. "
            f"Replace it with a fresh copy of {REPOSITORY}."
        ) from error
    finally:
        if bars_were_on:
            logging.enable_progress_bar()
    return model
