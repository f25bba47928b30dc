"""Change by any probes: a tile has changed if the other image has no tolerant tile close by."""

import itertools

import numpy as np

from ..core.arrays import Floats, Singles
from ..core.picture import Picture, picture_from_bands
from ..core.progress import Progress, each
from ..probes.description import describe_tiles
from ..probes.selection import ProbeChoice
from ..sets.space import Space


def distances_by_probes(
    both: tuple[Singles, Singles],
    like: Picture,
    probes: ProbeChoice,
    window: int,
    epsilon: float | None,
    progress: Progress,
) -> tuple[Singles, float]:
    """Give each pixel how far its tile is from the nearest of the nine round it in the other image.

    `both` are aligned, as (bands, ...). The larger of the two directions counts. Also gives ε.
    """
    kind, is_missing = like.kind if len(both[0]) > 1 else "grey", np.isnan(both[1][0])
    x, y = (
        describe_tiles(
            picture_from_bands(
                list(np.where(is_missing, np.nan, bands)),
                kind,
                like.geometry,
                names=like.channel_names,
            ).with_range((0, 1)),
            window,
            probes,
            None,
            share,
        )
        for bands, share in each(both, progress)
    )
    first, second = (tiles.points.reshape(tiles.values.shape) for tiles in (x, y))
    distances = np.maximum(_to_nearest(first, second), _to_nearest(second, first))
    return np.asarray(x.to_pixels(distances.astype(np.float32))), Space.of(x).checked_epsilon(
        epsilon
    )


def _to_nearest(ours: Floats, theirs: Floats) -> Floats:
    rows, columns = ours.shape[-3:-1]
    padded = np.pad(theirs, [(0, 0)] * (ours.ndim - 3) + [(1, 1), (1, 1), (0, 0)], "edge")
    nearest = np.full(ours.shape[:-1], np.nan)
    for y, x in itertools.product(range(3), repeat=2):
        apart = np.linalg.norm(ours - padded[..., y : y + rows, x : x + columns, :], axis=-1)
        nearest = np.fmin(nearest, apart)
    return nearest
