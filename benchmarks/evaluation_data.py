"""The images and candidate segmentations that the evaluation benchmarks share."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.io import loadmat
from skimage import draw, io, segmentation

UCM_CUTS = (0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6)
CANDIDATES = (
    *(f"ucm2 {cut}" for cut in UCM_CUTS),
    *(f"felzenszwalb {scale}" for scale in (50, 150, 400, 1000, 2500)),
    *(f"slic {count}" for count in (10, 50, 300)),
    *(f"grid {side}" for side in (2, 4, 12)),
)


def bsds_names(data: Path, half: str) -> list[str]:
    """Every other image by number: the even places are for tuning, the odd ones for reporting."""
    names = sorted((path.stem for path in (data / "bsds/images").glob("*.jpg")), key=int)
    return names[("tune", "report").index(half) :: 2]


def bsds_candidates(data: Path, name: str, cache: Path) -> tuple[np.ndarray, np.ndarray]:
    """An image and its 19 candidates, which are kept in `cache` since they take seconds to make."""
    image = io.imread(data / f"bsds/images/{name}.jpg")
    kept = cache / f"{name}.npy"
    if not kept.exists():
        hierarchy = loadmat(data / f"bsds/ucm2/{name}.mat")["ucm2"]
        cache.mkdir(parents=True, exist_ok=True)
        np.save(kept, np.array([_candidate(c, image, hierarchy) for c in CANDIDATES], np.uint16))
    return image, np.load(kept)


def _candidate(name: str, image: np.ndarray, hierarchy: np.ndarray) -> np.ndarray:
    method, value = name.split()
    if method == "ucm2":
        return ndimage.label(hierarchy <= float(value))[0][1::2, 1::2]
    if method == "felzenszwalb":
        return segmentation.felzenszwalb(image, int(value), sigma=0.8, min_size=100) + 1
    if method == "slic":
        return segmentation.slic(image, int(value), start_label=1)
    return grid_labels(image.shape[:2], int(value), int(value))


def grid_labels(shape: tuple[int, int], rows: int, columns: int) -> np.ndarray:
    down = np.arange(shape[0], dtype=np.int32) * rows // shape[0]
    across = np.arange(shape[1], dtype=np.int32) * columns // shape[1]
    return down[:, None] * columns + across + 1


def nuclei(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A generated field of 300 to 1,000 small objects, and its true labels.

    The seed also draws the size, crowding, brightness spread, texture, blur, noise, uneven light
    and kind of image: 12-bit fluorescence, 8-bit fluorescence, or dark stain on a light ground.
    """
    rng = np.random.default_rng(seed)
    count, radius = rng.integers(300, 1001), rng.uniform(4, 12)
    side = int(np.sqrt(count * np.pi * radius**2 / rng.uniform(0.06, 0.3)))
    labels, depth = _ellipses(rng, count, radius, side)

    def field(scale: float) -> np.ndarray:
        coarse = rng.normal(size=(int(side / scale) + 2,) * 2)
        return ndimage.zoom(coarse, scale, order=1)[:side, :side]

    brightness = 1 + rng.choice([0, 0.15, 0.3, 0.45]) * rng.uniform(-1, 1, count + 1)
    signal = (labels > 0) * brightness[labels] * (1 - rng.choice([0, 0, 0.3]) * depth**2)
    signal *= 1 + rng.choice([0, 0.1]) * field(radius / 3)
    signal = ndimage.gaussian_filter(signal, rng.uniform(0.3, 1.3))
    signal += rng.choice([0, 0, 0.08]) * field(side / 3)
    noise = rng.uniform(0.02, 0.15)
    if seed % 3 == 2:
        stained = [0.88, 0.78, 0.85] - signal[..., None] * [0.35, 0.42, 0.22]
        image = 255 * (stained + rng.normal(0, noise / 3, stained.shape))
        return image.clip(0, 255).astype(np.uint8), labels
    signal += 0.25 + rng.normal(0, noise, signal.shape)
    if seed % 3 == 1:
        return (signal * rng.uniform(60, 150)).clip(0, 255).astype(np.uint8), labels
    return (100 + signal * 900).clip(0, 4095).astype(np.uint16), labels


