"""Filling in from strokes, beside a random forest of ilastik's kind and a watershed."""

from functools import partial

import numpy as np
import pandas as pd
from PIL import Image

import napari_nearsets as ns

from .support import protocol
from .support.data import NUCLEI_SETS, mosaic
from .support.peers import fit_forest, forest, forest_features, watershed
from .support.report import beside_peer, main
from .support.scribbles import fill_scores, given_tasks, held_out_tasks

SETS = (*NUCLEI_SETS, "glands", "membranes", "mitochondria", "coatings")
ROUNDS, TAUGHT = 3, 3


def ours(image, mode):
    return partial(ns.Propagator(image).propagate, mode=mode)


def corrected(fill, truth):
    """The IoU after the first strokes, and after the rounds of corrections."""
    strokes, ious = protocol.first_strokes(truth), []
    for _ in range(ROUNDS + 1):
        found = fill(strokes) == 2
        ious.append(protocol.iou(found, truth))
        strokes = protocol.corrected(strokes, found, truth)
    return ious[0], ious[-1]


def transfer(pairs):
    """Strokes on three images, scored on the next three. Each image leads such a three in turn."""
    pairs = [pair for pair in pairs if pair[0].ndim == pairs[0][0].ndim]
    images, truths = zip(*pairs, strict=True)
    strokes, features = [*map(protocol.first_strokes, truths)], [*map(forest_features, images)]
    ious = []
    for first in range(len(pairs)):
        taught, others = np.split(np.roll(range(len(pairs)), -first), [min(TAUGHT, len(pairs) - 1)])
        own = [strokes[k] for k in taught]
        ours = ns.learn([images[k] for k in taught], own)
        trees = fit_forest([features[k] for k in taught], own)
        ious += [
            [protocol.iou(at == 2, truths[k]) for at in (ours.apply(images[k]), trees(features[k]))]
            for k in others[:TAUGHT]
        ]
    return np.mean(ious, axis=0)


def micrographs(data):
    rows = {}
    for name in SETS:
        fields = data.fields(name, 10)
        scores = [
            np.mean([corrected(method(image), truth) for image, truth in fields], axis=0)
            for method in (partial(ours, mode="everywhere"), forest)
        ]
        rows[name] = [*np.transpose(scores).flat, *transfer(fields)]
    columns = "first strokes", "forest", "corrected", "forest", "other images", "forest"
    table = pd.DataFrame.from_dict(rows, "index", columns=columns)
    table.loc["mean"] = table.mean()
    return table.reset_index(names="set")


def volume(data):
    """The Dice of all the planes of the mitochondria, from strokes on three of them."""
    stack, truth = (
        np.stack([Image.open(path) for path in sorted(folder.iterdir())])
        for folder in (data / "micrographs/mitochondria" / name for name in ("images", "labels"))
    )
    strokes, planes = np.zeros(stack.shape, np.uint8), [3, 10, 16]
    strokes[planes] = [protocol.first_strokes(truth[z]) for z in planes]
    picture = ns.as_picture(stack, axes="zyx", spacing=(10, 1, 1))
    trees = fit_forest([*map(forest_features, stack[planes])], [*strokes[planes]])
    found = {
        "ours": ns.propagate(picture, strokes, mode="everywhere"),
        "forest": np.stack([trees(forest_features(plane)) for plane in stack]),
    }
    ious = {name: protocol.iou(labels == 2, truth) for name, labels in found.items()}
    return [{f"Dice, {name}": 2 * iou / (1 + iou) for name, iou in ious.items()}]


def photographs(data):
    tasks = (given_tasks if data.is_tuning else held_out_tasks)(data.root)
    yield {"method": "*regions*"} | fill_scores(partial(ours, mode="regions"), tasks)
    yield {"method": "watershed"} | fill_scores(watershed, tasks)


def speed(data):
    def stroke(job, image, strokes, mode, peer):
        fills = (partial(fill, strokes) for fill in (ours(image, mode), peer(image)))
        return beside_peer(job, peer.__name__, *fills, 2 if strokes.size > 2**20 else 8)

    task = given_tasks(data.root)[0]
    yield stroke("a stroke on a photograph", task.image, task.scribbles, "regions", watershed)
    for side in (512, 2048):
        image, truth = mosaic(data, side)
        strokes = np.pad(protocol.first_strokes(truth[:512, :512]), (0, side - 512))
        yield stroke(f"a stroke on nuclei, {side}²", image, strokes, "everywhere", forest)


if __name__ == "__main__":
    main(__file__, __doc__, micrographs, volume, photographs, speed)
