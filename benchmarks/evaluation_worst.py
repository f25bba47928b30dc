"""How often one spoiled segment is among the table's first three, by its cost and by its NSI."""

import numpy as np
import pandas as pd
from common import parser, show
from evaluation_data import bsds_names, nuclei, with_one_mistake
from evaluation_microscopy import FIRST_SEED
from skimage import io

import napari_nearsets as ns
from napari_nearsets.evaluation.references import read_references

MISTAKES = "spill", "part left out", "two merged", "false segment"
TRIES, TOP = 3, 3


def images(data):
    for seed in range(FIRST_SEED, FIRST_SEED + 15):
        yield "nuclei", *nuclei(seed)
    for name in bsds_names(data, "report"):
        truth = read_references(data / f"bsds/groundTruth/{name}.mat")[0].astype(int)
        yield "BSDS", io.imread(data / f"bsds/images/{name}.jpg"), truth


if __name__ == "__main__":
    rows, rng = [], np.random.default_rng(0)
    for kind, image, truth in images(parser(__doc__).parse_args().data):
        evaluator = ns.Evaluator(image)
        for mistake in MISTAKES * TRIES:
            if spoiled := with_one_mistake(truth, mistake, rng):
                table = evaluator.score(spoiled[0]).segments.set_index("label")
                tops = {by: set(table[by].nlargest(TOP).index) for by in ("cost", "nsi")}
                found = {by: bool(spoiled[1] & top) for by, top in tops.items()}
                chance = min(1, TOP * len(spoiled[1]) / len(table))
                rows.append({"images": kind, "mistake": mistake, **found, "chance": chance})
    show(__doc__, pd.DataFrame(rows).groupby(["images", "mistake"]).mean().reset_index())
