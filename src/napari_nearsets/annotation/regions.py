"""*Regions*: each label spreads from its strokes, through what looks like them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Integers, Mask, Singles
from ..core.boxes import Box
from ..core.filters import connectivity, neighbour_pairs, spatial_axes
from ..core.gaps import nearest_outside
from ..core.progress import Progress, silent
from .appearance import FITTED_TILES, Appearance
from .borders import MISSING, Choices, TileProbabilities, winners_of
from .likeness import discriminant_axes, features_at, normalised, softmax, tolerant_shares
from .paths import path_costs
from .strokes import Strokes

_EXAMPLES = 96
_MEASURED, _PROBE_EXAMPLES = 256, 32  # tiles of each label: to fit the metric, and to compare with
_LEAST_SHARE = 2e-11  # a tile that is like no stroke is as likely to be one label as another
_TRUSTED = 0.5
_OVERRULING = 1.5
_MOST_LABELS = 24  # beyond it, labels that lie apart share a map of probabilities
_LARGEST_ALONE = 4


def spread(
    appearance: Appearance, strokes: Strokes, progress: Progress = silent
) -> TileProbabilities:
    """The probability of each label at each tile."""
    fields = appearance.picture, appearance.grid, appearance.tones
    if len(strokes.labels) <= _MOST_LABELS:
        return TileProbabilities(*fields, _probabilities(appearance, strokes, progress))
    groups, owners = _grouped(appearance, strokes)
    return _GroupProbabilities(*fields, _probabilities(appearance, groups, progress), owners)


def _probabilities(appearance: Appearance, strokes: Strokes, progress: Progress) -> Singles:
    c, edges = appearance.constants, appearance.edge_costs
    by_probes = None if appearance.chosen is None else _chosen_likeness(appearance, strokes)
    likeness = _likeness(appearance, strokes, by_probes)
    # Crossing the image costs the same however finely it is tiled; so does crossing an edge.
    stride = min(1.0, math.sqrt(FITTED_TILES / math.prod(appearance.grid.shape[-2:])))
    crossing = replace(edges, maps=edges.maps * np.float32(c.edge_cost))
    scores = np.log(likeness)
    for k, sources in enumerate(strokes.tiles):
        progress(k / len(scores))
        costs = path_costs(sources, -stride * c.foreign_cost * scores[k], crossing)
        scores[k] *= c.likeness_power
        scores[k] -= c.distance_power * np.log(costs + c.distance_offset)
    probabilities = softmax(scores)
    for own, tiles in zip(probabilities, strokes.tiles, strict=True):
        own.flat[tiles] += c.stroke_weight
    probabilities = edges.smooth(probabilities, c.smoothing, c.smoothing_edge)
    if by_probes is not None:
        # Smoothing carries labels over borders that only the probes see, so they count once more.
        by_probes = edges.smooth(by_probes, c.probe_smoothing, c.probe_smoothing_edge)
        probabilities *= np.power(by_probes + np.float32(1e-9), c.probe_final_power)
    _overrule_islands(probabilities, strokes, appearance.steps, by_probes)
    if (unpainted := _unpainted_time_points(appearance, strokes)).any():
        probabilities[:, unpainted] = edges.smooth(likeness, 3, 2)[:, unpainted]
    return normalised(probabilities)


def _unpainted_time_points(appearance: Appearance, strokes: Strokes) -> Mask:
    """Those with too few labels to spread from. They go by likeness alone."""
    shape, count = appearance.grid.shape, appearance.picture.geometry.series_ndim
    labels = np.zeros(shape[:count], int)
    for tiles in strokes.tiles:
        labels.flat[np.unique(tiles // math.prod(shape[count:]))] += 1
    return np.asarray(labels < min(2, len(strokes.labels)))


def _overrule_islands(
    probabilities: Singles, strokes: Strokes, steps: tuple[float, ...], by_probes: Singles | None
) -> None:
    """Hand what a label has won out of touch with its strokes to the nearest label in touch.

    The overruled label stays a close second, so that such places show as uncertain.
    """
    winners = winners_of(probabilities)
    adrift = np.zeros(winners.shape, bool)
    touching = connectivity(steps, diagonal=True)
    for k, tiles in enumerate(strokes.tiles):
        held = winners == k
        held.flat[tiles] = True
        pieces, count = ndimage.label(held, touching)
        if count > 1:
            is_island = np.ones(count + 1, bool)
            is_island[0] = is_island[pieces.flat[tiles]] = False
            if by_probes is not None:
                is_island &= ~_goes_on_outside(pieces, by_probes[k])
            adrift |= is_island[pieces]
    if adrift.any() and not adrift.all():
        places = np.nonzero(adrift)
        heirs = winners[nearest_outside(adrift, steps)][places]
        probabilities[heirs, *places] = _OVERRULING * probabilities[winners[places], *places]


def _goes_on_outside(pieces: Integers, likeness: Singles) -> Mask:
    """For each piece, whether it meets the image's rim and looks like its label to the probes.

    That is what a background does, when something in front cuts it in two.
    """
    trusted: Mask = np.bincount(pieces.ravel(), likeness.ravel() - _TRUSTED) > 0
    rim = np.union1d(pieces[..., [0, -1], :], pieces[..., [0, -1]])
    return trusted & np.isin(np.arange(len(trusted)), rim)


def _likeness(appearance: Appearance, strokes: Strokes, by_probes: Singles | None) -> Singles:
    """The probability of each label at each tile, by its looks alone."""
    if by_probes is not None and not appearance.plain:
        return by_probes
    features = appearance.features
    shares = tolerant_shares(features, features_at(features, strokes.examples(_EXAMPLES)))
    shares += _LEAST_SHARE
    return normalised(shares if by_probes is None else shares * by_probes)


def _chosen_likeness(appearance: Appearance, strokes: Strokes) -> Singles:
    """The same by the chosen probes, of which there may be many that tell nothing here."""
    c, features = appearance.constants, appearance.chosen_features
    axes = discriminant_axes(features_at(features, strokes.examples(_MEASURED)), c.probe_shrinkage)
    points = np.tensordot(axes * (math.sqrt(c.probe_shrinkage) / c.probe_epsilon), features, 1)
    shares = tolerant_shares(points, features_at(points, strokes.examples(_PROBE_EXAMPLES)))
    return softmax(c.probe_power * np.log(shares + _LEAST_SHARE))


@dataclass(frozen=True, eq=False)
class _GroupProbabilities(TileProbabilities):
    owners: Choices
    """For each group and tile, which of the group's labels is painted nearest."""

    def choices(self, box: Box) -> Choices:
        groups = super().choices(box)
        labels = np.take_along_axis(self.grid.at_pixels(self.owners, box), groups[None], 0)[0]
        return np.where(groups == MISSING, MISSING, labels)


