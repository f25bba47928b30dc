"""Cells from nuclei, and links through time, each beside a plain peer."""

import itertools

import numpy as np
import protocol
from common import parser, show
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage import filters, segmentation

import napari_nearsets as ns

LINKED_SETS = ("nuclei", "cells-2ch", "cornea", "bacteria", "livecell", "particles", "powder")
FRAMES = 5


def fields(data, name, is_tuning, most=6):
    if not is_tuning:
        return [pair for _, *pair in protocol.tested(data / "micrographs" / name, most)]
    paths = sorted((data / "micrographs" / name / "images").iterdir())
    return [protocol._pair(path) for path in paths[: len(paths) // 2][:most]]


def cells(data, is_tuning):
    rows = []
    for image, truth in fields(data, "cells-2ch", is_tuning, 8 if is_tuning else 6):
        nuclei, green = ns.segment_objects(image, channels=["red"]), filters.gaussian(image[..., 1])
        mask = (green > filters.threshold_li(green)) | (nuclei > 0)
        found = {
            "seeds": ns.segment_objects(image, seeds=nuclei),
            "seeds, green alone": ns.segment_objects(image, seeds=nuclei, channels=["green"]),
            "Li's threshold and watershed": segmentation.watershed(-green, nuclei, mask=mask),
        }
        rows.append({name: protocol.f1(labels, truth) for name, labels in found.items()})
    show(
        "F1 of cells from nuclei", [{name: np.mean([it[name] for it in rows]) for name in rows[0]}]
    )


def film(truth, speed, drift, random):
    """Move a field by a smooth flow of so many object widths a frame, and by a drift in pixels."""
    width = 2 * np.sqrt(np.median(np.bincount(truth.ravel())[np.unique(truth)[1:]]) / np.pi)
    frames, places = [truth], np.indices(truth.shape, float)
    for _ in range(FRAMES - 1):
        flow = ndimage.gaussian_filter(random.normal(size=(2, 64, 64)), (0, 8, 8), mode="wrap")
        flow = ndimage.zoom(flow / flow.std(), (1, *np.divide(truth.shape, 64)), order=1)
        moved = np.indices(truth.shape) + speed * min(width, 30) * flow / 2**0.5
        moved += random.normal(0, drift, (2, 1, 1))
        places = np.array(
            [ndimage.map_coordinates(it, moved, order=1, cval=np.nan) for it in places]
        )
        frames.append(ndimage.map_coordinates(truth, np.nan_to_num(places, nan=-9), order=0))
    return np.array(frames)


def by_overlap(labels):
    """The usual peer: match the objects of two frames so that they overlap most."""
    linked = labels.copy()
    for time in range(1, len(labels)):
        before, after = linked[time - 1].ravel(), labels[time].ravel()
        overlaps = np.zeros((linked.max() + 1, after.max() + 1))
        np.add.at(overlaps, (before, after), (before > 0) & (after > 0))
        numbers = np.r_[0, linked.max() + np.arange(1, after.max() + 1)]
        old, new = linear_sum_assignment(overlaps, maximize=True)
        numbers[new[overlaps[old, new] > 0]] = old[overlaps[old, new] > 0]
        linked[time] = numbers[labels[time]]
    return linked


def right_links(linked, truth):
    """How many objects that are in two frames running keep their label, and how many there are."""
    names = [
        dict(zip(true.ravel(), ours.ravel(), strict=True))
        for true, ours in zip(truth, linked, strict=True)
    ]
    same = [a[k] == b[k] for a, b in itertools.pairwise(names) for k in a if k and k in b]
    return np.array([sum(same), len(same)])


def links(data, is_tuning):
    random, rows = np.random.default_rng(0), []
    truths = [truth for name in LINKED_SETS for _, truth in fields(data, name, is_tuning, 3)]
    for speed, drift in ((0.15, 0), (0.3, 15), (0.6, 15)):
        counts = {"ours": 0, "overlap": 0}
        for truth in (film(it, speed, drift, random) for it in truths):
            shuffled = np.array([np.r_[0, 1 + random.permutation(truth.max())][it] for it in truth])
            counts["ours"] += right_links(ns.link_objects(shuffled), truth)
            counts["overlap"] += right_links(by_overlap(shuffled), truth)
        shares = {name: right / count for name, (right, count) in counts.items()}
        rows.append({"flow": speed, "drift": drift, "links": counts["ours"][1], **shares})
    show("The share of links that are right", rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--tuning", action="store_true", help="use the half that is not held out"
    )
    arguments.add_argument("--parts", nargs="+", default=["cells", "links"])
    options = arguments.parse_args()
    for name in options.parts:
        {"cells": cells, "links": links}[name](options.data, options.tuning)


if __name__ == "__main__":
    main()
