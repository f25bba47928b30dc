"""Separate channels: each is described by itself, and a query's are matched by name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Mask
from ..core.picture import Picture
from .signatures import Vectors, histogram_signature, unit
from .working import Pixels, as_pixels

_SHIFT = 211  # shares no factor with the signature's length


def with_each_channel(blend: Vectors, sheet: Picture, region: Mask | None) -> Vectors:
    """Add each channel's own signature to that of their blend, which can hide one behind another.

    Each is shifted by its own amount, so that it meets only the same channel of another image.
    """
    greys: list[Pixels] = [as_pixels(sheet.channel(k)) for k in range(len(sheet.bands))]
    own = [np.roll(histogram_signature(at, region), k * _SHIFT) for k, at in enumerate(greys, 1)]
    return unit(blend + unit(np.sum(own, axis=0)))


def arranged_as(sheet: Picture, names: Sequence[str]) -> Picture | None:
    """The channels in the order of a file's `names`, or None if their own order must do.

    A channel that the file lacks is left out, and one that only the file has is black.
    """
    if not (order := channel_order(sheet.channel_names, names)):
        return None
    scaled = sheet.scaled(np.float32)
    bands = tuple(scaled[k] if k >= 0 else scaled[0] * 0 for k in order)
    return replace(sheet, bands=bands, alpha=None, channel_names=tuple(names)).with_range((0, 1))


def channel_order(ours: Sequence[str], names: Sequence[str]) -> list[int]:
    """For each of `names`, its place among `ours`, or -1. Empty if the order stays as it is."""
    own = [name.casefold() for name in ours]
    order = [
        own.index(at) if at in own and not at.isdigit() else -1 for at in map(str.casefold, names)
    ]
    if max(order, default=-1) < 0:
        return []
    # Those without a namesake may be one stain under two names, so they pair off in order.
    spare = (k for k in range(len(own)) if k not in set(order))
    order = [k if k >= 0 else next(spare, -1) for k in order]
    return [] if order == list(range(len(own))) else order
