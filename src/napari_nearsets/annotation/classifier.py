"""*Everywhere*: what the strokes teach about looks, which holds in any image."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from ..core.arrays import AnyArray, Floats, Integers, Singles
from ..core.errors import InputError
from ..core.filters import gaussian
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.sources import as_picture
from ..probes.selection import ProbeChoice
from .appearance import Appearance
from .borders import TileProbabilities
from .fill import Fill
from .likeness import discriminant_axes, features_at, normalised, tolerant_shares
from .strokes import Strokes

_MEASURED, _EXAMPLES = 1024, 96  # tiles of each label: to fit the metric, and to compare with
_SHRINKAGE = 0.01
_EPSILON = 1.5
_WELL_APART = 4.0  # standard deviations between the two labels that look most alike
_SMOOTHING, _SMOOTHING_BORDER = 3.0, 2.0


@dataclass(frozen=True, eq=False)
class Classifier:
    """What each label looks like. Get one from `Propagator.learn`."""

    labels: Integers
    reach: int
    """How many of the groups in `Appearance.features` it uses."""
    axes: Singles
    """(axes, features): turns a tile's features into a point, in a space where ε is 1."""
    examples: list[Singles]
    """For each label, the (axes, tiles) points of some of its painted tiles."""
    settings: tuple[int, ProbeChoice, bool]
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
            picture = replace(picture, bands=picture.bands * 3, kind="colour").with_range(
                picture.stretched().ranges[0]
            )
        if _kind_of(picture) != self.kind:
            raise InputError(
                f"The strokes were painted on an image {self.kind}, but this one is "
                f"{_kind_of(picture)}. Give it the same channels, or paint strokes on it."
            )
        appearance = Appearance.of(picture.stretched(), *self.settings, part(progress, 0, 0.6))
        return Fill(self.predict(appearance), self.labels).to_array(part(progress, 0.7, 1))

    def predict(self, appearance: Appearance) -> TileProbabilities:
        points = np.tensordot(self.axes, _features(appearance, self.reach), 1)
        shares = normalised(tolerant_shares(points, self.examples))
        smooth = normalised(appearance.edge_costs.smooth(shares, _SMOOTHING, _SMOOTHING_BORDER))
        return TileProbabilities(appearance.picture, appearance.grid, appearance.tones, smooth)


def _features(appearance: Appearance, reach: int) -> Singles:
    own = [] if appearance.chosen is None else [appearance.chosen.maps()]
    if appearance.plain:
        maps = appearance.description.maps()
        own += [gaussian(maps, sigma, appearance.steps) for sigma in (0, 1, 2.5)[:reach]]
    return np.concatenate(own)


def learn(appearance: Appearance, strokes: Strokes, probes: ProbeChoice) -> Classifier:
    """Surrounds are used only as far as needed: they tell textures apart, but bridge gaps."""
    measured = strokes.examples(_MEASURED)
    for reach in range(1, 4):
        features = _features(appearance, reach)
        spreads = _spreads(features)
        groups = [
            (group / spreads[:, None]).astype(np.float32)
            for group in features_at(features, measured)
        ]
        axes = discriminant_axes(groups, _SHRINKAGE)
        centres = np.array([axes @ group.mean(axis=1) for group in groups])
        if pdist(centres).min(initial=np.inf) >= _WELL_APART:
            break
    scaled = (axes / (spreads * _EPSILON)).astype(np.float32)
    examples = [scaled @ group for group in features_at(features, strokes.examples(_EXAMPLES))]
    kind = _kind_of(appearance.picture)
    return Classifier(
        strokes.labels,
        reach,
        scaled,
        examples,
        (appearance.grid.window, probes, appearance.plain),
        kind,
    )


def _spreads(features: Singles) -> Floats:
    """Each feature's standard deviation over a sample of the image's tiles."""
    flat = features.reshape(len(features), -1)
    spreads: Floats = flat[:, :: flat.shape[1] // 4099 | 1].std(axis=1, dtype=np.float64)
    # A feature that hardly varies in this image must not swamp the rest in another.
    return spreads.clip(0.03 * spreads.max() + 1e-6)


def _kind_of(picture: Picture) -> str:
    if picture.kind == "channels":
        return f"with {len(picture.bands)} channels"
    return f"in {picture.kind}"
