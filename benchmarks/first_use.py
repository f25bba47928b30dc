"""The seconds that a script takes when nothing is compiled yet, and when it is run again."""

import os
import resource
import subprocess
import sys
import tempfile

from common import parser, show

START = """
import numpy as np, napari_nearsets as ns
from skimage import data
photo, coins = data.coffee(), data.coins()
strokes = np.zeros(photo.shape[:2], np.uint8)
strokes[100:104, 50:300], strokes[300:304, 200:400] = 1, 2
"""
JOBS = {
    "everywhere": "ns.propagate(photo, strokes, mode='everywhere')",
    "regions": "ns.propagate(photo, strokes)",
    "objects and their expected F1": "ns.evaluate(coins, ns.segment_objects(coins))",
    "a comparison's score": "ns.compare(photo, data.chelsea()).score",
    "its tNM, tHD and tHM": "ns.compare(photo, data.chelsea()).tnm",
}


def seconds(job, cache):
    """Of the processor, which other programs disturb less than the clock."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, "-c", START + job], env=environment, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser(__doc__, data=False).parse_args()
    rows = []
    for name, job in JOBS.items():
        with tempfile.TemporaryDirectory() as cache:
            rows.append({"job": name, "first": seconds(job, cache), "later": seconds(job, cache)})
    show("Seconds", rows)


if __name__ == "__main__":
    main()
