"""Train the perceptron that gives each object its confidence, for the shipped network.

python -m training.confidence DATA [--seed 0] [--generated 600]

It learns from segmentations of generated images, and of the real ones that the network was
trained on. The network knows those too well, so for many of them its weights are disturbed.
"""

import argparse
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from torch import nn
from torch.nn import functional

import napari_nearsets as ns
from napari_nearsets.evaluation.confidence import probes_of
from napari_nearsets.evaluation.contingency import ContingencyTable
from napari_nearsets.evaluation.opinion import Opinion
from napari_nearsets.evaluation.reference_scores import Matching
from napari_nearsets.evaluation.tally import Tally
from napari_nearsets.objects.learning import Finder
from napari_nearsets.objects.segmentation import Segmenter
from napari_nearsets.probes.unet.network import Network, shipped_network

from . import mistakes
from .generator import generate
from .pitfalls import generate_pitfall
from .real import REAL_SETS, first_half, with_radius
from .shapes import log_uniform, pick
from .volumes import generate_volume

REAL_SIDE = 256
REAL_WEIGHTS = dict(zip(REAL_SETS, (0.25, 0.08, 0.08, 0.04, 0.02, 0.04), strict=True))
SOFTNESS = 0.07  # People draw outlines differently, so an IoU near 0.5 is half right.


def images(data, rng, generated):
    """Yield each image, its true objects, and its spacing if it is a volume."""
    for _ in range(generated):
        kind = pick(rng, {generate: 12, generate_pitfall: 3, generate_volume: 1.5})
        side = 48 if kind is generate_volume else pick(rng, {128: 1, 192: 2})
        image, truth, *steps = kind(rng, side)
        # People who outline objects leave out the slivers that the generator labels.
        yield image, mistakes.without_specks(truth, 0.15), next(iter(steps), None)
    for name, weight in REAL_WEIGHTS.items():
        pairs = list(first_half(data / "micrographs" / name))
        for number in rng.integers(len(pairs), size=int(weight * generated)):
            image, truth = pairs[number]
            y, x = rng.integers(np.maximum(np.subtract(truth.shape, REAL_SIDE), 1))
            box = np.s_[y : y + REAL_SIDE, x : x + REAL_SIDE]
            yield image[box], truth[box], None


def disturbed(rng, amount):
    network = shipped_network()
    kernels = [k * rng.normal(1, amount, k.shape).astype(np.float32) for k in network.kernels]
    return Finder(Network(tuple(kernels), network.biases))


def matching(labels, others):
    rows = (array.reshape(-1, array.shape[-1]).astype(np.int64) for array in (labels, others))
    return Matching.of(ContingencyTable.of_pixels(*rows))


def segmentations(rng, image, truth, radius, picture, proposals):
    """Yield our own objects, another network's, the truth with mistakes, and a threshold's."""
    is_hard = np.isin(np.arange(truth.max() + 1), matching(proposals, truth).missed)
    rival = Segmenter(picture, disturbed(rng, rng.uniform(0.1, 0.3)))
    rival = rival.objects(2 * radius * log_uniform(rng, 0.8, 2.2)).labels.astype(np.int32)
    yield proposals
    others = [mistakes.thresholded(rng, image, truth, radius) for _ in range(2)]
    for _ in range(3):
        labels = mistakes.spoiled(rng, truth, radius, is_hard)
        share = pick(rng, {0: 1, rng.random(): 2, 1: 0.3})
        others.append(mistakes.redrawn(rng, mistakes.mixed(rng, labels, rival, share), radius))
    for rough in others[:2]:  # Someone has put a few of their mistakes right by hand.
        lacking = truth * np.isin(truth, matching(rough, truth).missed)
        others.append(mistakes.mixed(rng, rough, lacking, rng.uniform(0.1, 0.7)))
    if truth.ndim == 3 or rng.random() < 0.3:
        others.append(mistakes.shattered(rng, truth, radius))
    yield from map(mistakes.without_specks, others)
    # A user who accepts proposals without looking puts them where the labels disagree with us.
    labels = others[rng.integers(len(others))]
    unmatched = proposals * np.isin(proposals, matching(labels, proposals).missed)
    yield mistakes.without_specks(mistakes.mixed(rng, labels, unmatched, rng.uniform(0.2, 1)))


