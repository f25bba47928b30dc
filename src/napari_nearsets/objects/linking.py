"""Following objects through time, by where they lie and what they look like."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage, signal, sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree
from skimage.util import map_array

from ..core.arrays import AnyArray, Floats, Integers, Mask, is_lazy
from ..core.boxes import assemble, bounding_box, read_box
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.progress import Progress, each, silent
from ..io.sources import LabelsLike, as_labels
from .editing import Edit, labels_at
from .model import MOTHER, Objects, as_objects
from .sums import Sums, sums_of

_CANDIDATES, _NEIGHBOURS, _ROUNDS = 16, 8, 6
# Costs are squares of standard deviations.
_UNLINKED, _AFTER_A_GAP, _DIVIDING, _MOST_FOR_LOOKS = 4.0, 1.5, 3.0, 4.0
_AT_THE_BORDER = 1.0  # There objects come and go, and their size and shape say little.
_SIZE_SPREAD, _SHAPE_SPREAD, _FAMILY_SPREAD = 0.35, 0.3, 0.35
_SPREADING = 1.2  # Two daughters cover a little more than their mother did.
_DRIFT_BINS = {2: 256, 3: 64}


def link_objects(
    labels: LabelsLike | Objects,
    *,
    spacing: Sequence[float] | None = None,
    return_mothers: bool = False,
    progress: Progress = silent,
) -> AnyArray | tuple[AnyArray, dict[int, int]]:
    """Give each object one label through time.

    The whole field may drift, and an object may be missing for one frame. The daughters of a
    division get new labels.

    Parameters
    ----------
    labels
        Objects as (t, y, x) or (t, z, y, x), numbered in any way in each frame.
    spacing
        The size of a pixel along each axis of space, if those differ.
    return_mothers
        Whether to give each daughter's mother too.
    progress
        Called with the share done.

    Returns
    -------
    labels : array
        The same objects. Those of the first frame keep their labels.
    mothers : dict
        By the daughter's label, as for the `graph` of napari's Tracks. Only if it is asked for.

    Examples
    --------
    >>> link_objects([[[1, 1, 0, 0, 0, 0, 2, 0]], [[0, 5, 5, 0, 0, 0, 0, 3]]])[1].tolist()
    [[0, 1, 1, 0, 0, 0, 0, 2]]
    """
    if not isinstance(labels, Objects):
        if (ndim := (array := as_labels(labels)).ndim) not in (3, 4):
            raise InputError("Give labels with time first, as (t, y, x) or (t, z, y, x).")
        geometry = Geometry.of(ndim, "t" + "zyx"[4 - ndim :], spacing)
        labels = as_objects(array, geometry, background=0 if (array == 0).any() else None)
    objects = linked(labels, progress)[0]
    graph: Any = objects.features[MOTHER].loc[lambda mothers: mothers > 0].to_dict()
    return (objects.labels, graph) if return_mothers else objects.labels


def linked(objects: Objects, progress: Progress = silent) -> tuple[Objects, pd.DataFrame]:
    """Return the linked objects with their `mother` or 0, and the `track` of each old label."""
    geometry, labels = objects.geometry, objects.labels
    if geometry.series_ndim != 1:
        raise InputError("Linking needs one axis of time. Say which it is, as in axes='tyx'.")
    sums = sums_of(labels, geometry)
    tracks, mothers = _tracks(sums, geometry, labels.shape, progress)

    def relabelled(box: tuple[slice, ...]) -> Integers:
        rows = sums.times[0] == box[0].start
        names = sums.labels[rows].astype(np.uint64)
        return np.asarray(map_array(read_box(labels, box).astype(np.uint64), names, tracks[rows]))

    source = assemble(relabelled, labels.shape, tracks.dtype, lazy=is_lazy(labels))
    features = pd.DataFrame({MOTHER: mothers}, dtype=np.int64).reindex(
        np.unique(tracks), fill_value=0
    )
    table = pd.DataFrame({"label": sums.labels, geometry.axes[0]: sums.times[0], "track": tracks})
    return Objects(source, geometry, features=features), table


def relink(
    labels: AnyArray, earlier: Floats | None, later: Floats, new_label: int
) -> tuple[list[Edit], dict[int, int]]:
    """Have the object at `later` go on from the one that was at `earlier` a frame or two before.

    Both points are (t, …) in the later frame. Without `earlier` it starts a track of its own. From
    that frame on the two tracks swap labels; the dictionary gives the new label for each old one.
    """
    time, (label,) = round(later[0]), labels_at(labels, later[None])
    if not label:
        raise InputError("There is no object there. End on the one that is to be linked.")
    if earlier is not None:
        points = np.array([[before, *earlier[1:]] for before in (time - 1, time - 2)])
        if not (new_label := next(filter(None, labels_at(labels, points)), 0)):
            raise InputError("There was no object where you began, in the two frames before.")
    edits, renamed = [], {label: new_label, new_label: label}
    for frame in range(time, len(labels)):
        if (mask := np.isin(labels[frame], list(renamed))).any():
            before = np.array(labels[box := (slice(frame, frame + 1), *bounding_box(mask))])
            after = np.where(
                before == label, new_label, np.where(before == new_label, label, before)
            )
            edits.append(Edit(box, before, after.astype(before.dtype)))
    return edits, renamed


@dataclass(frozen=True, eq=False)
class _Frame:
    """Objects as points, in the picture's unit."""

    rows: Integers
    points: Floats
    sizes: Floats
    shapes: Floats
    """The covariances, over their trace."""
    missed: Floats
    """1 for an object that was not seen in the last frame."""
    ends: Floats
    """(objects, 2, axes): the first and the last pixel, from the centre."""
    cuts: Mask
    """Which of those ends lie on the image's border."""

    @property
    def is_cut(self) -> Mask:
        return np.asarray(self.cuts.any(axis=(1, 2)))

    def __getitem__(self, chosen: Mask) -> "_Frame":
        return _Frame(*(values[chosen] for values in vars(self).values()))

    def __add__(self, other: "_Frame") -> "_Frame":
        return _Frame(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )


