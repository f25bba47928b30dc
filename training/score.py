"""Score a checkpoint by F1 at IoU 0.5, on the half of each set that may be tuned on.

python training/score.py DATA CHECKPOINT [--local] [--most 4] [--sets tnbc …]

The network is fitted on that half of the sets in `train.REAL_SETS`, so their scores flatter it.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from network import RADIUS, load, scaled
from scipy import ndimage
from skimage.segmentation import watershed
from train import REAL_SETS, first_half, resized

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from protocol import f1

NINE = "cells-2ch cornea livecell bacteria particles tnbc axons powder pebbles".split()  # noqa: SIM905


def predict(network, image, zoom, local):
    """Compute the four maps of an image that is resampled by `zoom`, as (height, width, 4)."""
    shape = np.maximum(np.multiply(image.shape[:2], zoom).round().astype(int), 8)
    inputs = scaled(resized(image.astype(np.float32), shape), local)
    inputs = np.pad(inputs, [(0, -shape[0] % 8), (0, -shape[1] % 8), (0, 0)], "reflect")
    with torch.no_grad():
        maps = network(torch.from_numpy(inputs)[None].permute(0, 3, 1, 2))[0]
    maps[:3] = maps[:3].sigmoid()
    return maps.permute(1, 2, 0).numpy()[: shape[0], : shape[1]]


def best_zoom(network, image, local):
    """Read the zoom off the size map: once at half the resolution, and again to refine it."""
    zoom = 0.5
    for _ in range(2):
        foreground, depth, _, size = np.moveaxis(predict(network, image, zoom, local), -1, 0)
        sizes = np.sort(size[(foreground > 0.5) & (depth > 0.5)])
        if len(sizes):
            # Weighing pixels by 1 / radius is halfway between counting area and counting objects.
            shares = np.cumsum(2.0**-sizes)
            zoom /= 2 ** sizes[np.searchsorted(shares, shares[-1] / 2)]
        else:
            zoom *= 2
        zoom = float(np.clip(zoom, 0.1, 2))
    return zoom


def objects(maps, shape, zoom):
    """Flood the depth map from its high parts, at the image's own resolution."""
    foreground, depth, border, _ = np.moveaxis(resized(maps, shape), -1, 0)
    seeds = ndimage.label((depth > 0.5) & (foreground > 0.5))[0]
    labels = watershed(border - depth, seeds, mask=foreground > 0.5)
    return labels * (np.bincount(labels.ravel())[labels] > 0.3 * (RADIUS / zoom) ** 2)


def main():
    parser = argparse.ArgumentParser(description="Score a checkpoint of the object network.")
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--local", action="store_true", help="scale by a local range")
    parser.add_argument("--most", type=int, default=4, help="images of each set")
    parser.add_argument(
        "--sets", nargs="+", default=[*NINE, "nuclei", "nuclei-stained", "histology"]
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    network, means = load(arguments.checkpoint), {}
    for name in arguments.sets:
        pairs, scores = list(first_half(arguments.data / "micrographs" / name)), []
        for image, truth in pairs[:: max(1, len(pairs) // arguments.most)][: arguments.most]:
            zoom = best_zoom(network, image, arguments.local)
            maps = predict(network, image, zoom, arguments.local)
            scores.append(f1(objects(maps, truth.shape, zoom), truth))
        means[name] = np.mean(scores)
        print(f"{name:15} {means[name]:.2f}", "(fitted on)" if name in REAL_SETS else "")
    if set(NINE) <= set(means):
        print(f"{'the nine sets':15} {np.mean([means[name] for name in NINE]):.3f}")


if __name__ == "__main__":
    main()
