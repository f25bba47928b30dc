"""From a value for each pixel of a block to a value for each of its tiles."""

from ..core.grid import tile_means

__all__ = ["tile_means"]
