"""Time, peak memory and the main thread's longest stall for each feature, on inputs of each kind.

A row is named door/feature/input, as widget/objects/crowd, and runs in a process of its own.
So that a process is charged only for what it needs, imports stand in the functions.
"""

import argparse
import itertools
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

IMAGES, FOLDERS = ("small", "plane", "volume", "channels", "lazy", "crowd"), ("few", "many")
_SIDES = {"small": 512, "plane": 3584, "channels": 2048, "lazy": 3584, "crowd": 7680}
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
PEER = "Otsu's threshold"
"""The plainest script that labels an image. It shows how fast the machine was during a run."""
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
SHOWN_STEPS = {
    "annotate/stroke": "a stroke",
    "annotate/accept": "Accept",
    "find/click": "a click on an object",
    "find/find objects": "Find objects",
    "objects/delete": "Objects: an edit",
    "evaluate/open evaluate": "Evaluate: the first score",
    "evaluate/correct": "a correction",
    "compare/open compare": "Compare: what changed",
    "alike/click": "objects like the clicked one",
}


def all_rows():
    yield from (f"python/{PEER}/{at}" for at in IMAGES)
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
    import tifffile
    import zarr

    import napari_nearsets as ns

    from .support import protocol
    from .support.data import Data, mosaic

    side = 256 * int(_FILES[kind] ** 0.5 + 1) if kind in FOLDERS else _SIDES.get(kind, 1536)
    image, truth = mosaic(Data(data), side)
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
        from .support.widget_steps import time_steps

        yield from time_steps(feature, files)
        return
    line, command = (OF_IMAGES | OF_FOLDERS).get(feature, ("", ""))
    if feature == PEER:
        threshold(files["IMAGE"])
    elif door == "python":
        import napari_nearsets as ns

        exec(line, files | {"ns": ns})
    else:
        from napari_nearsets.cli import main

        assert main([files.get(word, word) for word in command.split()]) == 0
    yield {"seconds": time.perf_counter() - start, "CPU": time.process_time()}


def threshold(path):
    import tifffile
    import zarr
    from skimage import filters, measure

    image = zarr.load(path) if path.endswith(".zarr") else tifffile.imread(path)
    smooth = filters.gaussian(image)
    tifffile.imwrite("out.tif", measure.label(smooth > filters.threshold_otsu(smooth)))


def child(*arguments, folder, **variables):
    with tempfile.TemporaryDirectory() as cache:
        return subprocess.run(
            [sys.executable, "-m", __spec__.name, *map(str, arguments)],
            cwd=folder,
            env=os.environ
            | {"NEARSETS_CACHE": cache, "PYTHONPATH": str(Path(__file__).parents[1])}
            | variables,
            capture_output=True,
            text=True,
        )


def measured(row, root, data, **variables):
    """Run a row in a new process, and give the figures of each of its steps."""
    door, feature, kind = row.split("/")
    if not (root / kind / "c.nearsets").exists():
        shutil.rmtree(root / kind, ignore_errors=True)
        (root / kind).mkdir(parents=True)
        child(data, "--here", kind, folder=root / kind).check_returncode()
    for output in ("out", "out.zarr"):
        shutil.rmtree(root / kind / output, ignore_errors=True)
    done = child(data, "--here", row, folder=root / kind, **variables)
    if done.returncode:
        raise RuntimeError(f"{row} ended with:\n{done.stderr[-1500:]}")
    steps = map(json.loads, re.findall("^figures (.*)", done.stdout, re.MULTILINE))
    return [{"door": door, "feature": feature, "input": kind} | step for step in steps]


def first_use(root, data):
    """Time the small input with nothing compiled, and again."""
    for feature in ("fill", "regions", "find", "differences", "nearness"):
        with tempfile.TemporaryDirectory() as cache:
            first, later = (
                measured(f"python/{feature}/small", root, data, NUMBA_CACHE_DIR=cache)[0]["seconds"]
                for _ in range(2)
            )
        yield {"script": feature, "first run, s": first, "later, s": later}


def tables(figures):
    """Yield the name and the rows of each table that some figures can fill."""

    def by_input(rows, index, inputs=IMAGES):
        table = rows.pivot_table("seconds", index, "input", "first", sort=False)
        return table.reindex(columns=inputs).dropna(how="all").dropna(axis=1, how="all")

    scripts, steps = (figures[(figures.door == "widget") == k] for k in (False, True))
    if len(python := scripts[scripts.door == "python"]):
        peaks = python.groupby("feature")["peak GB"].max()
        yield "python", by_input(python, "feature").join(peaks).reset_index()
    if len(commands := scripts[(scripts.door == "command") & scripts.input.isin(FOLDERS)]):
        yield "folders", by_input(commands, "feature", FOLDERS).reset_index()
    if len(steps):
        names = (steps.feature + "/" + steps.step).map(SHOWN_STEPS)
        yield "steps", by_input(steps.assign(step=names), "step").reset_index()
        longest = steps.groupby("feature", sort=False)[["stall", "ours", "peak GB"]].max()
        yield "stalls", longest.reset_index()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", default=[""], help="patterns for rows' names")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs and the figures")
    parser.add_argument("--write", action="store_true", help="write the tables, with kept figures")
    parser.add_argument("--here", help="make this input or run this row here, as to profile it")
    options = parser.parse_args()
    if options.here in IMAGES + FOLDERS:
        make_input(options.here, options.data)
    elif options.here:
        for figures in run_row(options.here):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print("\nfigures", json.dumps(figures | {"peak GB": peak}), flush=True)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            report(options, options.keep or Path(scratch), options.data.resolve())


def report(options, root, data):
    import pandas as pd

    from .support.report import markdown, publish

    files = {row: root / f"{row.replace('/', '-')}.json" for row in all_rows()}
    for row, file in files.items():
        if any(re.search(pattern, row) for pattern in options.rows):
            file.write_text(json.dumps(steps := measured(row, root, data)))
            print(markdown(steps), flush=True)
    if options.write:
        steps = [json.loads(file.read_text()) for file in files.values() if file.exists()]
        for name, rows in tables(pd.DataFrame(itertools.chain(*steps))):
            publish(f"everything.{name}", rows)
        publish("everything.first_use", first_use(root, data))


if __name__ == "__main__":
    main()
