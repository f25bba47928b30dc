"""F1 of the objects from strokes and from none, and the IoU of one click, beside plain peers."""

import numpy as np
import pandas as pd
import protocol
from common import show
from micrograph_data import OBJECT_SETS, arguments, chosen_sets
from scipy import ndimage
from skimage import transform

import napari_nearsets as ns

CLICKS = 20


def numbered(truth):
    return truth if truth.max() > 1 else ndimage.label(truth)[0]


def segmenting(image, truth):
    strokes = protocol.first_strokes(truth)
    parts = ndimage.label(ns.propagate(image, strokes, mode="everywhere") == 2)[0]
    found = {
        "strokes": ns.segment_objects(image, strokes),
        "parts of the fill": parts * (np.bincount(parts.ravel())[parts] >= 12),
        "no strokes": ns.segment_objects(image),
        "Otsu and watershed": protocol.otsu_and_watershed(image),
    }
    return {name: protocol.f1(labels, numbered(truth)) for name, labels in found.items()}


def clicking(image, truth):
    objects, wand, ious = numbered(truth), ns.Wand(image), []
    for label in np.random.default_rng(0).permutation(np.unique(objects)[1:])[:CLICKS]:
        found = wand.object_at(*protocol.centre(objects == label))
        ious.append(protocol.iou(found, objects == label))
    return {"one click": np.mean(ious)}


def resizing(image, truth):
    scores = {}
    for zoom in (1, 0.5, 3):
        shape = np.rint(np.multiply(truth.shape, zoom)).astype(int)
        own = transform.resize(image.astype(np.float32), shape, preserve_range=True)
        true = transform.resize(truth, shape, order=0)
        found = ns.segment_objects(own.astype(image.dtype), protocol.first_strokes(true))
        scores[f"strokes at {zoom}x"] = protocol.f1(found, true)
    return scores


def main() -> None:
    parts = {at.__name__: at for at in (segmenting, clicking, resizing)}
    parser = arguments(__doc__, (*OBJECT_SETS, "mitochondria"))
    parser.add_argument("--parts", nargs="+", choices=parts, default=["segmenting", "clicking"])
    options = parser.parse_args()
    for part in options.parts:
        rows = [
            {"set": name, "images": len(pairs)}
            | dict(pd.DataFrame(parts[part](*pair) for pair in pairs).mean())
            for name, pairs in chosen_sets(options)
        ]
        show(part, rows)


if __name__ == "__main__":
    main()
