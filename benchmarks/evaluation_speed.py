"""The speed of evaluation: strokes, reference scores and mean shift."""

import itertools

import numpy as np
from common import parser, photograph, race, show
from evaluation_data import grid_labels
from skimage import io
from skimage.metrics import variation_of_information
from skimage.segmentation import felzenszwalb, quickshift
from sklearn.metrics import rand_score

import napari_nearsets as ns
from napari_nearsets.evaluation.contingency import ContingencyTable
from napari_nearsets.evaluation.reference_scores import agreement
from napari_nearsets.evaluation.references import read_references


def ratios(title, seconds):
    peer = next(iter(seconds.values()))
    show(title, [{"": name, "seconds": s, "ratio": s / peer} for name, s in seconds.items()])


def strokes():
    image, labels = photograph(3000, 4000), grid_labels((3000, 4000), 25, 40)
    evaluator, painted = ns.Evaluator(image), itertools.count(1)
    evaluator.update(labels)
    box = np.s_[1400:1430, 1800:2100]

    def stroke(region):
        labels[box] = next(painted)
        evaluator.update(labels, region)

    entrants = {
        "full evaluation": lambda: ns.evaluate(image, labels),
        "recount, image prepared": lambda: evaluator.score(labels),
        "stroke of 30 × 300": lambda: stroke(box),
        "undo (no region)": lambda: stroke(None),
    }
    ratios("12 megapixels, 1,000 segments", race(entrants, 5))


def reference_scores(data):
    image = io.imread(data / "horses/113044.jpg")
    references = read_references(data / "horses/113044.mat")
    labels = felzenszwalb(image, 150, sigma=0.8, min_size=100)
    evaluator = ns.Evaluator(image, references=references)

    def peers():
        for reference in references:
            rand_score(reference.ravel(), labels.ravel())
            variation_of_information(reference, labels)

    entrants = {
        "rand_score + variation_of_information": peers,
        "PR, VI and covering": lambda: [
            agreement(ContingencyTable.of_pixels(labels, reference)) for reference in references
        ],
        "Evaluator.score: every score": lambda: evaluator.score(labels),
        "evaluate: the image described too": lambda: ns.evaluate(
            image, labels, references=references
        ),
    }
    ratios(f"A BSDS image with {len(references)} references", race(entrants, 7))


def mean_shift(data):
    image = io.imread(data / "horses/113044.jpg")

    def with_threads(count):
        ns.set_threads(count)
        ns.mean_shift(image)

    entrants = {
        "quickshift": lambda: quickshift(image),
        "mean_shift, one thread": lambda: with_threads(1),
        "mean_shift": lambda: with_threads(None),
    }
    ratios("The mare and foal, default settings", race(entrants))


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    strokes()
    reference_scores(data)
    mean_shift(data)
