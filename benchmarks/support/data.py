"""The public data, with each set split in a half for tuning and a half that is held out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image
from skimage.segmentation import relabel_sequential

NINE_SETS = (
    *("cells-2ch", "cornea", "livecell", "bacteria", "particles"),
    *("tnbc", "axons", "powder", "pebbles"),
)
NUCLEI_SETS = ("nuclei", "nuclei-stained", "histology")


@dataclass(frozen=True)
class Data:
    root: Path
    is_tuning: bool = False

    def __truediv__(self, name):
        return self.root / name

    def paths(self, name, most=None):
        """List evenly spaced images of a half. The older sets are split by every second image."""
        paths = sorted((self.root / "micrographs" / name / "images").iterdir())
        if name in NINE_SETS:
            paths = paths[: len(paths) // 2] if self.is_tuning else paths[len(paths) // 2 :]
        else:
            paths = paths[not self.is_tuning :: 2]
        return paths[:: max(1, len(paths) // most)][:most] if most else paths

    def fields(self, name, most=None):
        """List (image, truth) for those of the `paths` that have an object."""
        pairs = [(np.array(Image.open(path)), truth_of(path)) for path in self.paths(name, most)]
        return [pair for pair in pairs if pair[1].any()]

    @property
    def wang(self):
        return [self.root / "wang" / f"{number}.jpg" for number in range(1000)]


def truth_of(path):
    return np.array(Image.open(path.parents[1] / "labels" / path.name), np.int32)


def mosaic(data, side):
    """Give (image, truth) for fields of nuclei side by side, all at one brightness."""
    pairs = data.fields("nuclei")
    fields = [pair for pair in pairs if pair[1].shape == (256, 256) and pair[1].max() > 35]
    image, truth = np.zeros((side, side), np.uint16), np.zeros((side, side), np.int32)
    count = 0
    for k, corner in enumerate(np.ndindex(side // 256, side // 256)):
        own, labels = fields[k % len(fields)]
        box = tuple(slice(256 * at, 256 * at + 256) for at in corner)
        ground, top = (np.median(own[at]) for at in (labels == 0, labels > 0))
        image[box] = (500 + 800 * (own - ground) / (top - ground)).clip(0)
        truth[box], count = (labels > 0) * (labels + count), count + labels.max()
    return image, relabel_sequential(truth)[0]


def photograph(height: int, width: int) -> np.ndarray:
    """Mirror scikit-image's astronaut over and over, for a colour image of any size."""
    source = skimage.data.astronaut()
    grow = (0, max(0, height - 512)), (0, max(0, width - 512)), (0, 0)
    return np.ascontiguousarray(np.pad(source, grow, "symmetric")[:height, :width])


def grid_labels(shape: tuple[int, int], rows: int, columns: int) -> np.ndarray:
    down = np.arange(shape[0], dtype=np.int32) * rows // shape[0]
    across = np.arange(shape[1], dtype=np.int32) * columns // shape[1]
    return down[:, None] * columns + across + 1
