"""A comparison as one PNG: its pictures in a row, and its numbers below."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin
from skimage.segmentation import find_boundaries

from ..core.arrays import Floats
from ..io.failures import FilePath
from ..io.writing import replacing
from .differences import Differences
from .images import Comparison
from .result import MEASURES, Nearness
from .views import Colours, in_colour, two_colours

_SIDE, _GAP, _LINE, _LETTER = 640, 16, 24, 9  # pixels
_LISTED = 12
_MARK = (255, 215, 0)
# Pillow's own font has none of these.
_PLAIN = str.maketrans({"≈": "~", "µ": "u", "²": "^2", "³": "^3", "°": " deg", "ε": "epsilon"})


def save_differences(path: FilePath, found: Differences, names: Sequence[str]) -> None:
    """Of a stack it shows the plane with the strongest change."""
    peak = np.unravel_index(np.nanargmax(found.map), found.map.shape)
    plane = tuple(map(int, peak[:-2]))
    first, second = (in_colour(at, found.first.kind == "channels") for at in found.aligned(plane))
    panels = list(map(_fitted, (first, second, two_colours(first, second))))
    labels = found.labels[plane]
    rows, columns = np.nonzero(labels)
    # Each changed pixel is carried over, so that small regions survive the reduction.
    zoom = np.divide(panels[0].size[::-1], labels.shape)
    small = np.array(Image.fromarray(labels).resize(panels[0].size, Image.Resampling.NEAREST))
    small[(rows * zoom[0]).astype(int), (columns * zoom[1]).astype(int)] = labels[rows, columns]
    outline = Image.fromarray(find_boundaries(small, mode="outer"))
    for panel in panels[:2]:
        panel.paste(_MARK, mask=outline)
        for label in range(1, _LISTED + 1):
            if len(pixels := np.argwhere(small == label)):
                place = int(pixels[:, 1].mean()), max(_LINE, int(pixels[:, 0].min()) - 3)
                _write(panel, place, str(label), _MARK, anchor="mb", stroke_width=2, stroke_fill=0)
    lines = [*found.texts().values()] + [f"Plane {', '.join(map(str, plane))}"] * bool(plane)
    lines += [
        f"{region[0]}: {region[3]}, {region[1]:.4g} {found.size_unit}, strength {region[2]:.1f}"
        for region in found.regions.head(_LISTED).itertuples(index=False)
    ]
    titles = names[0], f"{names[1]}, aligned", "first in magenta, second in green"
    _save(path, zip(titles, panels, strict=True), lines)


def save_nearness(
    path: FilePath,
    pair: Comparison,
    result: Nearness,
    aspects: Mapping[str, float],
    names: Sequence[str],
) -> None:
    """Of a stack it shows the plane that is matched worst."""
    matches: tuple[Floats, Floats] = pair.match(result.settings.get("epsilon"))[1]
    panels = []
    for side, own in zip(pair.sides, matches, strict=True):
        lit = np.nan_to_num(1 - np.asarray(side.description.to_pixels(own)))
        plane = np.unravel_index(lit.mean(axis=(-2, -1)).argmax(), lit.shape[:-2] or (1,))
        plane = plane[: lit.ndim - 2]
        bands = side.picture[plane].scaled(np.float32)
        panel = _fitted(in_colour(bands, side.picture.kind == "channels"))
        veil = Image.fromarray((170 * lit[plane] ** 2).astype(np.uint8))
        panel.paste(_MARK, mask=veil.resize(panel.size, Image.Resampling.NEAREST))
        panels.append(panel)
    lines = ["Yellow: kinds of tile that one image has more of than the other."]
    lines += [f"{MEASURES.get(name, name)}: {text}" for name, text in result.texts().items()]
    lines += [f"by {aspect}: {score:.3f}" for aspect, score in aspects.items()]
    _save(path, zip(names, panels, strict=True), lines)


def _fitted(colours: Colours) -> Image.Image:
    image = Image.fromarray(np.ascontiguousarray(colours))
    width, height = (max(1, round(at * _SIDE / max(image.size))) for at in image.size)
    return image.resize((width, height))


def _write(image: Image.Image, place: Any, text: str, colour: Any = "black", **how: Any) -> None:
    font = ImageFont.load_default(16)
    ImageDraw.Draw(image).text(place, text.translate(_PLAIN), colour, font, **how)


def _save(path: FilePath, titled: Iterable[tuple[str, Image.Image]], lines: list[str]) -> None:
    panels = list(titled)
    top = 2 * _GAP + _LINE + max(panel.height for _, panel in panels)
    size = _GAP + len(panels) * (_SIDE + _GAP), top + len(lines) * _LINE + _GAP
    figure = Image.new("RGB", size, "white")
    for k, (title, panel) in enumerate(panels):
        left = _GAP + k * (_SIDE + _GAP)
        _write(figure, (left, _GAP), textwrap.fill(title, _SIDE // _LETTER, max_lines=1))
        figure.paste(panel, (left, _GAP + _LINE))
    for k, line in enumerate(lines):
        _write(figure, (_GAP, top + k * _LINE), line)
    about = PngImagePlugin.PngInfo()
    about.add_text("Description", "\n".join(lines))
    with replacing(path) as draft:
        figure.save(draft, "PNG", pnginfo=about)
