"""The images and candidate segmentations that the evaluation benchmarks share."""

from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.io import loadmat
from skimage import io, segmentation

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
