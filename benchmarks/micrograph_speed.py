"""Seconds for strokes, objects and proof-reading on real nuclei, beside plain peers."""

import time

import numpy as np
import protocol
from common import parser, race, show
from micrograph_data import forest, load, mosaic

import napari_nearsets as ns


def stroke(image, truth):
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[:512, :512] = protocol.first_strokes(truth[:512, :512])
    ours, trees = ns.Propagator(image), forest(image)
    return race(
        {
            "ours": lambda: ours.fill(strokes, mode="everywhere").to_array(),
            "peer": lambda: trees(strokes),
        },
        2 if truth.size > 2**20 else 10,
    )


def objects(image):
    entrants = {
        "ours": lambda: ns.segment_objects(image),
        "peer": lambda: protocol.otsu_and_watershed(image),
    }
    return race(entrants, 1 if image.size > 2**20 else 3)


def edit(image, truth):
    """Deleting an object, the new score, the list of problems and the first one's correction."""
    evaluator, labels, seconds = ns.Evaluator(image), truth.copy(), []
    evaluator.update(labels)
    for label in range(5, 10):
        box = np.s_[:256, :256]
        labels[box][labels[box] == label] = 0
        start = time.perf_counter()
        assert evaluator.update(labels, box).expected_f1
        evaluator.correction(0)
        seconds.append(time.perf_counter() - start)
    return {"ours": np.median(seconds)}


def main() -> None:
    pairs, rows = load(parser(__doc__).parse_args().data, "nuclei"), []
    for side in (512, 2048):
        image, truth = mosaic(pairs, side)
        jobs = {
            "stroke": stroke(image, truth),
            "objects": objects(image),
            "edit": edit(image, truth),
        }
        rows += [{"job": k, "side": side, "objects": truth.max()} | at for k, at in jobs.items()]
        show("Seconds, best of several", rows)


if __name__ == "__main__":
    main()
