"""The dinov2 probes, beside the bare model as anyone would use it without this project."""

from functools import cache, partial

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

import napari_nearsets as ns
from napari_nearsets.probes.learned.store import find_model

from .search import by_products, index_of, ranked, scored
from .support.report import beside_peer, main
from .support.scribbles import fill_scores, given_tasks, held_out_tasks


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


def ranking(data):
    queries = range(1000)[not data.is_tuning :: 2]
    with torch.autocast("cpu", torch.bfloat16):
        tokens = np.array([class_token(model_input(Image.open(path))) for path in data.wang])
    tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
    orders = {
        "`dinov2` probes": ranked(index_of(data / "wang", probes="dinov2"), data.wang, queries),
        "the model's class token": by_products(tokens, queries),
    }
    return [{"ranking": name} | scored(order, 100) for name, order in orders.items()]


def filling(data):
    tasks = (given_tasks if data.is_tuning else held_out_tasks)(data.root)
    scores = fill_scores(lambda image: ns.Propagator(image, probes="dinov2").propagate, tasks)
    return [{"method": "*regions* with `dinov2`"} | scores]


def speed(data):
    image = Image.open(data.wang[5])
    ours = partial(ns.describe, np.asarray(image), probes="dinov2")
    theirs = partial(class_token, model_input(image))
    return [beside_peer("describing a photograph", "the bare forward pass", ours, theirs, 10)]


if __name__ == "__main__":
    main(__file__, __doc__, ranking, filling, speed)
