"""How time grows with the pixels, and the memory that a 20,000 × 20,000 zarr image takes."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import zarr
from common import parser, photograph, race, show
from evaluation_data import grid_labels

import napari_nearsets as ns

SIDE, CHUNK = 20_000, 1000


def growth():
    rows = []
    for height, width in ((950, 1265), (3000, 4000), (9500, 12650)):
        image = photograph(height, width)
        description = ns.describe(image, probes="balanced")
        labels = grid_labels((height, width), 25, 40)
        seconds = race(
            {
                "describe": lambda at=image: ns.describe(at, probes="balanced"),
                "quotient_set": lambda at=description: ns.quotient_set(at),
                "its labels": lambda at=description: ns.quotient_set(at).labels,
                "evaluate": lambda at=image, cut=labels: ns.evaluate(at, cut),
            },
            rounds=6,
        )
        ratios = {f"{name} ×": took / rows[-1][name] for name, took in seconds.items() if rows}
        rows.append({"megapixels": image.size / 3e6} | seconds | ratios)
    show("Seconds, and times the row before", rows)


def show_and_click(path):
    import napari

    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import gui

    from napari_nearsets._viewer.opening import add_picture

    viewer = napari.Viewer()
    add_picture(viewer, ns.read_image(path), "huge")  # as `nearsets gui` does
    widget = gui.dock(viewer, "Quotient set")
    widget.image.level.setCurrentIndex(0)
    gui.settle(widget)
    viewer.reset_view()
    gui.click(viewer, (9000, 12000))
    assert viewer.layers[-1].show_selected_label
    assert viewer.layers[-1].data.shape == (SIDE // 10, SIDE // 10)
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
