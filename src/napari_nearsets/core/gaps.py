"""Standing in for what is missing, so that the border of a gap is no edge."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .arrays import Mask

Values = TypeVar("Values", bound=NDArray[Any])

_OTHER_TIME = 1e6  # This is farther than any place at the same time.


def nearest_outside(gaps: Mask, steps: Sequence[float] | None = None) -> tuple[Any, ...]:
    """Find for each place the indices of the nearest one that is no gap, by `Geometry.steps`."""
    from scipy.ndimage import distance_transform_edt  # It is slow to import, and seldom needed.

    sampling = None if steps is None else np.minimum(steps, _OTHER_TIME)
    return tuple(
        distance_transform_edt(gaps, sampling, return_distances=False, return_indices=True)
    )


def fill_gaps(values: Values, gaps: Mask) -> Values:
    """Give each gap the nearest values, or 0 if there are none. `gaps` spans the last axes."""
    if not gaps.any():
        return values
    filled = np.zeros_like(values) if gaps.all() else values[..., *nearest_outside(gaps)]
    return cast(Values, np.ascontiguousarray(filled))
