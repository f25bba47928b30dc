"""Finding, splitting and measuring objects, beside Cellpose and scikit-image."""

from functools import partial

import numpy as np
import pandas as pd
import tifffile
from scipy import ndimage
from skimage import feature, measure, segmentation

import napari_nearsets as ns

from .support import protocol
from .support.data import NINE_SETS, NUCLEI_SETS, mosaic
from .support.report import beside_peer, main

CLICKS = 20
PROPERTIES = (
    *("label", "area", "equivalent_diameter_area", "perimeter_crofton", "eccentricity", "centroid"),
    *("axis_major_length", "axis_minor_length"),
    *(f"intensity_{name}" for name in ("mean", "std", "min", "max")),
)


def scores(image, truth, clicks):
    """Score the objects found with no input, with strokes and by a click, and a threshold's."""
    objects, wand = truth if truth.max() > 1 else ndimage.label(truth)[0], ns.Wand(image)
    ious = [protocol.iou(wand.object_at(*spot), mask) for mask, spot in clicks(objects)]
    return {
        "no input": protocol.f1(ns.segment_objects(image), objects),
        "strokes": protocol.f1(ns.segment_objects(image, protocol.first_strokes(truth)), objects),
        "one click": np.mean(ious),
        "watershed": protocol.f1(protocol.otsu_and_watershed(image), objects),
    }


def nine_sets(data):
    rows = {}
    for name in NINE_SETS:
        folder, each = data / "micrographs" / name, []
        images, labels = protocol.examples(folder)
        classifier = ns.learn(images, objects=labels)
        for path, (image, truth) in zip(data.paths(name, 6), data.fields(name, 6), strict=True):
            known = protocol.accepted(truth)
            rest = ns.segment_objects(image, protocol.first_strokes(truth), accepted=known)
            row = scores(image, truth, protocol.clicks)
            row["accepted"] = protocol.f1_of_the_rest(rest, truth, known)
            row["examples"] = protocol.f1(classifier.objects(image), truth)
            row["watershed"] = row.pop("watershed")
            if not data.is_tuning:  # Cellpose was run on the held-out images alone.
                peers = protocol.peer_labels(folder, path.stem)
                row["Cellpose"], row["given the size"] = (protocol.f1(it, truth) for it in peers)
            each.append(row)
        rows[name] = pd.DataFrame(each).mean()
    table = pd.DataFrame(rows).T
    table.loc["mean"], table.loc["first five"] = table.mean(), table[:5].mean()
    return table.reset_index(names="set")


def other_sets(data):
    def clicks(objects):
        chosen = np.random.default_rng(0).permutation(np.unique(objects)[1:])[:CLICKS]
        return [(objects == label, protocol.centre(objects == label)) for label in chosen]

    for name in (*NUCLEI_SETS, "glands", "mitochondria"):
        each = pd.DataFrame(scores(*field, clicks) for field in data.fields(name, 40))
        yield {"set": name, **each.mean()}
    (path,) = (data / "micrographs/ovule/images").iterdir()
    truth = tifffile.imread(path.parents[1] / "labels" / path.name).astype(np.int32)
    yield {"set": "ovule", "no input": protocol.f1(np.asarray(ns.segment_objects(path)), truth)}


def watershed(mask, radius):
    """scikit-image's recipe, told the objects' true size."""
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    peaks = feature.peak_local_max(depth, max(1, round(radius)), exclude_border=False)
    markers = np.zeros(mask.shape, int)
    markers[*peaks.T] = 1 + np.arange(len(peaks))
    return segmentation.watershed(-depth, markers, mask=mask)


def speed(data):
    for side in (512, 2048):
        image = mosaic(data, side)[0]
        both = (partial(find, image) for find in (ns.segment_objects, protocol.otsu_and_watershed))
        yield beside_peer(f"finding nuclei, {side}²", "watershed", *both, 1 + (side < 1000))
    y, x = np.ogrid[:3584, :3584]
    mask = np.hypot(y % 16 - 8, x % 16 - 8) < 5.5
    labels, count = ndimage.label(mask)
    image = np.random.default_rng(0).integers(4096, size=mask.shape, dtype=np.uint16)
    both = lambda: ns.split_objects(mask), lambda: watershed(mask, 5)
    yield beside_peer(f"splitting {count:,} discs", "watershed", *both, 1)
    both = (
        lambda: ns.measure(image, labels),
        lambda: measure.regionprops_table(labels, image, PROPERTIES),
    )
    yield beside_peer("measuring them", "`regionprops_table`", *both, 1)


if __name__ == "__main__":
    main(__file__, __doc__, nine_sets, other_sets, speed)
