"""Classes of real objects from five examples of each, beside a random forest on `regionprops`.

The objects of several sets are pooled in one grey image. Each is brought to one diameter, and its
square to one mean and spread, so that neither size nor brightness gives its set away.
"""

import numpy as np
import pandas as pd
from common import parser, show
from micrograph_data import NINE_SETS
from protocol import _pair
from scipy import ndimage
from skimage import color, measure, transform
from sklearn.ensemble import RandomForestClassifier

import napari_nearsets as ns

SETS = (*NINE_SETS, "nuclei", "histology")
SIDE, DIAMETER, EACH, EXAMPLES = 64, 22, 60, 5
PROPERTIES = (
    *("area", "perimeter", "eccentricity", "solidity", "extent", "moments_hu"),
    *("axis_major_length", "axis_minor_length", "feret_diameter_max"),
    *("intensity_mean", "intensity_std", "intensity_min", "intensity_max"),
)


def squares(folder, is_tuning):
    """(pixels, mask) of objects that no border cuts off, from one half of a set."""
    paths = sorted((folder / "images").iterdir())
    paths = paths[: len(paths) // 2] if is_tuning else paths[len(paths) // 2 :]
    found, random = [], np.random.default_rng(0)
    for image, truth in map(_pair, paths[:: 1 + len(paths) // 12]):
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


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--tuning", action="store_true", help="use the half that is not held out"
    )
    options, random, rows = arguments.parse_args(), np.random.default_rng(0), []
    sets = {name: squares(options.data / "micrographs" / name, options.tuning) for name in SETS}
    for count in (2, 4, len(sets)):
        draws = pd.DataFrame(
            accuracies({name: sets[name] for name in random.permutation(SETS)[:count]}, random)
            for _ in range(12)
        )
        rows.append(
            {"sets": count, **draws.mean(), "draws lost": (draws.ours < draws.forest).sum()}
        )
    show("The share of the other objects that get their set", rows)


if __name__ == "__main__":
    main()
