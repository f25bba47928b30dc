"""*Regions*: each label spreads from its strokes, through what looks like them."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.arrays import Integers, Mask, Singles
from ..core.filters import connectivity, neighbour_pairs, spatial_axes
from ..core.gaps import nearest_outside
from ..core.progress import Progress, silent
from ..core.sampling import spread_evenly
from .appearance import FITTED_TILES, Appearance
from .borders import Choices, TileProbabilities, winners_of
from .edge_costs import path_costs
from .likeness import discriminant_axes, normalised, softmax, tolerant_shares
from .strokes import Strokes

_EXAMPLES, _PROBE_EXAMPLES, _MEASURED = 96, 32, 256
"""So many tiles of a label are compared with, plainly and by chosen probes, and fit the metric."""
_LEAST_SHARE = 2e-11  # A tile that is like no stroke is as likely to be one label as another.
_TRUSTED = 0.5
_OVERRULING = 1.5
_MOST_LABELS = 24  # Beyond it, labels that lie apart share a map of probabilities.
_LARGEST_ALONE = 4


def spread(
    appearance: Appearance, strokes: Strokes, progress: Progress = silent
) -> TileProbabilities:
    """Estimate the probability of each label at each tile."""
    owners = None
    if len(strokes.labels) > _MOST_LABELS:
        strokes, owners = _grouped(appearance, strokes)
    probabilities = _probabilities(appearance, strokes, progress)
    picture, grid = appearance.picture, appearance.grid
    return TileProbabilities(picture, grid, appearance.intensities, probabilities, owners)


def _probabilities(appearance: Appearance, strokes: Strokes, progress: Progress) -> Singles:
    c, edges = appearance.constants, appearance.edge_costs
    by_probes = _chosen_likeness(appearance, strokes)
    likeness = _likeness(appearance, strokes, by_probes)
    # Crossing the image costs the same however finely it is tiled; so does crossing an edge.
    stride = min(1.0, math.sqrt(FITTED_TILES / math.prod(appearance.grid.shape[-2:])))
    crossing = replace(edges, maps=edges.maps * c.edge_cost)
    scores = np.log(likeness)
    for k, sources in enumerate(strokes.tiles):
        progress(k / len(scores))
        costs = path_costs(sources, -stride * c.foreign_cost * scores[k], crossing)
        scores[k] *= c.likeness_power
        scores[k] -= c.distance_power * np.log(costs + c.distance_offset)
    probabilities = softmax(scores)
    for k, tiles in enumerate(strokes.tiles):
        probabilities[k].flat[tiles] += c.stroke_weight
    probabilities = edges.smooth(probabilities, c.smoothing, c.smoothing_edge)
    if by_probes is not None:
        # Smoothing carries labels over borders that only the probes see, so they count once more.
        by_probes = edges.smooth(by_probes, c.probe_smoothing, c.probe_smoothing_edge)
        probabilities *= (by_probes + 1e-9) ** c.probe_final_power
    _overrule_islands(probabilities, strokes, appearance.steps, by_probes)
    if (unpainted := _unpainted_time_points(appearance, strokes)).any():
        probabilities[:, unpainted] = edges.smooth(likeness, 3, 2)[:, unpainted]
    return normalised(probabilities)


def _unpainted_time_points(appearance: Appearance, strokes: Strokes) -> Mask:
    """Find the time points with too few labels to spread from, which go by likeness alone."""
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
    """Tell which pieces meet the image's border and look like their label to the probes.

    That is what a background does, when something in front cuts it in two.
    """
    trusted: Mask = np.bincount(pieces.ravel(), likeness.ravel() - _TRUSTED) > 0
    border = np.union1d(pieces[..., [0, -1], :], pieces[..., [0, -1]])
    return trusted & np.isin(np.arange(len(trusted)), border)


def _likeness(appearance: Appearance, strokes: Strokes, by_probes: Singles | None) -> Singles:
    """Estimate the probability of each label at each tile by its looks alone."""
    if by_probes is not None and not appearance.plain:
        return by_probes
    features = appearance.features
    shares = tolerant_shares(features, _examples(features, strokes, _EXAMPLES))
    shares += _LEAST_SHARE
    return normalised(shares if by_probes is None else shares * by_probes)


def _chosen_likeness(appearance: Appearance, strokes: Strokes) -> Singles | None:
    """Estimate the probabilities by any chosen probes, many of which may tell nothing here."""
    c, features = appearance.constants, appearance.chosen
    if features is None:
        return None
    axes = discriminant_axes(_examples(features, strokes, _MEASURED), c.probe_shrinkage)
    points = np.tensordot(axes * (math.sqrt(c.probe_shrinkage) / c.probe_epsilon), features, 1)
    shares = tolerant_shares(points, _examples(points, strokes, _PROBE_EXAMPLES))
    return softmax(c.probe_power * np.log(shares + _LEAST_SHARE))


def _examples(features: Singles, strokes: Strokes, most: int) -> list[Singles]:
    """Take the features of up to `most` painted tiles of each label."""
    table = features.reshape(len(features), -1)
    return [table[:, tiles[spread_evenly(len(tiles), most)]] for tiles in strokes.tiles]


def _grouped(appearance: Appearance, strokes: Strokes) -> tuple[Strokes, Choices]:
    """Sort the labels into a few groups, in which no two are neighbours, and find their owners.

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
    members = [groups == k for k in range(groups.max() + 1)]
    grouped = Strokes(np.arange(len(members)), [tiles[member] for member in members])
    return grouped, np.stack([*map(nearest_label, members)])
