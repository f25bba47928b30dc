"""Choosing among segmentations of photographs, and the speed of the scores."""

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.io import loadmat
from skimage import io, segmentation
from skimage.color import rgb2gray
from skimage.metrics import variation_of_information
from sklearn.metrics import rand_score

import napari_nearsets as ns

from .support.data import grid_labels
from .support.report import beside_peer, main

UCM_CUTS = (0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6)


def candidates(image, hierarchy):
    """Yield 19 segmentations, with the cuts of the gPb-owt-ucm hierarchy first."""
    for cut in UCM_CUTS:
        yield ndimage.label(hierarchy <= cut)[0][1::2, 1::2]
    for scale in (50, 150, 400, 1000, 2500):
        yield segmentation.felzenszwalb(image, scale, sigma=0.8, min_size=100) + 1
    for count in (10, 50, 300):
        yield segmentation.slic(image, count, start_label=1)
    for side in (2, 4, 12):
        yield grid_labels(image.shape[:2], side, side)


def classic_scores(image: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Give three classic scores that need no reference. Lower is better."""
    _, segment, areas = np.unique(labels.ravel(), return_inverse=True, return_counts=True)
    errors = sum(
        np.bincount(segment, band**2) - np.bincount(segment, band) ** 2 / areas
        for band in image.reshape(-1, 3).T.astype(float)
    )
    _, size_of, equally_large = np.unique(areas, return_inverse=True, return_counts=True)
    scale = np.sqrt(len(areas)) / labels.size
    levels = np.rint(255 * rgb2gray(image)).astype(int).ravel()
    # The entropy within regions plus that of their layout is the joint entropy.
    joint = np.bincount(segment * 256 + levels) / labels.size
    return {
        "Liu and Yang's F": scale * np.sum(errors / np.sqrt(areas)),
        "Borsotti's Q": scale
        * np.sum(errors / (1 + np.log(areas)) + (equally_large[size_of] / areas) ** 2),
        "Zhang's E": -np.sum(joint[joint > 0] * np.log2(joint[joint > 0])),
    }


def choice(data):
    """Give the covering of the candidate that each measure picks, over every second image."""
    paths = sorted((data / "bsds/images").glob("*.jpg"), key=lambda path: int(path.stem))
    rows = []
    for path in paths[not data.is_tuning :: 2]:
        image, hierarchy = io.imread(path), loadmat(data / f"bsds/ucm2/{path.stem}.mat")["ucm2"]
        evaluator = ns.Evaluator(image, references=data / f"bsds/groundTruth/{path.stem}.mat")
        for number, labels in enumerate(candidates(image, hierarchy)):
            scores = evaluator.score(labels)
            ours = {"description length": scores.description_length, "worst NSI": scores.nsi}
            about = {"image": path.stem, "candidate": number, "covering": scores.covering}
            rows.append(about | ours | classic_scores(image, labels))

    def coverings(table):
        picks = table.drop(columns=["candidate", "covering"]).groupby("image").idxmin()
        return {name: table.covering[picked].mean() for name, picked in picks.items()} | {
            "the best fixed setting": table.groupby("candidate").covering.mean().max(),
            "the best candidate": table.groupby("image").covering.max().mean(),
        }

    table = pd.DataFrame(rows)
    columns = {"of all 19": table, "without the hierarchy": table[table.candidate >= len(UCM_CUTS)]}
    columns = {name: coverings(part) for name, part in columns.items()}
    return pd.DataFrame(columns).reset_index(names="picked by")


def horses(data):
    """Repeat Henry and Peters' experiment: mean shift on the mare and foal."""
    image, baseline = data / "horses/113044.jpg", [*(data / "bsds/groundTruth").glob("*.mat")]
    default = ns.Evaluator(image, references=image.with_suffix(".mat"), baseline=baseline)
    paper, columns = ns.Evaluator(image, window=2, probes="paper"), {}
    for colour in (3, 7, 11, 15, 19, 23):
        labels = ns.mean_shift(image, spatial=7, colour=colour)
        scores = default.score(labels)
        columns[colour] = {
            "NPR": f"{scores.npr:.3f}",
            "NSI": f"{paper.score(labels).nsi:.3f}",
            "description length": scores.description_length,
        }
    return pd.DataFrame(columns).reset_index(names="range bandwidth")


def speed(data):
    image = io.imread(data / "horses/113044.jpg")
    people = loadmat(data / "horses/113044.mat")["groundTruth"][0]
    references = [person["Segmentation"][0, 0] for person in people]
    labels = segmentation.felzenszwalb(image, 150, sigma=0.8, min_size=100)
    evaluator = ns.Evaluator(image, references=references)

    def peers():
        for reference in references:
            rand_score(reference.ravel(), labels.ravel())
            variation_of_information(reference, labels)

    job, peer = "all scores against six references", "`rand_score` and `variation_of_information`"
    yield beside_peer(job, peer, lambda: evaluator.score(labels), peers, 7)
    both = lambda: ns.mean_shift(image), lambda: segmentation.quickshift(image)
    yield beside_peer("mean shift", "`quickshift`", *both, 2)


if __name__ == "__main__":
    main(__file__, __doc__, choice, horses, speed)
