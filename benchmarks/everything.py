"""Time, peak memory and the main thread's longest stall for each feature, on inputs of each kind.

A row is named door/feature/input, as widget/objects/crowd, and runs in a process of its own.
"""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import parser, show

IMAGES, FOLDERS = ("small", "plane", "volume", "channels", "lazy", "crowd"), ("few", "many")
_SIDES = {"small": 512, "plane": 3584, "channels": 2048, "lazy": 6144, "crowd": 7680}
_FILES = {"few": 20, "many": 200}

# For each feature: a line of Python, and the command. Both run in the folder of the input.
OF_IMAGES = {
    "fill": (
        "ns.write_labels(OUT, ns.propagate(IMAGE, STROKES, mode='everywhere'))",
        "propagate IMAGE STROKES --mode everywhere -o OUT",
    ),
    "regions": (
        "ns.write_labels(OUT, ns.propagate(IMAGE, STROKES))",
        "propagate IMAGE STROKES -o OUT",
    ),
    "classifier": (
        "ns.write_labels(OUT, ns.load_classifier('c.nearsets').apply(IMAGE))",
        "apply c.nearsets IMAGE -o OUT",
    ),
    "find": ("ns.write_labels(OUT, ns.segment_objects(IMAGE))", "objects IMAGE -o OUT"),
    "measure": ("ns.measure(IMAGE, LABELS)", "measure IMAGE LABELS -o out.csv"),
    "estimate": ("ns.evaluate(IMAGE, LABELS).expected_f1", "evaluate IMAGE LABELS"),
    "score": ("ns.evaluate(IMAGE, LABELS, references=TRUTH).f1", "evaluate IMAGE LABELS -r TRUTH"),
    "differences": ("ns.differences(IMAGE, SECOND).regions", "diff IMAGE SECOND"),
    "nearness": ("ns.compare(IMAGE, SECOND).tnm", "compare IMAGE SECOND"),
    "classes": (
        "ns.write_labels(OUT, ns.quotient_set(ns.describe(IMAGE)).labels)",
        "classes IMAGE -o OUT",
    ),
    "dilate": (
        "ns.dilate(ns.quotient_set(ns.describe(IMAGE)), STROKES)",
        "dilate IMAGE STROKES -o OUT",
    ),
}
OF_FOLDERS = {
    "label": (
        "[*map(ns.load_classifier('c.nearsets').objects, ns.images_in('images'))]",
        "apply c.nearsets images -o out --objects",
    ),
    "scores": ("ns.evaluate_folder('images', 'labels')", "evaluate images labels"),
    "survey": (
        "index = ns.FolderIndex('images'); index.update(); index.duplicates()",
        "duplicates images",
    ),
    "search": (
        "index = ns.FolderIndex('images'); index.update(); index.query('images/0.tif')",
        "query images/0.tif images",
    ),
}
WIDGETS = dict.fromkeys(("annotate", "find", "objects", "evaluate", "compare", "explore"), IMAGES)
WIDGETS["alike"] = IMAGES
WIDGETS |= dict.fromkeys(("label", "scores", "search"), FOLDERS)


def all_rows():
    for door in ("python", "command"):
        for features, inputs in ((OF_IMAGES, IMAGES), (OF_FOLDERS, FOLDERS)):
            yield from (f"{door}/{feature}/{at}" for at in inputs for feature in features)
    yield from (f"widget/{feature}/{at}" for feature, inputs in WIDGETS.items() for at in inputs)


def files_of(kind):
    suffix = ".zarr" if kind == "lazy" else ".tif"
    return {
        at: at.lower() + suffix for at in ["IMAGE", "SECOND", "LABELS", "TRUTH", "STROKES", "OUT"]
    }


