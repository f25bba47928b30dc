"""Scribble tasks with a known truth, for the annotation benchmarks. All strokes are simulated."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import io, ndimage
from skimage import graph, morphology
from skimage.io import imread


@dataclass
class Task:
    image: np.ndarray
    scribbles: np.ndarray
    truth: np.ndarray
    """0 where a pixel is not scored."""


def in_grey(task: Task) -> Task:
    grey = (task.image @ [0.299, 0.587, 0.114]).round().astype(np.uint8)
    return Task(grey, task.scribbles, task.truth)


def mean_iou(labels: np.ndarray, truth: np.ndarray) -> float:
    """The mean over the true labels of their IoU, on the scored pixels."""
    size = int(max(labels.max(), truth.max())) + 1
    pairs = truth.astype(np.intp).ravel() * size + labels.ravel()
    table = np.bincount(pairs, minlength=size * size).reshape(size, size)
    table[0] = 0
    shared, true = table.diagonal(), table.sum(axis=1)
    union = true + table.sum(axis=0) - shared
    return float(np.mean(shared[true > 0] / union[true > 0]))


def stroke_in(region: np.ndarray, margin: float = 7) -> np.ndarray:
    """A stroke 3 px wide along the middle of a region, `margin` inside it where there is room."""
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    inside = depth > (margin if depth.max() > margin else depth.max() / 2)
    parts, _ = ndimage.label(morphology.skeletonize(inside), np.ones((3, 3)))
    skeleton = parts == np.bincount(parts.ravel())[1:].argmax() + 1
    # The farthest point from anywhere is one end of the longest path.
    end = np.argwhere(skeleton)[0]
    for _ in range(2):
        search = graph.MCP_Geometric(np.where(skeleton, 1.0, -1.0))
        lengths, _ = search.find_costs([tuple(end)])
        end = np.unravel_index(np.where(skeleton, lengths, -1).argmax(), region.shape)
    path = np.array(search.traceback(end), float)
    kept = max(1, round(min(0.8 * len(path), 1.2 * np.sqrt(region.sum()))))
    path = path[(len(path) - kept) // 2 :][:kept]
    path = ndimage.gaussian_filter1d(path, 5, axis=0, mode="nearest").round().astype(int)
    stroke = np.zeros_like(region)
    stroke[tuple(path.T)] = True
    return ndimage.binary_dilation(stroke, np.ones((3, 3))) & region


def corrected(task: Task, scribbles: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The scribbles with one more stroke, in the largest region that is wrong."""
    wrong = np.where(labels != task.truth, task.truth, 0)
    parts = morphology.label(wrong, connectivity=1)
    if not parts.any():
        return scribbles
    region = parts == np.bincount(parts.ravel())[1:].argmax() + 1
    return np.where(stroke_in(region), task.truth, scribbles).astype(scribbles.dtype)


def tuning_names(data: Path) -> list[str]:
    return sorted(path.name.split(".")[0] for path in data.glob("scribbles/*.truth.png"))


def given_tasks(data: Path) -> list[Task]:
    """The 40 images of scribbles/, with their strokes."""
    return [
        Task(
            imread(data / "bsds" / "images" / f"{name}.jpg"),
            imread(data / "scribbles" / f"{name}.scribbles.png"),
            imread(data / "scribbles" / f"{name}.truth.png"),
        )
        for name in tuning_names(data)
    ]


def held_out_tasks(data: Path) -> list[Task]:
    """The other 60 images of bsds/, on which nothing is tuned."""
    names = {path.stem for path in data.glob("bsds/images/*.jpg")} - set(tuning_names(data))
    return simulated_tasks(data, sorted(names), person=0)


def simulated_tasks(data: Path, names: list[str], person: int) -> list[Task]:
    """A stroke in each segment of 2% or more of one person's segmentation of each image."""
    tasks = []
    for name in names:
        people = io.loadmat(data / "bsds" / "groundTruth" / f"{name}.mat")["groundTruth"]
        segments = people[0, person]["Segmentation"][0, 0]
        scribbles, truth = np.zeros((2, *segments.shape), np.uint8)
        large = np.flatnonzero(np.bincount(segments.ravel()) >= 0.02 * segments.size)
        for label, segment in enumerate(large, 1):
            truth[segments == segment] = label
            scribbles[stroke_in(segments == segment)] = label
        tasks.append(Task(imread(data / "bsds" / "images" / f"{name}.jpg"), scribbles, truth))
    return tasks


def fill_scores(method, tasks, corrections=3):
    """Give the mean IoU of a method at first, and after some corrective strokes."""
    ious = []
    for task in tasks:
        fill, scribbles = method(task.image), task.scribbles
        first = labels = fill(scribbles)
        for _ in range(corrections):
            labels = fill(scribbles := corrected(task, scribbles, labels))
        ious.append([mean_iou(first, task.truth), mean_iou(labels, task.truth)])
    first, last = np.mean(ious, axis=0)
    return {"IoU": first} | ({f"after {corrections} more strokes": last} if corrections else {})
