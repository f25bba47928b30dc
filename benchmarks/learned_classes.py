"""How well the classes of a quotient set agree with people's segments, by probes and levels."""

import numpy as np
from common import parser, show
from scipy import io
from sklearn.metrics import adjusted_rand_score

import napari_nearsets as ns

SAMPLE = slice(2, None, 5), slice(2, None, 5)

if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    scores: dict[tuple[str, int], list[tuple[int, float]]] = {}
    for path in sorted(data.glob("bsds/images/*.jpg")):
        people = io.loadmat(data / "bsds" / "groundTruth" / f"{path.stem}.mat")["groundTruth"]
        truth = people[0, 0]["Segmentation"][0, 0][SAMPLE].ravel()
        for probes in ("dinov2", "colour"):
            description = ns.describe(path, probes=probes)
            for levels in (3, 10, 32):
                classes = ns.quotient_set(description, levels=levels)
                agreement = adjusted_rand_score(truth, classes.labels[SAMPLE].ravel())
                scores.setdefault((probes, levels), []).append((classes.count, agreement))
    columns = "probes", "levels", "classes", "adjusted Rand"
    rows = [(*setting, *np.mean(found, axis=0)) for setting, found in scores.items()]
    show("Means over bsds/", [dict(zip(columns, row, strict=True)) for row in rows])
