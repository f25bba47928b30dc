"""Ways to look at a pair, and a comparison as one PNG: its pictures in a row, its numbers below."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin
from scipy import ndimage

from ..core.intensity import to_rgb
from ..io.failures import FilePath
from ..io.writing import replacing
from .change_map import Differences, aligned_colours
from .images import Comparison
from .result import Nearness, readouts
from .sliding import dilated

Colours = NDArray[np.uint8]
"""An image as (..., height, width, 3)."""

_SIDE, _GAP, _LINE = 640, 16, 24
_LETTERS_A_TITLE = 71
_LISTED = 12
_MARK = "gold"
OUTLINE_COLOURS = _MARK, "black"
# Pillow's own font has none of these signs.
_PLAIN = str.maketrans({"≈": "~", "µ": "u", "²": "^2", "³": "^3", "°": " deg"})


def two_colours(first: Colours, second: Colours) -> Colours:
    """Show magenta where the first is brighter, green where the second is, and else grey."""
    a, b = (image.mean(axis=-1, dtype=np.float32).astype(np.uint8) for image in (first, second))
    return np.stack([a, b, a], axis=-1)


def wiped(first: Colours, second: Colours, share: float) -> Colours:
    """Show the first up to that share of the width, then a line, and the second beyond."""
    width, both = first.shape[-2], second.copy()
    cut = round(share * width)
    both[..., :cut, :] = first[..., :cut, :]
    both[..., cut : cut + 1 + width // 400, :] = 86, 180, 233
    return both


def outlines(labels: NDArray[Any], width: int) -> NDArray[np.uint8]:
    """Draw a line of 1 round the regions, and one of 2 round that. One shows on any image."""
    inside = labels > 0
    steps = (math.inf,) * (labels.ndim - 2) + (1, 1)
    far = dilated(near := dilated(inside, steps, width), steps, width)
    lines = far.view(np.uint8)  # A large image's worth of memory is slow to get, so it is reused.
    lines *= 2
    lines -= near
    lines -= inside
    return lines


def save_differences(path: FilePath, changes: Differences, names: Sequence[str]) -> None:
    """Save both images with their changes outlined. Of a stack, the most changed plane is shown."""
    plane = tuple(map(int, np.unravel_index(np.nanargmax(changes.map), changes.map.shape)[:-2]))
    first, second = aligned_colours(changes, plane)
    overlay = two_colours(*aligned_colours(changes, plane, exposure=True))
    panels, labels = list(map(_fitted, (first, second, overlay))), changes.labels[plane]
    small = np.array(Image.fromarray(labels).resize(panels[0].size, Image.Resampling.NEAREST))
    # Each changed pixel is carried over, so that small regions survive the reduction.
    small[*(np.argwhere(labels) * small.shape // labels.shape).T] = labels[labels > 0]
    drawn = outlines(small, 2)
    for panel in panels[:2]:
        for number, colour in enumerate(OUTLINE_COLOURS, 1):
            panel.paste(colour, mask=Image.fromarray(drawn == number))
        for label, box in enumerate(ndimage.find_objects(small, _LISTED), 1):
            if box:
                place = (box[1].start + box[1].stop) / 2, max(_LINE, box[0].start - 3)
                _write(panel, place, str(label), _MARK, anchor="mb", stroke_width=2, stroke_fill=0)
    lines = [*changes.texts().values()] + [f"Plane {', '.join(map(str, plane))}"] * bool(plane)
    for label, size, strength, change, *_ in changes.regions.to_numpy()[:_LISTED]:
        lines.append(f"{label}: {change}, {size:.4g} {changes.size_unit}, strength {strength:.1f}")
    titles = names[0], f"{names[1]}, aligned", "first in magenta, second in green"
    _save(path, titles, panels, lines)


def save_nearness(
    path: FilePath,
    pair: Comparison,
    result: Nearness,
    aspects: Mapping[str, float],
    names: Sequence[str],
) -> None:
    """Save both images under their heat maps. Of a stack, the worst matched plane is shown."""
    matches = pair.match(result.settings.get("epsilon"))[1]
    panels = []
    for side, of_tiles in zip(pair.sides, matches, strict=True):
        heat = np.nan_to_num(1 - of_tiles.reshape(side.description.grid.shape))
        plane = np.unravel_index(heat.mean(axis=(-2, -1)).argmax(), heat.shape[:-2])
        panels.append(panel := _fitted(to_rgb(side.picture[plane].scaled())))
        pixels = np.asarray(side.description.to_pixels(170 * heat**2)[plane], np.uint8)
        panel.paste(
            _MARK, mask=Image.fromarray(pixels).resize(panel.size, Image.Resampling.NEAREST)
        )
    lines = ["Yellow: kinds of tile that one image has more of than the other."]
    _save(path, names, panels, lines + [f"{k}: {v}" for k, v in readouts(result, aspects).items()])


def _fitted(colours: Colours) -> Image.Image:
    image = Image.fromarray(colours)
    return image.resize([max(1, round(length * _SIDE / max(image.size))) for length in image.size])


def _write(image: Image.Image, place: Any, text: str, colour: str = "black", **style: Any) -> None:
    font = ImageFont.load_default(16)
    ImageDraw.Draw(image).text(place, text.translate(_PLAIN), colour, font, **style)


def _save(
    path: FilePath, titles: Sequence[str], panels: list[Image.Image], lines: list[str]
) -> None:
    top = 2 * _GAP + _LINE + max(panel.height for panel in panels)
    size = _GAP + len(panels) * (_SIDE + _GAP), top + len(lines) * _LINE + _GAP
    figure, about = Image.new("RGB", size, "white"), PngImagePlugin.PngInfo()
    for k, panel in enumerate(panels):
        left = _GAP + k * (_SIDE + _GAP)
        _write(figure, (left, _GAP), textwrap.fill(titles[k], _LETTERS_A_TITLE, max_lines=1))
        figure.paste(panel, (left, _GAP + _LINE))
    _write(figure, (_GAP, top), text := "\n".join(lines), spacing=8)
    about.add_text("Description", text)
    with replacing(path) as draft:
        figure.save(draft, "PNG", pnginfo=about)
