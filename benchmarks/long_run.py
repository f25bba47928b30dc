"""Callbacks and memory over thousands of random moves, beside napari alone.

napari alone is given the same layers, added and removed in the same order, with no widget open.
"""

import argparse
import ctypes
import gc
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import napari
import psutil
from napari.layers import Layer
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

from .support.report import markdown

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from monkey import Monkey


class MallocInfo(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in NAMES.split())


def held():
    """What is allocated, and what is resident: that includes what malloc keeps for later."""
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.unfreeze()
    gc.collect()
    libc = ctypes.CDLL("libc.so.6")
    libc.mallinfo2.restype = MallocInfo
    heap = libc.mallinfo2()
    found = {
        "Python objects": len(gc.get_objects()),
        "allocated MB": (heap.uordblks + heap.hblkhd) >> 20,
        "resident MB": psutil.Process().memory_info().rss >> 20,
    }
    gc.freeze()  # napari collects garbage at each removal of a layer, which would take hours
    return found


def with_widgets(viewer, options, folder):
    with (folder / "log").open("wb") as log:

        def note(event):
            layer = event.value
            made = layer.as_layer_data_tuple()[::2] if event.type == "inserted" else None
            pickle.dump((event.index, made), log)

        for emitter in (viewer.layers.events.inserted, viewer.layers.events.removed):
            emitter.connect(note, position="first")
        monkey = Monkey(viewer, options.seed, folder)
        for _ in range(options.rounds):
            monkey.play(options.moves)
            gc.unfreeze()
            yield monkey.leftovers() | held()
            pickle.dump(None, log)


def alone(viewer, path):
    with path.open("rb") as log:
        while log.peek(1):
            if (step := pickle.load(log)) is None:
                yield held()
            elif step[1] is None:
                del viewer.layers[step[0]]
            else:
                viewer.layers.insert(step[0], Layer.create(step[1][0], layer_type=step[1][1]))
            QApplication.processEvents()


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rounds", type=int, default=10)
    arguments.add_argument("--moves", type=int, default=200, help="in each round")
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--replay", type=Path, help="only replay this log in napari alone")
    options = arguments.parse_args()
    if options.replay:
        print("napari alone:", markdown(alone(napari.Viewer(), options.replay)), sep="\n")
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NEARSETS_CACHE"] = f"{scratch}/cache"
        rows = list(with_widgets(napari.Viewer(), options, Path(scratch)))
        print("With every widget open:", markdown(rows), sep="\n")
        subprocess.run(
            [sys.executable, "-m", __spec__.name, "--replay", f"{scratch}/log"], check=True
        )
