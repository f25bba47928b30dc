"""Object probes: the shape, border and inside of each candidate, in a plane or a volume.

Lengths are in radii of the field's typical object, so none depends on the magnification.
"""

from typing import Any

import numpy as np

from ...core.arrays import Floats, Singles
from .candidates import Candidates, ball_radius
from .fragments import BACKGROUND, OUTSIDE, spans

_SMALL = 0.05  # keeps a ratio of likenesses finite
_BODY = 0.15  # the share of a candidate that a fragment needs, for a cut beside it to count


def describe_objects(candidates: Candidates) -> Singles:
    """(candidates, probes)."""
    field, fragments = candidates.field, candidates.fragments
    sizes, members = candidates.sizes, candidates.members

    def by_fragment(values: Any, how: np.ufunc = np.add) -> Any:
        return how.reduceat(values, fragments.starts)

    def mean(values: Any) -> Floats:
        return np.asarray(np.add.reduceat(by_fragment(values)[members], candidates.starts) / sizes)

    def greatest(per_fragment: Any) -> Floats:
        return np.asarray(np.maximum.reduceat(per_fragment[members], candidates.starts))

    likeness, depth = field.likeness.take(fragments.pixels), fragments.depth
    depths, levels = by_fragment(depth, np.maximum), by_fragment(likeness) / fragments.sizes
    level, radius, deepest = mean(likeness), ball_radius(sizes, field.steps), greatest(depths)
    unit = np.abs(level) + _SMALL
    inside = [
        np.log(unit),
        level - mean(field.surround.take(fragments.pixels)),
        np.sqrt((mean(likeness**2) - level**2).clip(0)) / unit,
        (greatest(by_fragment(likeness, np.maximum)) - level) / unit,
        (level + greatest(by_fragment(-likeness, np.maximum))) / unit,
        (mean(likeness * depth) / mean(depth) - level) / unit,
        mean(field.edges.take(fragments.pixels)) / unit,
        np.log(deepest / radius),
        np.log(mean(depth) / radius),
    ]
    background, clutter = (mean(values.take(fragments.pixels)) for values in field.background)
    around = [
        background,
        np.log(clutter + 0.02),
        np.arcsinh((level - background) / (clutter + 0.02)),
    ]

    # A row for each border of each fragment of each candidate.
    borders, owners = fragments.borders, np.repeat(np.arange(len(sizes)), candidates.counts)
    lengths = np.bincount(borders.fragment, minlength=len(depths))
    rows = spans((np.cumsum(lengths) - lengths)[members], lengths[members])
    owner, inner, other = (
        np.repeat(owners, lengths[members]),
        borders.fragment[rows],
        borders.other[rows],
    )
    keys, sought = owners * len(depths) + members, owner * len(depths) + other
    is_inner = (keys.take(keys.searchsorted(sought), mode="clip") == sought) & (other >= 0)
    is_shared = (other >= 0) & ~is_inner

    def total(values: Any, where: Any) -> Floats:
        return np.asarray(np.bincount(owner[where], values[rows[where]], len(sizes)), float)

    def most(values: Any, where: Any) -> Floats:
        out = np.zeros(len(sizes))
        np.maximum.at(out, owner[where], values[where])
        return out

    free, shared, cut_off = (
        total(borders.area, where) for where in (other == BACKGROUND, is_shared, other == OUTSIDE)
    )
    surface, ndim = free + shared + cut_off, len(field.steps)
    beyond = borders.beyond[rows] / borders.area[rows]
    partner = other.clip(0)  # only used where it is a fragment
    smaller = np.minimum(fragments.sizes[inner], fragments.sizes[partner]) / sizes[owner]
    is_cut = is_inner & (smaller > _BODY)
    lower = np.minimum(levels[inner], levels[partner])
    narrowing = 1 - borders.neck[rows] / np.minimum(depths[inner], depths[partner])
    border = [
        shared / surface,
        cut_off / surface,
        np.log(surface * radius / (ndim * sizes * np.prod(field.steps))),
        *(
            total(borders.edge, where) / (area + 1e-3) / unit
            for where, area in ((other == BACKGROUND, free), (is_shared, shared))
        ),
        *(
            (level * area - total(borders.beyond, where)) / (area + 1e-3) / unit
            for where, area in ((other == BACKGROUND, free), (is_shared, shared))
        ),
        most(borders.neck[rows], is_shared) / deepest,
        most(borders.saddle[rows], is_shared) / greatest(fragments.peaks),
        most(borders.area[rows], is_shared) / surface,
        np.log1p(most(fragments.sizes[partner], is_shared) / sizes),
        most(beyond, is_shared) / unit,
        most(beyond, other == BACKGROUND) / unit,
        most(narrowing, is_cut),
        most(lower - beyond, is_cut) / unit,
        most(smaller, is_inner),
        total(borders.area, is_inner) / surface,
        np.log(candidates.counts),
    ]
    size = [np.log(radius / field.radius), np.log(radius), np.full(len(sizes), ndim - 2)]
    columns = [*size, *_shapes(candidates), *inside, *around, *border]
    return np.stack(columns, axis=1, dtype=np.float32)


def _shapes(candidates: Candidates) -> list[Floats]:
    """How each differs from the ellipse or ellipsoid of the same moments."""
    field, sizes = candidates.field, candidates.sizes
    ndim, starts = len(field.steps), np.cumsum(sizes) - sizes

    def mean(values: Any) -> Floats:
        return np.asarray(np.add.reduceat(values, starts) / sizes)

    places = np.unravel_index(candidates.pixels, field.likeness.shape)
    offsets = [
        (indices - np.repeat(mean(indices), sizes)).astype(np.float32) * np.float32(step)
        for indices, step in zip(places, field.steps, strict=True)
    ]
    pairs = [(a, b) for a in range(ndim) for b in range(a + 1)]
    products = [offsets[a] * offsets[b] for a, b in pairs]
    covariance = np.empty((len(sizes), ndim, ndim))
    for (a, b), product in zip(pairs, products, strict=True):
        # A pixel is a square and not a point, which adds a twelfth to each variance.
        covariance[:, a, b] = covariance[:, b, a] = (
            mean(product) + (a == b) * field.steps[a] ** 2 / 12
        )
    variances, inverse = np.linalg.eigvalsh(covariance), np.linalg.inv(covariance) / (ndim + 2)
    reach: Any = sum(
        product * np.repeat((inverse[:, a, b] * (1 + (a != b))).astype(np.float32), sizes)
        for (a, b), product in zip(pairs, products, strict=True)
    )
    semi_axes = np.sqrt((ndim + 2) * variances)
    return [
        np.log(semi_axes[:, -1] / semi_axes[:, 0]),
        np.sqrt((np.log(semi_axes).mean(axis=1) - np.log(ball_radius(sizes, field.steps))).clip(0)),
        np.sqrt(mean((reach - 1).clip(0))),
        mean((reach > 1).astype(np.float32)),
        np.log(np.maximum.reduceat(reach, starts) + 0.1),
    ]