def make_input(kind, data):
    """From real fields of nuclei, side by side. The labels lack every twentieth object."""
    import numpy as np
    import protocol
    import tifffile
    import zarr
    from micrograph_data import load, mosaic

    import napari_nearsets as ns

    side = 256 * int(_FILES[kind] ** 0.5 + 1) if kind in FOLDERS else _SIDES.get(kind, 1536)
    image, truth = mosaic(load(data, "nuclei"), side)
    strokes, axes = np.zeros(truth.shape, np.uint8), "YX"
    strokes[:256, :256] = protocol.first_strokes(truth[:256, :256])
    labels = np.where(truth % 20 == 0, 0, truth)

    def tiles(array, side):
        count = len(array) // side
        return array.reshape(count, side, count, side).swapaxes(1, 2).reshape(-1, side, side)

    if kind in FOLDERS:
        for name, array in (("images", image), ("labels", labels)):
            Path(name).mkdir()
            for k, tile in enumerate(tiles(array, 256)[: _FILES[kind]]):
                tifffile.imwrite(f"{name}/{k}.tif", tile)
        ns.learn(image[:256, :256], strokes[:256, :256]).save("c.nearsets")
        return
    if kind == "volume":  # nine layers of nuclei, each three planes thick with two between
        depth, axes = np.tile([0, 1, 1, 1, 0], 9)[:, None, None], "ZYX"
        image, truth, labels, strokes = (
            tiles(at, 512).repeat(5, axis=0) for at in (image, truth, labels, strokes)
        )
        noise = np.random.default_rng(0).normal(500, 20, image.shape)
        image = (depth * (image - 500.0) + noise).clip(0).astype(np.uint16)
        truth, labels, strokes = ((depth * at).astype(at.dtype) for at in (truth, labels, strokes))
    second = np.roll(np.where(labels == truth, image, 500), (3, 5), (-2, -1))
    arrays = {"IMAGE": image, "SECOND": second, "LABELS": labels, "TRUTH": truth}
    for name, array in (arrays | {"STROKES": strokes}).items():
        path, own = files_of(kind)[name], axes
        if kind == "channels" and name in ("IMAGE", "SECOND"):
            array, own = np.stack([array // k for k in (1, 2, 3, 4)]), "CYX"
        if kind == "lazy":
            zarr.create_array(path, data=array, chunks=(1024, 1024))
        else:
            metadata = {"axes": own} | ({"PhysicalSizeZ": 4} if kind == "volume" else {})
            metadata |= {"PhysicalSizeX": 1, "PhysicalSizeY": 1}
            tifffile.imwrite(path, array, ome=True, photometric="minisblack", metadata=metadata)
    ns.learn(files_of(kind)["IMAGE"], files_of(kind)["STROKES"]).save("c.nearsets")


def run_row(row):
    """In this process. It yields the figures of each step."""
    door, feature, kind = row.split("/")
    files, start = files_of(kind), time.perf_counter()
    if door == "widget":
        from widget_steps import time_steps

        yield from time_steps(feature, files)
        return
    line, command = (OF_IMAGES | OF_FOLDERS)[feature]
    if door == "python":
        import napari_nearsets as ns

        exec(line, files | {"ns": ns})
    else:
        from napari_nearsets.cli import main

        assert main([files.get(word, word) for word in command.split()]) == 0
    yield {"seconds": time.perf_counter() - start, "CPU": time.process_time()}


def child(*arguments, folder):
    with tempfile.TemporaryDirectory() as cache:
        return subprocess.run(
            [sys.executable, Path(__file__).resolve(), *map(str, arguments)],
            cwd=folder,
            env=os.environ | {"NEARSETS_CACHE": cache},
            capture_output=True,
            text=True,
        )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("rows", nargs="*", default=[""], help="patterns for rows' names")
    arguments.add_argument("--keep", type=Path, help="a folder in which the inputs are kept")
    arguments.add_argument("--csv", type=Path, help="append the figures to this file")
    arguments.add_argument("--here", help="make this input or run this row here, as to profile it")
    options = arguments.parse_args()
    if options.here in IMAGES + FOLDERS:
        make_input(options.here, options.data)
    elif options.here:
        for figures in run_row(options.here):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print("\nfigures", json.dumps(figures | {"peak GB": peak}), flush=True)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for row in all_rows():
                if any(re.search(pattern, row) for pattern in options.rows):
                    report(row, options.keep or Path(scratch), options)


def report(row, root, options):
    import pandas as pd

    kind, data = row.rpartition("/")[2], options.data.resolve()
    if not (root / kind / "c.nearsets").exists():
        shutil.rmtree(root / kind, ignore_errors=True)
        (root / kind).mkdir(parents=True)
        made = child(data, "--here", kind, folder=root / kind)
        assert made.returncode == 0, made.stderr
    for output in ("out", "out.zarr"):
        shutil.rmtree(root / kind / output, ignore_errors=True)
    done = child(data, "--here", row, folder=root / kind)
    steps = [json.loads(at) for at in re.findall("^figures (.*)", done.stdout, re.MULTILINE)]
    show(row, steps)
    if done.returncode:
        print("It ended with:", done.stderr[-1500:])
    if options.csv and steps:
        columns = ["row", "step", "seconds", "CPU", "peak GB", "stall", "undrawn", "ours"]
        table = pd.DataFrame([at | {"row": row} for at in steps], columns=columns)
        table.to_csv(options.csv, mode="a", index=False, header=not options.csv.exists())


if __name__ == "__main__":
    main()
