"""`FolderIndex` with the dinov2 probes on Wang, beside the class token under cosine distance."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from common import parser, show
from learned_peers import class_token, model_input
from PIL import Image
from retrieval_quality import numbers, scored
from scipy import io

import napari_nearsets as ns

HORSES = 7
FOAL = (175, 300)  # a pixel on it


def class_tokens(paths: list[Path], cache: Path, quick: bool) -> np.ndarray:
    file = cache / f"class_tokens_{16 if quick else 32}.npy"
    if not file.exists():
        with torch.autocast("cpu", torch.bfloat16, enabled=quick):
            np.save(file, [class_token(model_input(Image.open(path))) for path in paths])
    tokens = np.load(file)
    return tokens / np.linalg.norm(tokens, axis=1, keepdims=True)


def whole_images(index: ns.FolderIndex, paths: list[Path], tokens: np.ndarray) -> None:
    index.query(paths[0])  # once it is loaded, the index need not describe its own files again
    orders = np.argsort(-tokens @ tokens.T, axis=1)
    rankings = {
        "FolderIndex": {
            query: numbers(index.query(path, None, leave_out=[path]))
            for query, path in enumerate(paths)
        },
        "class token": {query: order[order != query] for query, order in enumerate(orders)},
    }
    show("Wang", [{"ranking": name} | scored(ranked, 100) for name, ranked in rankings.items()])


def regions(data: Path, index: ns.FolderIndex) -> None:
    image = data / "horses" / "113044.jpg"
    people = io.loadmat(image.with_suffix(".mat"))["groundTruth"]
    segments = people[0, 0]["Segmentation"][0, 0]
    painted = {"the foal": segments == segments[FOAL], "the grass": segments == segments[-1, 0]}
    rows = []
    for name, region in painted.items():
        is_horse = numbers(index.query(image, 100, region=region)) // 100 == HORSES
        rows.append({"region": name, "of 20": is_horse[:20].sum(), "of 100": is_horse.sum()})
    show("Horses among the first results", rows)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--cache", type=Path, help="a folder that keeps the model's work")
    arguments.add_argument("--quick", action="store_true", help="run the peer in bfloat16")
    options = arguments.parse_args()
    paths = [options.data / "wang" / f"{number}.jpg" for number in range(1000)]
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        tokens = class_tokens(paths, cache, options.quick)
        index = ns.FolderIndex(options.data / "wang", cache, probes="dinov2")
        index.update()
        whole_images(index, paths, tokens)
        regions(options.data, index)
