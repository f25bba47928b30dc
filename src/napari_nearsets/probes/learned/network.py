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
from .patches import PATCH
from .store import CONFIG, REPOSITORY, model_fingerprint

WIDTH = 384
"""How many numbers a token has."""

_lock = threading.Lock()


def patch_tokens(folder: Path, pixels: Singles) -> Singles:
    """Turn (3, height, width) standardised pixels into (rows, columns, WIDTH) tokens.

    The model is loaded once, onto the fastest device. Threads take turns, since it uses all cores.
    """
    with _lock, torch.inference_mode():
        model, usual = _read(folder, model_fingerprint(folder)), torch.get_num_threads()
        torch.set_num_threads(min(usual, thread_count()))
        try:
            states = model(torch.from_numpy(pixels[None]).to(model.device)).last_hidden_state
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        finally:
            torch.set_num_threads(usual)
    tokens: Singles = states[0, 1:].cpu().numpy()  # The first is the class token.
    return tokens.reshape(pixels.shape[1] // PATCH, -1, WIDTH)


@lru_cache(maxsize=1)
def _read(folder: Path, content: str) -> torch.nn.Module:
    """Load the model. `content` only tells the cache that the files have changed.

    The class is named here and not by the files, so they cannot bring code of their own.
    """
    bars_were_on = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        config = Dinov2Config.from_dict(json.loads((folder / CONFIG).read_bytes()))
        if (config.hidden_size, config.patch_size) != (WIDTH, PATCH):
            raise InputError("it is of another size")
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
    return model.to(torch.accelerator.current_accelerator(True) or "cpu").eval()
