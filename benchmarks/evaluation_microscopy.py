"""Does the truth beat spoiled segmentations of generated nuclei, at their size and enlarged?"""

import numpy as np
import pandas as pd
from common import parser, show
from evaluation_data import nuclei, spoiled
from scipy import ndimage
from scipy.stats import kendalltau

import napari_nearsets as ns

FIRST_SEED = 100  # the seeds below 24 were used for tuning


def lengths(image, candidates, factor, order):
    """The description lengths, with the image and the labels enlarged."""
    zoom = (factor, factor, 1)[: image.ndim]
    evaluator = ns.Evaluator(ndimage.zoom(image, zoom, order=order, grid_mode=True, mode="nearest"))
    enlarged = (labels.repeat(factor, 0).repeat(factor, 1) for labels in candidates.values())
    return pd.Series([evaluator.score(one).description_length for one in enlarged], candidates)


if __name__ == "__main__":
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--images", type=int, default=30)
    arguments.add_argument("--factor", type=int, default=2)
    arguments.add_argument("--smooth", action="store_true", help="interpolate the larger image")
    options = arguments.parse_args()
    plain, large = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + options.images):
        image, truth = nuclei(seed)
        candidates = {"truth": truth, **dict(spoiled(truth))}
        plain.append(lengths(image, candidates, 1, 0))
        large.append(lengths(image, candidates, options.factor, int(options.smooth)))
    margins, large_margins = (
        table.drop(columns="truth").sub(table.truth, axis=0)
        for table in map(pd.DataFrame, (plain, large))
    )
    wins = {"truth wins": (margins > 0).sum(), "enlarged": (large_margins > 0).sum()}
    table = pd.DataFrame(wins | {"least margin": margins.min(), "median": margins.median()})
    show(f"Of {options.images} images; margins in bits a pixel", table.reset_index(names="against"))
    taus = np.array([kendalltau(a, b).statistic for a, b in zip(plain, large, strict=True)])
    same = {"same order": np.isclose(taus, 1).sum(), "mean τ": taus.mean(), "least τ": taus.min()}
    show(f"The ranking of all candidates, enlarged {options.factor} times", [same])
