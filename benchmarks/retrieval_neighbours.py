"""The cost of duplicates and outliers in a large folder, and from which size pynndescent pays.

No such folder is read: Wang's signatures are tiled, mixed in pairs, and the layouts are random.
So this times the graphs and what is done on them, but not the reading of proposed copies.
"""

import os
import resource
import tempfile
import time
from dataclasses import replace
from functools import partial

import numpy as np
from common import parser, show

import napari_nearsets as ns
from napari_nearsets.core.progress import silent
from napari_nearsets.retrieval import neighbours
from napari_nearsets.retrieval.duplicates import copy_groups
from napari_nearsets.retrieval.survey import outlier_scores


def timed(work):
    """The CPU time is also that of other processes, once they have ended."""
    start, used = time.perf_counter(), sum(os.times()[:4])
    work()
    return {"seconds": time.perf_counter() - start, "CPU seconds": sum(os.times()[:4]) - used}


def graphs(points):
    """The first turn of pynndescent includes compiling it, unless numba has that in its cache."""
    neighbours.APPROXIMATE_FROM, rows, found = 0, [], []
    ways = {"exact": neighbours.exact_neighbours, "pynndescent": neighbours.nearest_neighbours}
    for count in (25_000, 25_000, 50_000, len(points)):
        row = {"images": count}
        for name, way in ways.items():
            work = partial(lambda way, count: found.append(way(points[:count], 21)), way, count)
            row[f"{name}, CPU s"] = timed(work)["CPU seconds"]
        same = (found[-1][:, :, None] == found[-2][:, None]).any(axis=1)
        rows.append(row | {"neighbours found": same.mean()})
    show("The graph of 20 neighbours", rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--images", type=int, default=100_000)
    arguments.add_argument("--pynndescent", action="store_true", help="time both graphs alone")
    chosen = arguments.parse_args()
    count, random = chosen.images, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as cache:
        index = ns.FolderIndex(chosen.data / "wang", cache)
        rows = {"indexing Wang's 1,000": timed(index.update)}
        wang = index._catalogue(silent)
    signatures = np.resize(wang.signatures, (count, wang.signatures.shape[1]))
    for start in range(0, count, 1000):
        own = signatures[start : start + 1000]
        own += 0.5 * random.permutation(wang.signatures)[: len(own)]
        own /= np.linalg.norm(own, axis=1, keepdims=True)
    large = replace(
        wang,
        signatures=signatures,
        shapes=np.resize(wang.shapes, (count, wang.shapes.shape[1])),
        layouts=random.standard_normal((count, wang.layouts.shape[1]), np.float32),
        qualities=np.resize(wang.qualities, (count, wang.qualities.shape[1])),
        digests=np.arange(count),
    )
    if chosen.pynndescent:
        graphs(large.points)
        return
    rows["duplicates"] = timed(lambda: copy_groups([large], None, silent))
    rows["outliers"] = timed(lambda: outlier_scores(large, silent))
    show(f"{count:,} images", [{"work": name} | row for name, row in rows.items()])
    print(f"Peak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
