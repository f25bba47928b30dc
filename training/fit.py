"""Train the perceptron that scores how well an outline fits the maps of the shipped network.

python -m training.fit DATA [--seed 0] [--generated 500]

The objects are those found at every magnification, right or wrong, in generated images and in the
real ones that the network was trained on.
"""

import argparse
from importlib.resources import files
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier

from napari_nearsets.core.resampling import nearest
from napari_nearsets.objects.fit import evidence
from napari_nearsets.objects.flooding import objects_in_maps
from napari_nearsets.probes.unet.inputs import Levels
from napari_nearsets.probes.unet.maps import object_maps, working_steps
from napari_nearsets.probes.unet.network import shipped_network

from .generator import generate
from .pitfalls import empty, generate_pitfall
from .real import REAL_SETS, first_half
from .volumes import generate_volume

MOST_FROM_ONE = 60  # A crowded field must not outweigh many sparse ones.


def best_ious(labels, truth):
    """Give each label from 0 its greatest IoU with a true object."""
    codes, shared = np.unique(labels * np.int64(truth.max() + 1) + truth, return_counts=True)
    ours, theirs = np.divmod(codes, truth.max() + 1)
    union = np.bincount(ours, shared)[ours] + np.bincount(theirs, shared)[theirs] - shared
    best = np.zeros(labels.max() + 1)
    np.maximum.at(best, ours, (theirs > 0) * shared / union)
    return best


def found_in(rng, image, truth, zooms, steps=(1, 1)):
    """Yield the evidence of the objects found at each zoom, and whether each is right."""
    pixels = np.moveaxis(image.reshape(*truth.shape, -1), -1, 0).astype(np.float32)
    scaled = Levels.of(pixels).scaled(pixels)
    for zoom in zooms:
        maps = object_maps(shipped_network(), scaled, steps, zoom)
        labels = objects_in_maps(maps)
        ious = best_ious(labels, nearest(truth, labels.shape))
        chosen = rng.permutation(np.unique(labels[labels > 0]))[:MOST_FROM_ONE]
        yield evidence(labels, maps, working_steps(steps, zoom))[0][chosen], ious[chosen] > 0.5


def examples(data, rng, generated):
    for _ in range(generated):
        zooms = 2.0 ** -(np.arange(3) + rng.uniform(-0.4, 0.6))
        yield from found_in(rng, *generate(rng, 192), zooms)
    for _ in range(generated // 3):
        yield from found_in(rng, *generate_pitfall(rng, 192), 2.0 ** -np.arange(4))
    for _ in range(generated):  # Shrunk to a few dozen pixels, uneven light looks like one object.
        zooms = rng.uniform(0.35, 0.7) / 2.0 ** np.arange(2)
        yield from found_in(rng, *empty(rng, 128, is_uneven=True), zooms)
    for _ in range(generated // 2):  # Enlarged, the blocks of a JPEG look like spots.
        yield from found_in(rng, *empty(rng, 128), [1])
    for _ in range(generated // 8):
        image, truth, steps = generate_volume(rng)
        yield from found_in(rng, image, truth, [1, 0.5], steps)
    for name in REAL_SETS:
        pairs = list(first_half(data / "micrographs" / name))
        for number in rng.permutation(len(pairs))[: generated // 25]:
            yield from found_in(rng, *pairs[number], 2.0 ** -(np.arange(4) + rng.uniform(0, 0.5)))


def train(data, seed, generated):
    rng = np.random.default_rng(seed)
    rows, is_right = map(np.concatenate, zip(*examples(data, rng, generated), strict=True))
    mean, spread = rows.mean(0), rows.std(0)
    model = MLPClassifier(
        [32], alpha=0.01, max_iter=300, tol=3e-4, batch_size=256, random_state=seed
    )
    model.fit((rows - mean) / spread, is_right)
    (first, last), (first_bias, last_bias) = model.coefs_, model.intercepts_
    first = first / spread[:, None]
    arrays = {"first": first, "first_bias": first_bias - mean @ first}
    path = files("napari_nearsets.objects") / "fit.npz"
    np.savez(path, **arrays, last=last[:, 0], last_bias=last_bias[0])
    auc = roc_auc_score(is_right, model.predict_proba((rows - mean) / spread)[:, 1])
    print(f"{len(rows):,} objects, {is_right.mean():.0%} right. AUC on those: {auc:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the fit of outlines.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--generated", type=int, default=500)
    train(**vars(parser.parse_args()))
