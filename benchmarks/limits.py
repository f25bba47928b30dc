"""How time grows with the pixels, and the memory that a 20,000 × 20,000 zarr image takes."""

import itertools
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from timeit import timeit

import numpy as np
import zarr
from common import parser, photograph, show
from evaluation_data import grid_labels

import napari_nearsets as ns

SIDE, CHUNK = 20_000, 1000
TURNS = 7


def calls_on(shape):
    image, labels = photograph(*shape), grid_labels(shape, 25, 40)
    description = ns.describe(image, probes="balanced")
    return {
        "describe": lambda: ns.describe(image, probes="balanced"),
        "quotient_set": lambda: ns.quotient_set(description),
        "quotient_set, and its labels": lambda: ns.quotient_set(description).labels,
        "evaluate": lambda: ns.evaluate(image, labels),
    }


def growth():
    """Ten small calls are timed against one large one, in turns.

    The best of several short calls would find a quiet moment, which a long call cannot.
    """
    sizes = {1.2: (949, 1265), 12: (3000, 4000), 120: (9487, 12649)}
    calls, rows = {size: calls_on(shape) for size, shape in sizes.items()}, []
    for name in calls[12]:
        for small, large in itertools.pairwise(sizes):
            turns = [
                (timeit(calls[small][name], number=10) / 10, timeit(calls[large][name], number=1))
                for _ in range(TURNS)
            ]
            least, median, most = np.quantile([b / a for a, b in turns], [0, 0.5, 1])
            step = {"call": name, "megapixels": f"{small} to {large}"}
            rows.append(step | {"times": median, "least": least, "most": most})
    show("How time grows", rows)


def show_and_click(path):
    import napari

    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import gui

    from napari_nearsets._viewer.opening import add_picture

    viewer = napari.Viewer()
    add_picture(viewer, ns.read_image(path), "huge")  # as `nearsets gui` does
    widget = gui.dock(viewer, "Quotient set")
    widget.image.level.native.setCurrentIndex(0)
    gui.settle(widget)
    viewer.reset_view()
    gui.click(viewer, (9000, 12000))
    assert gui.settle(widget).spotlight.lit
    assert widget.things.description.values.shape[:2] == (SIDE // 10, SIDE // 10)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    show("In a viewer", [{"result": widget.status.text(), "peak GB": peak}])


def main():
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--open", help="only show and click this array")
    if path := arguments.parse_args().open:
        show_and_click(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        path, block = f"{folder}/huge.zarr", photograph(CHUNK, SIDE)
        array = zarr.create_array(path, shape=(SIDE, SIDE, 3), chunks=(CHUNK, CHUNK, 3), dtype="u1")
        for top in range(0, SIDE, CHUNK):
            array[top : top + CHUNK] = block
        subprocess.run([sys.executable, __file__, "--open", path], check=True)
    growth()


if __name__ == "__main__":
    main()
