"""*Everywhere*: what the strokes teach about looks, which holds in any image."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from ..images.arrays import AnyArray, Floats, Integers
from ..images.picture import Picture
from ..images.sources import as_picture
from ..runtime.progress import Progress, part, silent
from .appearance import Appearance, Recipe
from .borders import Ballot
from .fill import Fill
from .likeness import features_at, normalised, tolerant_shares
from .maps import Maps
from .metric import telling_axes
from .smoothing import smoothed
from .strokes import Strokes

_MEASURED, _EXAMPLES = 1024, 96  # tiles of each label: to fit the metric, and to compare with
_SHRINKAGE = 0.01
_EPSILON = 1.5
_WELL_APART = 4.0  # standard deviations between the two labels that look most alike
_SMOOTHING, _SMOOTHING_BORDER = 3.0, 2.0


@dataclass(frozen=True, eq=False)
class Lesson:
    """What each label looks like. Get one from `Propagator.learn`."""

    labels: Integers
    reach: int
    """How many of the groups in `Appearance.features` it uses."""
    axes: Maps
    """(axes, features): turns a tile's features into a point, in a space where ε is 1."""
    examples: list[Maps]
    """For each label, the (axes, tiles) points of some of its painted tiles."""
    recipe: Recipe
    kind: str
    """The kind of image that taught it, in words."""

    def apply(
        self,
        image: Any,
        *,
        channel_axis: int | None = None,
        value_range: Any = None,
        progress: Progress = silent,
    ) -> AnyArray:
        """Label another image, of any size but of the same kind and magnification."""
        picture = as_picture(image, channel_axis=channel_axis, value_range=value_range)
        if self.kind == "in colour" and picture.kind == "grey":
            picture = replace(
                picture, bands=picture.bands * 3, ranges=picture.ranges * 3, kind="colour"
            )
        if _kind_of(picture) != self.kind:
            raise ValueError(
                f"The strokes were painted on an image {self.kind}, but this one is "
                f"{_kind_of(picture)}. Give it the same channels, or paint strokes on it."
            )
        appearance = self.recipe.appearance_of(picture, part(progress, 0, 0.6))
        fill = Fill(Ballot(appearance, self.votes(appearance)), self.labels)
        return fill.to_array(part(progress, 0.7, 1))

    def votes(self, appearance: Appearance) -> Maps:
        """Each label's vote at each tile."""
        points = np.tensordot(self.axes, np.concatenate(appearance.features[: self.reach]), 1)
        chances = normalised(tolerant_shares(points, self.examples))
        return normalised(smoothed(chances, appearance.contrast, _SMOOTHING, _SMOOTHING_BORDER))


def learn(appearance: Appearance, strokes: Strokes) -> Lesson:
    """Surrounds are used only as far as needed: they tell textures apart, but bridge gaps."""
    measured = strokes.examples(_MEASURED)
    for reach in range(1, len(appearance.features) + 1):
        features = np.concatenate(appearance.features[:reach])
        spreads = _spreads(features)
        groups = [group / spreads[:, None] for group in features_at(features, measured)]
        axes = telling_axes(groups, _SHRINKAGE)
        centres = np.array([axes @ group.mean(axis=1) for group in groups])
        if pdist(centres).min(initial=np.inf) >= _WELL_APART:
            break
    scaled = (axes / (spreads * _EPSILON)).astype(np.float32)
    examples = [scaled @ group for group in features_at(features, strokes.examples(_EXAMPLES))]
    kind = _kind_of(appearance.picture)
    return Lesson(strokes.labels, reach, scaled, examples, appearance.recipe, kind)


def _spreads(features: Maps) -> Floats:
    """Each feature's standard deviation over a sample of the image's tiles."""
    flat = features.reshape(len(features), -1)
    spreads: Floats = flat[:, :: flat.shape[1] // 4099 | 1].std(axis=1, dtype=np.float64)
    # A feature that hardly varies in this image must not swamp the rest in another.
    return spreads.clip(0.03 * spreads.max() + 1e-6)


def _kind_of(picture: Picture) -> str:
    if picture.kind == "channels":
        return f"with {len(picture.bands)} channels"
    return f"in {picture.kind}"
