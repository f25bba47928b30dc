"""The sets of micrographs, split in two, and the peer for filling them from strokes."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from common import parser
from PIL import Image
from skimage import feature
from skimage.segmentation import relabel_sequential
from sklearn.ensemble import RandomForestClassifier

NINE_SETS = (
    *("cells-2ch", "cornea", "livecell", "bacteria", "particles"),
    *("tnbc", "axons", "powder", "pebbles"),
)
OBJECT_SETS = ("nuclei", "nuclei-stained", "histology", "glands")
SETS = (*OBJECT_SETS, "membranes", "mitochondria", "coatings")


def load(data: Path, name: str, *, held_out: bool = True, most: int | None = None) -> list[tuple]:
    """(image, truth) pairs. Every second image of a set is held out: nothing is tuned on those."""
    folder = data / "micrographs" / name
    paths = sorted((folder / "images").iterdir())[held_out::2]
    paths = paths[:: max(1, len(paths) // most)][:most] if most else paths
    return [
        (np.array(Image.open(path)), np.array(Image.open(folder / "labels" / path.name), np.int32))
        for path in paths
    ]


def arguments(doc: str | None, sets: Sequence[str], most: int = 40) -> argparse.ArgumentParser:
    own = parser(doc)
    own.add_argument("--sets", nargs="+", default=sets)
    own.add_argument("--most", type=int, default=most, help="images of each set")
    own.add_argument("--tuning", action="store_true", help="use the half that is not held out")
    return own


def chosen_sets(options: argparse.Namespace) -> Iterator[tuple[str, list[tuple]]]:
    for name in options.sets:
        pairs = load(options.data, name, held_out=not options.tuning, most=options.most)
        yield name, [(image, truth) for image, truth in pairs if truth.any()]


def mosaic(pairs, side):
    """(image, truth): fields of 256 pixels side by side, all at one brightness."""
    fields = [pair for pair in pairs if pair[1].shape == (256, 256) and pair[1].max() > 35]
    image, truth = np.zeros((side, side), np.uint16), np.zeros((side, side), np.int32)
    count = 0
    for k, corner in enumerate(np.ndindex(side // 256, side // 256)):
        own, labels = fields[k % len(fields)]
        box = tuple(slice(256 * at, 256 * at + 256) for at in corner)
        ground, top = (np.median(own[at]) for at in (labels == 0, labels > 0))
        image[box] = (500 + 800 * (own - ground) / (top - ground)).clip(0)
        truth[box], count = (labels > 0) * (labels + count), count + labels.max()
    return image, relabel_sequential(truth)[0]


def forest_features(image: np.ndarray) -> np.ndarray:
    """ilastik's kind: intensity, edges and texture at σ 0.7 to 11.2, of the standardised image."""
    standard = ((image - image.mean()) / image.std()).astype(np.float32)
    is_colour = image.ndim == 3 and image.shape[-1] == 3
    return feature.multiscale_basic_features(
        standard, sigma_min=0.7, sigma_max=11.2, channel_axis=-1 if is_colour else None, workers=1
    )


def fit_forest(features: list[np.ndarray], strokes: list[np.ndarray]) -> Callable:
    """From features to labels, by 100 trees."""
    rows = np.concatenate([own[at > 0] for own, at in zip(features, strokes, strict=True)])
    labels = np.concatenate([at[at > 0] for at in strokes])
    trees = RandomForestClassifier(100, random_state=0).fit(rows, labels)
    return lambda own: trees.predict(own.reshape(-1, own.shape[-1])).reshape(own.shape[:-1])


def forest(image: np.ndarray) -> Callable:
    """From strokes to labels, with the work on the image done once. Painted pixels stay."""
    features = forest_features(image)
    return lambda strokes: np.where(strokes, strokes, fit_forest([features], [strokes])(features))
