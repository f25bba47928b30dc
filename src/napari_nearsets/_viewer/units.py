"""Layers in µm and in nm share one world. napari converts when it draws, but not in its API."""

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ..core.arrays import Floats


def unit_lengths_of(layer: Layer, viewer: Viewer) -> Floats:
    """Along each axis, how long one of the layer's units is in the viewer's."""
    world = (viewer.layers.units or ())[-layer.ndim :]
    if len(world) < layer.ndim or world == layer.units:  # napari ignores units that cannot agree
        return np.ones(layer.ndim)
    pairs = zip(layer.units, world, strict=True)
    return np.array([(1.0 * own).m_as(common) for own, common in pairs])


def extent_of(layer: Layer, viewer: Viewer) -> Floats:
    """The centres of the layer's first and last pixels in the world, as (2, axes)."""
    return np.asarray(layer.extent.world * unit_lengths_of(layer, viewer))