def _tracks(
    sums: Sums, geometry: Geometry, shape: Sequence[int], progress: Progress
) -> tuple[Integers, dict[int, int]]:
    count, spacing = len(sums.labels), np.array(geometry.spacing)
    spreads = (sums.covariances + np.eye(sums.ndim) / 12) * np.outer(spacing, spacing)
    shapes = spreads / np.trace(spreads, axis1=1, axis2=2)[:, None, None]
    sizes = sums.pixels.astype(float) * geometry.pixel_size
    bounds, points = sums.bounds.transpose(2, 0, 1), sums.centroids.T * spacing
    cuts = bounds == np.outer([0, 1], np.subtract(shape[1:], 1))
    cuts &= ~cuts.all(axis=1, keepdims=True)  # Every object may reach through a thin stack.
    ends = bounds * spacing - points[:, None]
    every = _Frame(np.arange(count), points, sizes, shapes, np.zeros(count), ends, cuts)
    before, mothers = every[sums.times[0] == 0], dict[int, int]()
    tracks = np.zeros(
        count, np.result_type(np.uint32, np.min_scalar_type(sums.labels.max(initial=0)))
    )
    tracks[before.rows] = sums.labels[before.rows]
    for time, _ in each(range(1, shape[0]), progress):
        after = every[sums.times[0] == time]
        links, parents = np.full((2, len(after.rows)), -1)
        if len(before.rows) and len(after.rows):
            before, links, parents = _step(before, after)
        is_new = links < 0
        tracks[after.rows[~is_new]] = tracks[before.rows[links[~is_new]]]
        tracks[after.rows[is_new]] = tracks.max(initial=0) + 1 + np.arange(is_new.sum())
        daughters, parents = after.rows[parents >= 0], parents[parents >= 0]
        mothers |= dict(
            zip(tracks[daughters].tolist(), tracks[before.rows[parents]].tolist(), strict=True)
        )
        lost = before[
            ~np.isin(np.arange(len(before.rows)), [*links, *parents]) & (before.missed == 0)
        ]
        before = after + replace(lost, missed=lost.missed + 1)
    return tracks, mothers


