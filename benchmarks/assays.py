"""Classes of objects, cells from nuclei, and links through time, each beside a plain peer."""

import itertools

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage import color, filters, measure, segmentation, transform
from sklearn.ensemble import RandomForestClassifier

import napari_nearsets as ns

from .support import protocol
from .support.data import NINE_SETS
from .support.report import main

POOLED_SETS = (*NINE_SETS, "nuclei", "histology")
SIDE, DIAMETER, EACH, EXAMPLES = 64, 22, 60, 5
PROPERTIES = (
    *("area", "perimeter", "eccentricity", "solidity", "extent", "moments_hu"),
    *("axis_major_length", "axis_minor_length", "feret_diameter_max"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
)
LINKED_SETS = ("nuclei", "cells-2ch", "cornea", "bacteria", "livecell", "particles", "powder")
FRAMES = 5


def squares(fields):
    """List (pixels, mask) of whole objects at one size and brightness, so neither tells the set."""
    found, random = [], np.random.default_rng(0)
    for image, truth in fields:
        grey = color.rgb2gray(image[..., :3]) if image.ndim == 3 else image.astype(float)
        regions = [
            region
            for region in measure.regionprops(truth)
            if region.area > 40
            and min(*region.bbox[:2], *np.subtract(truth.shape, region.bbox[2:])) > 0
        ]
        for k in random.permutation(len(regions))[:40]:
            step = regions[k].equivalent_diameter_area / DIAMETER
            corner = np.array(regions[k].centroid[::-1]) - step * (SIDE - 1) / 2
            where = transform.SimilarityTransform(scale=step, translation=corner)
            smooth = ndimage.gaussian_filter(grey, (step - 1) / 2) if step > 1 else grey
            pixels, mask = (
                transform.warp(values, where, output_shape=(SIDE, SIDE), mode="reflect", order=1)
                for values in (smooth, 1.0 * (truth == regions[k].label))
            )
            middle = np.s_[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4]
            pixels = 128 + 25 * (pixels - pixels[mask > 0.5].mean()) / pixels[middle].std()
            parts = measure.label(mask > 0.5)
            found.append(
                (pixels.clip(0, 255), parts == np.bincount(parts.ravel())[1:].argmax() + 1)
            )
    return [found[k] for k in random.permutation(len(found))[:EACH]]


def pooled(sets):
    """The image, its labels, and each label's set."""
    pixels, masks = map(
        np.array, zip(*(it for found in sets.values() for it in found), strict=True)
    )
    labels = masks * np.arange(1, len(masks) + 1)[:, None, None]
    names = [name for name, found in sets.items() for _ in found]
    return (
        np.vstack(pixels).astype(np.uint8),
        np.vstack(labels),
        pd.Series(names, 1 + np.arange(len(names))),
    )


def accuracies(sets, random):
    image, labels, truth = pooled(sets)
    examples = truth.groupby(truth).sample(EXAMPLES, random_state=random)
    ours = ns.classify_objects(image, labels, examples.to_dict())
    table = pd.DataFrame(measure.regionprops_table(labels, image, PROPERTIES), truth.index)
    forest = RandomForestClassifier(200, random_state=0).fit(table.loc[examples.index], examples)
    rest = truth.drop(examples.index)
    theirs = forest.predict(table.loc[rest.index])
    return {"ours": (ours[rest.index] == rest).mean(), "forest": (theirs == rest).mean()}


def classes(data):
    random = np.random.default_rng(0)
    sets = {name: squares(data.fields(name, 12)) for name in POOLED_SETS}
    for count in (2, 4, len(sets)):
        draws = pd.DataFrame(
            accuracies({name: sets[name] for name in random.permutation([*sets])[:count]}, random)
            for _ in range(12)
        )
        yield {"classes": count, **draws.mean()}


def cells(data):
    rows = []
    for image, truth in data.fields("cells-2ch", 6):
        nuclei, green = ns.segment_objects(image, channels=["red"]), filters.gaussian(image[..., 1])
        mask = (green > filters.threshold_li(green)) | (nuclei > 0)
        found = {
            "F1, ours": ns.segment_objects(image, seeds=nuclei),
            "Li's threshold and a watershed": segmentation.watershed(-green, nuclei, mask=mask),
        }
        rows.append({name: protocol.f1(labels, truth) for name, labels in found.items()})
    return [pd.DataFrame(rows).mean()]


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


def links(data):
    random = np.random.default_rng(0)
    truths = [truth for name in LINKED_SETS for _, truth in data.fields(name, 3)]
    for speed, drift in ((0.15, 0), (0.3, 15), (0.6, 15)):
        counts = {"ours": 0, "by overlap": 0}
        for truth in (film(it, speed, drift, random) for it in truths):
            shuffled = np.array([np.r_[0, 1 + random.permutation(truth.max())][it] for it in truth])
            counts["ours"] += right_links(ns.link_objects(shuffled), truth)
            counts["by overlap"] += right_links(by_overlap(shuffled), truth)
        shares = {name: f"{right / count:.1%}" for name, (right, count) in counts.items()}
        yield {"flow, widths a frame": speed, "drift, px": drift, **shares}


if __name__ == "__main__":
    main(__file__, __doc__, classes, cells, links)
