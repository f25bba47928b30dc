"""How results on micrographs are measured: strokes, mistakes, retaken images, and scores.

A `truth` is a label image with 0 for the background: numbered objects, or 1 for a single class.
"""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from skimage import color, feature, filters, segmentation
from skimage.morphology import skeletonize

EIGHT = np.ones((3, 3))


# Strokes


def _pair(path):
    return np.array(Image.open(path)), np.array(
        Image.open(path.parents[1] / "labels" / path.name)
    ).astype(np.int32)


def tested(folder, most=6):  # noqa: PT028
    """(name, image, truth) for up to `most` evenly spaced images of the second half."""
    paths = sorted(Path(folder, "images").iterdir())
    paths = paths[len(paths) // 2 :]
    return [(path.stem, *_pair(path)) for path in paths[:: max(1, len(paths) // most)][:most]]


def examples(folder, count=40):
    """(images, labels): up to three fields, or their middles, with about `count` objects."""
    paths, images, labels = sorted(Path(folder, "images").iterdir()), [], []
    for image, truth in map(_pair, paths[: len(paths) // 2][:3]):
        y, x = np.array(ndimage.center_of_mass(truth > 0), int)
        for reach in range(24, 520, 4):
            box = np.s_[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach]
            if (inside := np.count_nonzero(np.unique(truth[box]))) >= 1.2 * count:
                break
        images.append(image[box])
        labels.append(truth[box])
        if (count := count - inside) <= 5:
            break
    return images, labels


def accepted(truth, count=10):
    """The labels of `count` objects, or of a third of them if that is fewer."""
    numbers = np.random.default_rng(0).permutation(np.unique(truth[truth > 0]))
    return truth * np.isin(truth, numbers[: min(count, len(numbers) // 3)])


def f1_of_the_rest(labels, truth, known):
    """F1 without the accepted objects, and without the segments that lie on them."""
    theirs = [k for k in np.unique(labels[labels > 0]) if (known[labels == k] > 0).mean() > 0.5]
    return f1(labels * ~np.isin(labels, theirs), truth * (known == 0))


def peer_labels(folder, name):
    """What Cellpose found in a tested image: at its default diameter, and given the true one."""
    return [
        np.array(Image.open(Path(folder, peer, f"{name}.png"))).astype(np.int32)
        for peer in ("cellpose", "cellpose-sized")
    ]


def clicks(truth, count=5):
    """(mask, where it is clicked) for a few objects."""
    large = np.flatnonzero(np.bincount(truth.ravel())[1:] >= 20) + 1
    return [
        (truth == label, centre(truth == label))
        for label in np.random.default_rng(0).permutation(large)[:count]
    ]


def first_strokes(truth, count=5, seed=0):
    """Label 2 on `count` objects, and label 1 on the background beside each."""
    rng = np.random.default_rng(seed)
    objects = truth if truth.max() > 1 else ndimage.label(truth)[0]
    inner = ndimage.binary_erosion(truth > 0)
    places = np.argwhere(inner if inner.any() else truth > 0)
    clear = ndimage.distance_transform_edt(truth == 0) >= 2
    rows, columns = np.indices(truth.shape)
    strokes = np.zeros(truth.shape, np.uint8)
    for _ in range(count):
        y, x = places[rng.integers(len(places))]
        distance = np.maximum(np.abs(rows - y), np.abs(columns - x))
        strokes[_stroke((objects == objects[y, x]) & (distance <= 25), 40)] = 2
        reach = next((r for r in (40, 80, 160) if (clear & (distance <= r)).sum() > 200), np.inf)
        if clear.any():  # A sheet of cells has no background.
            strokes[_stroke(clear & (distance <= reach), 80)] = 1
        others = places[objects[tuple(places.T)] != objects[y, x]]
        if len(others) and (truth.max() > 1 or objects.max() > 20):
            places = others
    return strokes


def corrected(strokes, found, truth):
    """One round of corrections: a stroke in the largest missed area and the largest false one."""
    strokes = strokes.copy()
    for wrong, label in (((truth > 0) & ~found, 2), ((truth == 0) & found, 1)):
        wrong &= strokes == 0
        core = ndimage.binary_opening(wrong, EIGHT)
        if wrong.any():
            strokes[_stroke(_largest(core if core.any() else wrong), 40)] = label
    return strokes


def centre(mask):
    """Where a click on an object lands: its deepest pixel."""
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    return tuple(map(int, np.unravel_index(depth.argmax(), mask.shape)))


def _largest(mask):
    parts = ndimage.label(mask, EIGHT)[0]
    return parts == 1 + np.bincount(parts.ravel())[1:].argmax()


def _stroke(mask, length):
    """Three pixels wide, along the middle of the mask's skeleton, and clear of its rim."""
    box = ndimage.find_objects(mask.astype(np.uint8))[0]
    depth = ndimage.distance_transform_edt(np.pad(mask[box], 1))[1:-1, 1:-1]
    inner = _largest(depth >= np.clip(0.6 * depth.max(), 1, 3))
    skeleton = skeletonize(inner)
    path, along = _longest_path(skeleton if skeleton.any() else inner)
    line = np.zeros(depth.shape, bool)
    line[tuple(path[np.abs(along - along[-1] / 2) <= length / 2].T)] = True
    stroke = np.zeros_like(mask)
    stroke[box] = ndimage.binary_dilation(line, EIGHT) & (depth >= min(2, depth.max()))
    return stroke


def _longest_path(skeleton):
    points = np.argwhere(skeleton)
    number = np.full(np.add(skeleton.shape, 2), -1)
    number[tuple(points.T + 1)] = np.arange(len(points))
    graph = sparse.csr_matrix((len(points),) * 2)
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        other = number[tuple((points + step).T + 1)]
        has = np.flatnonzero(other >= 0)
        graph += sparse.csr_matrix(
            (np.full(len(has), np.hypot(*step)), (has, other[has])), graph.shape
        )
    start = int(np.nan_to_num(dijkstra(graph, False, 0), posinf=-1).argmax())
    distance, before = dijkstra(graph, False, start, return_predecessors=True)
    path = [int(np.nan_to_num(distance, posinf=-1).argmax())]
    while path[-1] != start:
        path.append(before[path[-1]])
    return points[path[::-1]], distance[path[::-1]]


# Scores


def iou(found, truth):
    return ((found > 0) & (truth > 0)).sum() / max(1, ((found > 0) | (truth > 0)).sum())


def overlaps(labels, truth):
    """The IoU of each segment with each true object, and the labels of its rows and columns."""
    rows, a = np.unique(np.r_[0, labels.ravel()], return_inverse=True)
    columns, b = np.unique(np.r_[0, truth.ravel()], return_inverse=True)
    both = np.bincount(a[1:] * len(columns) + b[1:], minlength=len(rows) * len(columns)).reshape(
        len(rows), -1
    )
    table = both / np.maximum(both.sum(0) + both.sum(1)[:, None] - both, 1)
    return table[1:, 1:], rows[1:], columns[1:]


def f1(labels, truth, threshold=0.5):
    table = overlaps(labels, truth)[0]
    return 2 * (table > threshold).sum() / max(1, sum(table.shape))


# Segmentations of nuclei, with the mistakes that real ones have


def rough_segmentations(image, only=None):
    """Twelve, by (threshold, least distance between centres). ("otsu", 7) is the usual baseline."""
    signal = color.rgb2hed(image)[..., 0] if image.ndim == 3 else image.astype(float)
    made = {}
    for name, sigma in (("otsu", 1), ("li", 1.5), ("triangle", 2)):
        if only and name != only[0]:
            continue
        smooth = ndimage.gaussian_filter(signal, sigma)
        mask = ndimage.binary_fill_holes(smooth > getattr(filters, f"threshold_{name}")(smooth))
        depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
        made[name, 0] = _without_specks(ndimage.label(mask)[0])
        for gap in only[1:] if only else (3, 7, 14):
            peaks = feature.peak_local_max(
                depth, min_distance=gap, exclude_border=False, threshold_abs=0.5
            )
            markers = np.zeros(mask.shape, np.int32)
            markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
            made[name, gap] = _without_specks(segmentation.watershed(-depth, markers, mask=mask))
    return made


def otsu_and_watershed(image):
    return rough_segmentations(image, ("otsu", 7))["otsu", 7]


def _without_specks(labels):
    kept = np.where(np.bincount(labels.ravel())[labels] < 12, 0, labels)
    return segmentation.relabel_sequential(kept)[0].astype(np.int32)


def true_corrections(labels, truth, most=1):
    """(kind, labels) for up to `most` edits of each kind that raise F1. Only "add" adds outline."""
    edits = {"merge": [], "cut": [], "delete": [], "add": []}
    areas, true_areas = np.bincount(labels.ravel()), np.bincount(truth.ravel())

    def offer(kind, make):
        if len(edits[kind]) < most and f1(edited := make().astype(np.int32), truth) > f1(
            labels, truth
        ):
            edits[kind].append(edited)

    def nearest(objects):
        return objects[tuple(ndimage.distance_transform_edt(objects == 0, return_indices=True)[1])]

    for label in np.flatnonzero(areas[1:]) + 1:
        mask = labels == label
        inside = np.bincount(truth[mask], minlength=len(true_areas))
        held = np.flatnonzero(inside[1:] > 0.5 * true_areas[1:]) + 1
        if inside[0] > 0.9 * areas[label]:
            offer("delete", lambda: labels * ~mask)
        if len(held) > 1:
            offer(
                "cut",
                lambda: np.where(
                    mask, nearest(truth * np.isin(truth, held)) + labels.max(), labels
                ),
            )
    for label in np.flatnonzero(true_areas[1:] > 20) + 1:
        mask = truth == label
        inside = np.bincount(labels[mask], minlength=len(areas))
        pieces = np.flatnonzero(inside[1:] > 0.6 * areas[1:]) + 1
        if inside[0] > 0.95 * true_areas[label]:
            offer("add", lambda: np.where(mask & (labels == 0), labels.max() + 1, labels))
        if len(pieces) > 1:
            offer("merge", lambda: np.where(np.isin(labels, pieces), pieces[0], labels))
    return [(kind, edited) for kind, found in edits.items() for edited in found]


# Pairs


def retaken(image, truth, seed=0):
    """(before, after, what is gone) for a grey field.

    Three objects are gone, with drift, a slight warp, another exposure and fresh noise.
    """
    rng = np.random.default_rng(seed)
    before = image.astype(np.float32)
    gone = np.isin(truth, rng.choice(np.unique(truth)[1:], 3, replace=False))
    hole = ndimage.binary_dilation(gone, iterations=2) & ((truth == 0) | gone)
    clear = ndimage.distance_transform_edt(truth == 0) > 2
    ground = ndimage.gaussian_filter(before * clear, 12) / ndimage.gaussian_filter(
        clear * 1.0, 12
    ).clip(1e-6)
    grain = 1.5 * np.median(np.abs(before - ndimage.median_filter(before, 3))[clear])
    after = np.where(hole, ground + rng.normal(0, grain, before.shape), before)
    warp = ndimage.gaussian_filter(rng.normal(size=(2, *before.shape)), (0, 30, 30))
    places = np.indices(before.shape) + warp * (1.2 / warp.std()) + rng.uniform(-8, 8, (2, 1, 1))
    contrast = before[truth > 0].mean() - before[truth == 0].mean()
    after = (
        ndimage.map_coordinates(after, places, order=1, mode="reflect") * rng.uniform(0.6, 1.4)
        + 0.1 * contrast
    )
    noise = rng.normal(0, 0.06 * abs(contrast), (2, *before.shape))
    return (before + noise[0]).astype(np.float32), (after + noise[1]).astype(np.float32), gone