def _step(before: _Frame, after: _Frame) -> tuple[_Frame, Integers, Integers]:
    """Give the earlier objects where the flow takes them, and each later one's link and mother."""
    ndim = before.points.shape[1]
    width = 1.2 * float(np.median(before.sizes)) ** (1 / ndim)
    apart = KDTree(before.points).query(before.points, [2])[0]
    # Where objects are far apart, they can move by more than their width and still be known.
    step = float(np.clip(np.median(apart) / 4, width / 2, 3 * width))
    attempts = []
    for drift in (np.zeros(ndim), _drift(before.points, after.points, width)):
        moved = replace(before, points=before.points + drift)
        moved = replace(moved, points=moved.points + _flow(moved, after, step))
        links, costs, rests = _assigned(moved, after, step)
        if len(rests) > _NEIGHBOURS:  # The links tell the flow better than the candidates did.
            neighbours = _nearest(moved.points[links[links >= 0]], moved.points, _NEIGHBOURS)
            moved = replace(moved, points=moved.points + np.median(rests[neighbours], axis=1))
            links, costs, _ = _assigned(moved, after, step)
        # One object that vanishes as another appears is no drift of the field.
        total = costs.sum() + _UNLINKED * (len(moved.rows) - (links >= 0).sum() + 2 * drift.any())
        attempts.append((total, moved, links, costs))
    _, moved, links, costs = min(attempts, key=lambda attempt: attempt[0])
    parents = _divisions(moved, after, links, costs)
    return moved, np.where(parents < 0, links, -1), parents


def _drift(before: Floats, after: Floats, width: float) -> Floats:
    """Find the shift that lays most centres on others, by correlating maps of them."""
    low, high = (pick(np.vstack([before, after]), axis=0) for pick in (np.min, np.max))
    side = max(width / 2, (high - low).max() / _DRIFT_BINS[len(low)])
    edges = [np.arange(start, stop + 2 * side, side) for start, stop in zip(low, high, strict=True)]
    first, second = (np.histogramdd(points, edges)[0] for points in (before, after))
    votes = signal.correlate(second, first, method="fft")
    # Crowded fields overlap at any shift, so only what stands out from its neighbours counts.
    votes = ndimage.gaussian_filter(votes, 0.7) - ndimage.gaussian_filter(votes, 3)
    return np.asarray(
        side * (np.unravel_index(votes.argmax(), votes.shape) - np.subtract(first.shape, 1))
    )


def _nearest(points: Floats, queries: Floats, count: int) -> Integers:
    return np.asarray(KDTree(points).query(queries, range(1, 1 + min(count, len(points))))[1])


def _candidates(before: _Frame, after: _Frame) -> tuple[Integers, Floats, Floats]:
    """Give each earlier object's nearest later ones, the moves, and how unlike they look."""
    near = _nearest(after.points, before.points, _CANDIDATES)
    sizes = np.log(after.sizes[near] / before.sizes[:, None]) / _SIZE_SPREAD
    shapes = (after.shapes[near] - before.shapes[:, None]) / _SHAPE_SPREAD
    looks = (sizes**2 + (shapes**2).sum(axis=(2, 3))).clip(max=_MOST_FOR_LOOKS)
    looks = np.where(
        before.is_cut[:, None] | after.is_cut[near], looks.clip(max=_AT_THE_BORDER), looks
    )
    # The centre of an object that is cut off lags behind, so its other end tells how it moves.
    cuts, growth = after.cuts[near] | before.cuts[:, None], after.ends[near] - before.ends[:, None]
    lag = (growth * (cuts[:, :, ::-1] & ~cuts)).sum(axis=2)
    return near, after.points[near] - before.points[:, None] + lag, looks