def _grouped(appearance: Appearance, strokes: Strokes) -> tuple[Strokes, Choices]:
    """A few groups of labels, of which no two in one group are neighbours, and their owners.

    A fill then costs the same for thousands of labels as for a dozen.
    """
    count, steps = len(strokes.labels), appearance.steps
    tiles, lengths = np.concatenate(strokes.tiles), list(map(len, strokes.tiles))
    label_of = np.repeat(np.arange(count, dtype=np.int32), lengths)

    def nearest_label(chosen: Mask) -> Choices:
        painted = np.full(appearance.grid.shape, -1, np.int32)
        painted.flat[tiles[chosen]] = label_of[chosen]
        return np.asarray(painted[nearest_outside(painted < 0, steps)])

    # The largest labels are backgrounds, which look unlike the rest and touch nearly all of it.
    by_size = np.argsort(lengths, kind="stable")[::-1].tolist()
    group_of = dict(zip(by_size, range(_LARGEST_ALONE), strict=False))
    cells = nearest_label(~np.isin(label_of, list(group_of)))
    neighbours: list[set[int]] = [set() for _ in range(count)]
    for axis, _ in spatial_axes(steps):
        here, there = (cells[side] for side in neighbour_pairs((1,) + (0,) * (-1 - axis)))
        for a, b in np.unique([here[here != there], there[here != there]], axis=1).T.tolist():
            neighbours[a].add(b)
            neighbours[b].add(a)
    for label in by_size[_LARGEST_ALONE:]:
        taken = {group_of.get(other) for other in neighbours[label]}
        group_of[label] = next(k for k in range(_LARGEST_ALONE, count) if k not in taken)
    groups = np.array([group_of[label] for label in range(count)])[label_of]
    members, counts = [groups == k for k in range(groups.max() + 1)], np.concatenate(strokes.counts)
    grouped = Strokes(
        np.arange(len(members)), [tiles[at] for at in members], [counts[at] for at in members]
    )
    return grouped, np.stack(list(map(nearest_label, members)))
