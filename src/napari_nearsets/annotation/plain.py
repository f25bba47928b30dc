"""The plain description: the tone and the texture of each tile, from one pass over the pixels."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..images.arrays import Floats, Mask
from ..images.blocks import READ_SIDE, Region
from ..images.gaps import fill_gaps
from ..images.grid import TileGrid, tile_means
from ..images.picture import Picture
from ..probes.block import Block, cropped_block
from ..probes.luv import to_luv
from ..runtime.kernels import inlined, kernel
from ..runtime.progress import Progress, silent
from ..runtime.threads import run_each
from .maps import Maps

ACROSS, DOWN, SPOTS, POLARITY, SPREAD = range(5)
_TEXTURES = 5
_FULL_CONTRAST = 0.6
_BLOCK_SIDE = 512


@dataclass(frozen=True, eq=False)
class Plain:
    """Tiles whose pixels are all missing borrow the values of the nearest tile that has some."""

    tones: Maps
    """The mean of each band."""
    textures: Maps
    """(5, 1 or channels, ..., rows, columns), in the order ACROSS … SPREAD."""
    present: Mask
    is_colour: bool

    @cached_property
    def gain(self) -> float:
        """The factor that gives a dim image the contrast of a photograph."""
        span = float(np.ptp(self.tones.reshape(len(self.tones), -1), axis=1).max())
        return max(1.0, _FULL_CONTRAST / span) if span > 1e-6 else 1.0

    @cached_property
    def noise(self) -> float:
        """How far a pixel typically is from its tile's mean."""
        return float(np.median(self.textures[SPREAD])) ** 2

    def colours(self) -> tuple[Maps, Maps, Maps]:
        """Lightness (a map for each channel), chroma and hue. Only colour has the last two."""
        if not self.is_colour:
            return self.tones, self.tones[:0], self.tones[:0]
        red, green, blue = self.tones.reshape(3, -1, self.tones.shape[-1]).astype(np.float64)
        luv = to_luv(red, green, blue).reshape(self.tones.shape).astype(np.float32)
        # The offset keeps the noise of dark tiles from passing for a hue.
        lifted = self.tones + np.float32(0.02)
        return luv[:1] / np.float32(100), luv[1:] / np.float32(300), lifted / lifted.sum(axis=0)


def describe_plainly(picture: Picture, grid: TileGrid, progress: Progress = silent) -> Plain:
    """Read a picture block by block, so that a lazy one is never in memory whole."""
    channels = len(picture.bands) if picture.kind == "channels" else 1
    tones = np.empty((len(picture.bands), *grid.shape), np.float32)
    textures = np.empty((_TEXTURES, channels, *grid.shape), np.float32)

    def describe_block(piece: tuple[tuple[int, ...], Region, Region]) -> None:
        plane, pixels, tiles = piece
        block = cropped_block(picture[plane], pixels, grid.window, overlap=1)
        bands = block.picture.scaled()
        for band, out in zip(bands, tones, strict=True):
            out[plane][tiles] = tile_means(np.ascontiguousarray(band[block.region]), grid.window)
        greys = bands.mean(axis=0, keepdims=True) if picture.kind == "colour" else bands
        for channel, grey in enumerate(greys):
            found = _textures(_with_rim(grey, block), grid.window)
            for texture, out in zip(found, textures[:, channel], strict=True):
                out[plane][tiles] = texture

    side = READ_SIDE if picture.is_lazy else _BLOCK_SIDE
    run_each(describe_block, list(grid.regions(side)), progress)
    gaps = np.isnan(tones[0])
    return Plain(fill_gaps(tones, gaps), fill_gaps(textures, gaps), ~gaps, picture.kind == "colour")


def _with_rim(grey: Floats, block: Block) -> Floats:
    """The block's pixels and one more on each side, repeated where the image ends."""
    short = [
        (1 - span.start, 1 - (length - span.stop))
        for span, length in zip(block.region, grey.shape, strict=True)
    ]
    return np.pad(grey, short, "edge")


@inlined
def _rise(neighbour: float, centre: float) -> float:
    return neighbour - centre if neighbour == neighbour else 0.0


@kernel
def _textures(grey: Floats, window: int) -> Floats:
    """Means of square roots, which let faint texture count beside one strong edge."""
    height, width = grey.shape[0] - 2, grey.shape[1] - 2
    out = np.zeros((_TEXTURES, -(-height // window), -(-width // window)))
    for row in range(out.shape[1]):
        for column in range(out.shape[2]):
            across = down = peaks = pits = total = squares = count = 0.0
            for y in range(row * window + 1, min((row + 1) * window, height) + 1):
                for x in range(column * window + 1, min((column + 1) * window, width) + 1):
                    here = grey[y, x]
                    if here != here:
                        continue
                    left, right = _rise(grey[y, x - 1], here), _rise(grey[y, x + 1], here)
                    above, below = _rise(grey[y - 1, x], here), _rise(grey[y + 1, x], here)
                    across += math.sqrt(abs(right - left))
                    down += math.sqrt(abs(below - above))
                    bend = (left + right + above + below) / 2
                    depth = math.sqrt(abs(bend))
                    pits += depth if bend > 0 else 0.0
                    peaks += depth if bend < 0 else 0.0
                    total += here
                    squares += here * here
                    count += 1
            out[ACROSS, row, column] = across / count
            out[DOWN, row, column] = down / count
            out[SPOTS, row, column] = (peaks + pits) / count
            out[POLARITY, row, column] = (peaks - pits) / count
            variance = squares / count - (total / count) ** 2
            out[SPREAD, row, column] = math.sqrt(math.sqrt(variance)) if variance > 1e-12 else 0.0
    return out
