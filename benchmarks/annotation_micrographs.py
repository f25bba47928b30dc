"""IoU of fills and of classifiers on micrographs, beside a random forest of ilastik's kind."""

import numpy as np
import pandas as pd
import protocol
from common import show
from micrograph_data import SETS, arguments, chosen_sets, fit_forest, forest, forest_features
from PIL import Image

import napari_nearsets as ns

ROUNDS, TAUGHT = 3, 3


def corrected(fill, truth):
    """The IoU after the first strokes, and after the rounds of corrections."""
    strokes, ious = protocol.first_strokes(truth), []
    for _ in range(ROUNDS + 1):
        found = fill(strokes) == 2
        ious.append(protocol.iou(found, truth))
        strokes = protocol.corrected(strokes, found, truth)
    return ious[0], ious[-1]


def filling(pairs):
    def ours(image):
        propagator = ns.Propagator(image)
        return lambda strokes: propagator.fill(strokes, mode="everywhere").to_array()

    row = {}
    for name, make in (("ours", ours), ("forest", forest)):
        ious = [corrected(make(image), truth) for image, truth in pairs]
        row[f"{name}, first"], row[f"{name}, corrected"] = np.mean(ious, axis=0)
    return row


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
    return dict(zip(("ours", "forest"), np.mean(ious, axis=0), strict=True))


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
    return {name: 2 * iou / (1 + iou) for name, iou in ious.items()}


def main() -> None:
    parser, parts = arguments(__doc__, SETS, most=10), {"filling": filling, "transfer": transfer}
    parser.add_argument("--parts", nargs="+", default=[*parts, "volume"])
    options = parser.parse_args()
    for part in options.parts:
        if part == "volume":
            show("Dice of a volume", [volume(options.data)])
            continue
        table = pd.DataFrame({name: parts[part](pairs) for name, pairs in chosen_sets(options)}).T
        table.loc["mean"] = table.mean()
        show(f"IoU, {part}", table.reset_index(names="set"))


if __name__ == "__main__":
    main()
