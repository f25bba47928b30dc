"""Approximate neighbours beside exact ones: their recall, and whether they ever pay."""

import numpy as np
from common import parser, race, show

import napari_nearsets as ns
from napari_nearsets.sets.cliques.bits import unpack
from napari_nearsets.sets.graph import approximate_conflicts, conflict_matrix, distinct_rows


def tolerant_pairs(conflicts):
    count = len(conflicts)
    return count * (count - 1) - int(unpack(conflicts, count).sum(dtype=np.int64))


def measure(points, epsilon):
    graphs = {}
    seconds = race(
        {
            "exact": lambda: graphs.update(exact=conflict_matrix(points, epsilon)),
            "approximate": lambda: graphs.update(near=approximate_conflicts(points, epsilon, 0)),
        },
        rounds=1,
    )
    recall = tolerant_pairs(graphs["near"]) / tolerant_pairs(graphs["exact"])
    slower = seconds["approximate"] / seconds["exact"]
    return {"tiles": len(points), "epsilon": epsilon, "recall": recall, "times slower": slower}


def main():
    wang = parser(__doc__).parse_args().data / "wang"

    def tiles(window):
        pair = (ns.describe(wang / f"{n}.jpg", window=window, probes="near18") for n in (107, 707))
        return distinct_rows(np.concatenate([description.points for description in pair]))[0]

    measure(tiles(20), 0.1)  # compile
    rows = [measure(tiles(window), at) for window in (20, 10, 4) for at in (0.1, 0.2)]
    show("Building the graph", rows)


if __name__ == "__main__":
    main()
