"""All 27 probes on 12 megapixels, beside a loop over tiles with NumPy and scikit-image."""

import sys
import tracemalloc
from pathlib import Path

import numpy as np
from common import parser, photograph, race, show

import napari_nearsets as ns

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import plain_probes


def main():
    parser(__doc__, data=False).parse_args()
    image, peer = photograph(3000, 4000), []

    def ours(threads):
        ns.set_threads(threads)
        return ns.describe(image, window=20, probes="all").values

    seconds = race({"one thread": lambda: ours(1), "two threads": lambda: ours(2)}, 5)
    seconds |= race({"loop": lambda: peer.append(plain_probes.describe(image, 20))}, 1)
    tracemalloc.start()
    values = ours(2)
    peak = tracemalloc.get_traced_memory()[1]
    assert np.allclose(values, peer[0], atol=1e-4)
    rows = [
        {"by": name, "seconds": took, "times faster": seconds["loop"] / took}
        for name, took in seconds.items()
    ]
    show(f"Window 20. Our peak memory is {peak / image.nbytes:.2f} times the image's.", rows)


if __name__ == "__main__":
    main()
