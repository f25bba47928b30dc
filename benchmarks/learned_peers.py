"""The bare model, as anyone would use it without this project."""

from functools import cache

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

from napari_nearsets.probes.learned.store import find_model


@cache
def bare_model():
    return AutoModel.from_pretrained(find_model()).eval()


def model_input(image: Image.Image, shape: tuple[int, int] = (224, 224)) -> torch.Tensor:
    pixels = np.asarray(image.convert("RGB").resize(shape[::-1], Image.Resampling.BICUBIC)) / 255
    pixels = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return torch.from_numpy(pixels.astype(np.float32)).permute(2, 0, 1)[None].contiguous()


@torch.no_grad()
def class_token(pixels: torch.Tensor) -> np.ndarray:
    return bare_model()(pixels).pooler_output[0].float().numpy().copy()