def _flow(before: _Frame, after: _Frame, step: float) -> Floats:
    """Estimate how the field moves at each object, from the moves that its neighbours agree on."""
    if len(before.rows) <= _NEIGHBOURS:
        return np.zeros_like(before.points)
    _, moves, looks = _candidates(before, after)
    neighbours = _nearest(before.points, before.points, _NEIGHBOURS + 1)
    prior = np.exp(-(looks + (moves**2).sum(axis=2) / (3 * step) ** 2) / 2) + 1e-12
    gaps = moves[:, None, :, None] - moves[neighbours[:, 1:]][:, :, None]
    agreement, belief = np.exp(-(gaps**2).sum(axis=4) / (step**2 / 2)), prior
    for _ in range(_ROUNDS):
        belief = belief / belief.sum(axis=1, keepdims=True)
        support = np.einsum("njkl,njl->njk", agreement, belief[neighbours[:, 1:]])
        belief = prior * np.sqrt((support + 0.05).prod(axis=1))
    best = moves[np.arange(len(moves)), belief.argmax(axis=1)]
    return np.asarray(np.median(best[neighbours], axis=1))


def _assigned(before: _Frame, after: _Frame, step: float) -> tuple[Integers, Floats, Floats]:
    """Give each later object the one that it goes on from, or -1, and the cost; then the moves."""
    near, moves, looks = _candidates(before, after)
    costs = looks + (moves**2).sum(axis=2) / step**2 + _AFTER_A_GAP * before.missed[:, None]
    earlier, later = len(before.rows), len(after.rows)
    # Each later object has a column of its own, which stands for no link at either end.
    rows = np.r_[near.ravel(), np.arange(later)]
    columns = np.r_[np.arange(earlier).repeat(near.shape[1]), earlier + np.arange(later)]
    weights = (
        1 + np.r_[costs.ravel(), _UNLINKED + np.where(after.is_cut, _AT_THE_BORDER, _UNLINKED)]
    )
    graph = sparse.csr_array((weights, (rows, columns)), (later, earlier + later))
    rows, links = min_weight_full_bipartite_matching(graph)
    is_linked = links < earlier
    taken = links[is_linked], (near[links[is_linked]] == rows[is_linked, None]).argmax(axis=1)
    paid = np.full(later, _UNLINKED)
    paid[is_linked] = costs[taken]
    return np.where(is_linked, links, -1), paid, moves[taken]


def _divisions(before: _Frame, after: _Frame, links: Integers, costs: Floats) -> Integers:
    """Give each later object its mother, or -1.

    Two daughters are of one size, lie on either side of their mother, and add up to about her.
    """
    parents, near, offers = (
        np.full(len(links), -1),
        _nearest(after.points, before.points, 4),
        list[Any](),
    )
    mother = np.arange(len(near))
    widths = 1.2 * before.sizes ** (1 / before.points.shape[1])
    is_free = ~np.isin(mother, links)
    for pair in np.transpose(np.triu_indices(near.shape[1], 1)):
        one, other = both = near[:, pair].T
        is_hers, sizes = links[both] == mother, after.sizes[both]
        middle, distance = after.points[both].mean(0), np.subtract(*after.points[both])
        cost = (((middle - before.points) ** 2).sum(1) * 8 + (distance**2).sum(1) / 4) / widths**2
        cost += (np.log([sizes.sum(0) / (_SPREADING * before.sizes), np.divide(*sizes)]) ** 2).sum(
            0
        ) / _FAMILY_SPREAD**2
        saving = (costs[both] * is_hers).sum(0) + _UNLINKED * is_free + _DIVIDING - cost
        is_possible = (is_hers | (links[both] < 0)).all(0) & (is_hers.any(0) | is_free)
        offers += zip(
            *(it[is_possible & (saving > 0)] for it in (-saving, mother, one, other)), strict=True
        )
    for _, parent, *daughters in sorted(offers):
        if (parents[daughters] < 0).all() and parent not in parents:
            parents[daughters] = parent
    return parents