def _ellipses(
    rng: np.random.Generator, count: int, radius: float, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Labels, with a third of the objects pressed against the one before, and relative radii."""
    labels, depth = np.zeros((side, side), np.int32), np.ones((side, side))
    centres, sizes = np.empty((0, 2)), np.empty(0)
    while len(sizes) < count:
        size, turn, stretch = radius * rng.uniform(0.8, 1.2), *rng.uniform([0, 1], [6.28, 1.2])
        centre, paired = rng.uniform(0, side, 2), len(sizes) % 3 == 1 and rng.random() < 0.98
        if paired:
            centre = centres[-1] + 0.85 * (size + sizes[-1]) * np.array(
                [np.sin(turn), np.cos(turn)]
            )
        gaps = np.hypot(*(centres - centre).T) - 1.2 * (sizes + size)
        reach = int(1.2 * size) + 2
        if (gaps[: len(gaps) - paired] < 0).any() or min(*centre, *(side - centre)) < reach:
            continue
        centres, sizes = np.vstack([centres, centre]), np.append(sizes, size)
        box = tuple(slice(int(at) - reach, int(at) + reach) for at in centre)
        y, x = np.mgrid[box] - centre[:, None, None]
        along = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
        distance = np.hypot(along.real / stretch, along.imag * stretch) / size
        labels[box][distance < depth[box]] = len(sizes)
        depth[box] = np.minimum(depth[box], distance)
    return labels, depth


def spoiled(truth: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The mistakes that the truth has to beat."""
    yield "empty", np.zeros_like(truth)
    yield "half erased", truth * (truth % 2)
    merged = np.arange(truth.max() + 1, dtype=truth.dtype)
    for a, b in ((truth[1:], truth[:-1]), (truth[:, 1:], truth[:, :-1])):
        touch = (a != b) & (a > 0) & (b > 0)
        merged[np.maximum(a, b)[touch]] = np.minimum(a, b)[touch]
    yield "pairs merged", merged[truth]
    yield "swollen", segmentation.expand_labels(truth, 2)
    yield "shrunken", truth * (ndimage.distance_transform_edt(truth > 0) > 2)
    rims = segmentation.expand_labels(truth, 1.5)
    depth = ndimage.distance_transform_edt(truth > 0)
    yield "rims cut into rings", rims + (rims > 0) * np.digitize(depth, [0.5, 1.5]) * truth.max()
    columns = np.arange(truth.shape[1]) * np.ones_like(truth)
    middles = np.bincount(truth.ravel(), columns.ravel()) / np.bincount(truth.ravel()).clip(1)
    yield "cut in two", truth + (truth > 0) * (columns > middles[truth]) * truth.max()


def with_one_mistake(truth: np.ndarray, kind: str, rng: np.random.Generator):
    """The labels with one segment spoiled, and the labels concerned; None if it cannot be done.

    Among objects on a background, only the background is painted over.
    """
    labels, areas, objects = truth.copy(), np.bincount(truth.ravel()), truth.min() == 0
    sizable = areas >= (20 if objects else truth.size / 100)
    label = rng.choice(np.flatnonzero(sizable[1:]) + 1)
    rim = np.argwhere(ndimage.binary_dilation(truth == label) & (truth != label))
    place = tuple(rng.integers(truth.shape) if kind == "false segment" else rng.choice(rim))
    disc = np.zeros(truth.shape, bool)
    disc[draw.disk(place, min(50, np.sqrt(areas[label] / np.pi)), shape=truth.shape)] = True
    if kind == "part left out":
        labels[disc & (truth == label) & objects] = 0
    elif kind == "two merged":
        pairs = np.stack([truth[1:], truth[:-1]], axis=-1)[truth[1:] != truth[:-1]]
        pairs = pairs[(sizable[pairs] & (pairs > 0)).all(axis=1)]
        label, other = rng.choice(pairs) if len(pairs) else (0, 0)
        labels[truth == other] = label
    else:
        label = len(areas) if kind == "false segment" else label
        labels[disc & (truth == 0) if objects else disc] = label
    concerned = {label, truth[place]} - {0} if kind == "spill" else {label}
    return (labels, concerned) if (labels != truth).any() else None