def example(opinion, labels, truth):
    """Give the rows of a segmentation, how right each is, and its share of the true objects."""
    rows = probes_of(opinion, Tally(labels, opinion.geometry, None).tables(*opinion.counters))[1]
    ours, theirs = matching(labels, truth), matching(opinion.proposals.labels, truth)
    ious = np.concatenate([side.at_best(side.iou) for side in (ours, theirs)])
    # A true object belongs to the proposal that it overlaps most, or else to such an object.
    owners = np.full(len(ours.targets), -1)
    for side, first in ((ours.swapped, 0), (theirs.swapped, len(ours.labels))):
        is_near = side.at_best(side.iou) > 0.15
        owners[is_near] = first + side.at_best(side.columns)[is_near]
    shares = np.bincount(owners[owners >= 0], minlength=len(rows)).astype(float)
    shares[len(ours.labels) * bool(len(theirs.labels)) :] += np.sum(owners < 0) / (
        len(theirs.labels) or len(ours.labels) or 1
    )
    return rows, expit((ious - 0.5) / SOFTNESS), shares, len(ours.labels)


def examples(data, rng, generated):
    for image, truth, steps in images(data, rng, generated):
        if len(np.unique(truth)) < 3:
            continue
        radius, picture = (
            with_radius(image, truth)[2],
            ns.as_picture(np.squeeze(image), spacing=steps),
        )
        segmenter = Segmenter(picture, disturbed(rng, pick(rng, {0: 1, rng.uniform(0.1, 0.3): 1})))
        opinion = Opinion.of(segmenter)
        proposals = opinion.proposals.labels.astype(np.int32)
        for labels in segmentations(rng, image, truth, radius, picture, proposals):
            if labels.any():
                yield example(opinion, labels, truth)


def trained(examples, seed, hidden=64, epochs=40):
    """Fit three outputs: a row's logit of being right, its true objects, and the F1's error."""
    torch.manual_seed(seed)
    rng, every = np.random.default_rng(seed), np.vstack([rows for rows, *_ in examples])
    mean, spread = every.mean(0), every.std(0)
    model = nn.Sequential(nn.Linear(len(mean), hidden), nn.ReLU(), nn.Linear(hidden, 3))
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    batches = len(examples) // 16
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, epochs * batches)
    for chosen in (
        part
        for _ in range(epochs)
        for part in np.array_split(rng.permutation(len(examples)), batches)
    ):
        rows, is_right, shares, counts = zip(*(examples[k] for k in chosen), strict=True)
        lengths = list(map(len, rows))
        is_ours = np.concatenate([np.arange(n) < k for n, k in zip(lengths, counts, strict=True)])
        rows, is_right, shares, is_ours, counts, lengths, members = (
            torch.tensor(np.asarray(values), dtype=torch.float32)
            for values in (
                (np.vstack(rows) - mean) / spread,
                *map(np.concatenate, (is_right, shares)),
                *(is_ours, counts, lengths, np.eye(len(chosen)).repeat(lengths, 1)),
            )
        )
        logits, log_shares, log_errors = model(rows).T
        losses = functional.binary_cross_entropy_with_logits(logits, is_right, reduction="none")
        losses = losses * (0.5 + is_ours) + 0.3 * (log_shares.exp() - shares.clip(max=2)).square()
        f1, true_f1 = (
            2 * (members @ (right * is_ours)) / (counts + members @ true)
            for right, true in ((logits.sigmoid(), log_shares.exp()), (is_right, shares))
        )
        # The error is taken to have Laplace's distribution, whose scale is its mean size.
        error, scale = (f1 - true_f1).abs(), members @ log_errors.exp() / lengths
        weights = lengths.clip(max=100).sqrt()  # A crowded field must not outweigh many others.
        miscount = ((members @ log_shares.exp() + 1) / (members @ shares + 1)).log().abs()
        each = (
            members @ losses / lengths
            + error
            + 0.3 * miscount
            + 0.1 * (error.detach() / scale + scale.log())
        )
        optimiser.zero_grad()
        (each @ weights / weights.sum()).backward()
        optimiser.step()
        schedule.step()
    first, first_bias, last, last_bias = (w.detach().numpy().T for w in model.parameters())
    first = first / spread[:, None]
    return {
        "first": first,
        "first_bias": first_bias - mean @ first,
        "last": last,
        "last_bias": last_bias,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the confidence of objects.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--generated", type=int, default=600)
    options = parser.parse_args()
    made = list(examples(options.data, np.random.default_rng(options.seed), options.generated))
    np.savez(files("napari_nearsets.evaluation") / "confidence.npz", **trained(made, options.seed))
