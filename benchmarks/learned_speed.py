"""What describing with the dinov2 probes costs, as a multiple of the bare model's forward pass."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import parser, photograph, race, show
from learned_peers import class_token, model_input
from PIL import Image

import napari_nearsets as ns


def ratio(case: str, ours, images: list[np.ndarray], shape: tuple[int, int]) -> dict:
    """The bare model's input is made beforehand: only its forward pass is timed."""
    inputs = [model_input(Image.fromarray(image), shape) for image in images]
    seconds = race({"ours": ours, "bare": lambda: list(map(class_token, inputs))})
    bare = f"{shape[0]} × {shape[1]}"
    return {"case": case, "bare model at": bare, "ratio": seconds["ours"] / seconds["bare"]}


def describing(case: str, images: list[np.ndarray], window: int, shape: tuple[int, int]) -> dict:
    def describe_all() -> None:
        for image in images:
            ns.describe(image, window=window, probes="dinov2")

    return ratio(f"{case}, window {window}", describe_all, images, shape)


def indexing(paths: list[Path], images: list[np.ndarray]) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            shutil.copy2(path, folder)

        def index_afresh() -> None:
            with tempfile.TemporaryDirectory() as cache:
                ns.FolderIndex(folder, cache, probes="dinov2").update()

        return ratio("indexing Wang files", index_afresh, images, (224, 224))


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    paths = [data / "wang" / f"{number}.jpg" for number in range(5, 1000, 250)]
    wang = [np.asarray(Image.open(path)) for path in paths]
    rows = [
        describing("Wang", wang, 10, (224, 224)),
        indexing(paths, wang),
        describing("481 × 321", [photograph(321, 481)], 4, (364, 546)),
        describing("12 megapixels", [photograph(3000, 4000)], 20, (392, 518)),
    ]
    show(f"Time against the bare model, with torch on {torch.get_num_threads()} thread(s)", rows)
