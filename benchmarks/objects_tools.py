"""Splitting, cutting and measuring objects, beside scikit-image."""

import numpy as np
from common import parser, race, show
from micrograph_data import load
from scipy import ndimage
from skimage import feature, measure, segmentation

import napari_nearsets as ns
from napari_nearsets.objects.editing import cut_near

PROPERTIES = ["label", "area", "equivalent_diameter_area", "perimeter_crofton", "eccentricity"]
PROPERTIES += ["axis_major_length", "axis_minor_length", "centroid"]
PROPERTIES += [f"intensity_{name}" for name in ("mean", "std", "min", "max")]


def watershed(mask, radius):
    """scikit-image's recipe, told the objects' true size."""
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    peaks = feature.peak_local_max(depth, max(1, round(radius)), exclude_border=False)
    markers = np.zeros(mask.shape, int)
    markers[*peaks.T] = 1 + np.arange(len(peaks))
    return segmentation.watershed(-depth, markers, mask=mask)


def f1(found, truth, least=0.5):
    pairs, shared = np.unique([found[truth > 0], truth[truth > 0]], axis=1, return_counts=True)
    sizes = [np.bincount(labels.ravel()) for labels in (found, truth)]
    iou = shared / (sizes[0][pairs[0]] + sizes[1][pairs[1]] - shared)
    return 2 * np.sum((iou > least) & (pairs[0] > 0)) / sum((at[1:] > 0).sum() for at in sizes)


def cuts(truth, random):
    """For each two objects that touch: whether a click within 3 px of their border parts them."""
    left, right = truth[:, :-1], truth[:, 1:]
    touching = (left != right) & (left > 0) & (right > 0)
    for a, b in np.unique(np.sort([left[touching], right[touching]], axis=0), axis=1).T:
        pair = np.where(np.isin(truth, (a, b)), truth, 0)
        pair = pair[ndimage.find_objects(np.sign(pair))[0]]
        middle = np.argwhere(ndimage.binary_dilation(pair == a) & (pair == b)).mean(axis=0)
        inside = np.argwhere(pair)
        near = inside[np.linalg.norm(inside - middle, axis=1) <= 3]
        if len(near):
            labels = np.sign(pair)
            cut_near(labels, random.choice(near)).apply(labels)
            yield f1(labels, pair, 0.7) == 1


def main():
    data, rows = parser(__doc__).parse_args().data, []
    for name in ("nuclei", "nuclei-stained", "histology"):
        truths, random = [at for _, at in load(data, name, most=40)], np.random.default_rng(0)
        radii = [np.sqrt(np.median(np.bincount(at.ravel())[1:]) / np.pi) for at in truths]
        parted = [ok for at in truths for ok in cuts(at, random)]
        pairs = list(zip(truths, radii, strict=True))
        rows.append(
            {
                "set": name,
                "images": len(truths),
                "split_objects": np.mean([f1(ns.split_objects(at > 0), at) for at in truths]),
                "watershed": np.mean([f1(watershed(at > 0, r), at) for at, r in pairs]),
                "connected": np.mean([f1(ndimage.label(at)[0], at) for at in truths]),
                "pairs": len(parted),
                "cut by a click": np.mean(parted),
            }
        )
    show("F1 of splitting the true mask, and the share of pairs that a click parts", rows)

    y, x = np.ogrid[:3584, :3584]
    mask = np.hypot(y % 16 - 8, x % 16 - 8) < 5.5
    labels = ndimage.label(mask)[0]
    image = np.random.default_rng(0).integers(4096, size=mask.shape, dtype=np.uint16)
    entrants = {
        "split_objects": lambda: ns.split_objects(mask),
        "watershed": lambda: watershed(mask, 5),
        "measure": lambda: ns.measure(image, labels),
        "regionprops_table": lambda: measure.regionprops_table(labels, image, PROPERTIES),
    }
    show(f"Seconds for {labels.max():,} discs", [race(entrants, rounds=1)])


if __name__ == "__main__":
    main()
