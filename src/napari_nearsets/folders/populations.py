"""How near two populations of objects are, and which probes part them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from ..comparison.measures import nearness
from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.progress import Progress, each, part, silent
from ..core.sampling import spread_evenly
from ..describing import describe
from ..io.sources import ImageLike, ImageOptions, LabelsLike
from ..objects.description import ObjectDescription, in_common_units
from ..probes.selection import ProbeChoice
from .pairing import pair_files

_MOST_OBJECTS = 25_000

Population = tuple[ImageLike, LabelsLike]
"""An image and its objects, or a folder of each, which are paired by name."""


@dataclass(frozen=True, eq=False)
class Populations:
    """The result of `compare_objects`.

    Attributes
    ----------
    score
        nNM, from 0 to 1: how evenly each object's neighbourhood is shared by the two.
    by_probe
        A row for each probe, with those that part the two most on top: nNM by that probe alone,
        and its median in each population.
    counts
        How many objects each has.
    epsilon
        How far apart alike objects may be.
    is_estimate
        Whether a population had over 25,000 objects, and so was sampled.
    """

    score: float
    by_probe: pd.DataFrame
    counts: tuple[int, ...]
    epsilon: float
    is_estimate: bool

    def texts(self) -> dict[str, str]:
        """Write the figures for a reader, with ≈ before an estimate.

        Returns
        -------
        dict
            A text for "score", "objects", and "parted by", which names up to three probes.
        """
        about, parting = "≈ " * self.is_estimate, []
        for probe, nnm, first, second in self.by_probe.head(3).to_numpy().tolist():
            side = "first" if first > second else "second"
            parting.append(
                f"{probe} ({about}{nnm:.2f}" + f", higher in the {side}" * (first != second) + ")"
            )
        return {
            "score": f"{about}{self.score:.3f}",
            "objects": " and ".join(f"{count:,}" for count in self.counts),
            "parted by": ", ".join(parting),
        }


def compare_objects(
    first: Population,
    second: Population,
    *,
    probes: ProbeChoice = None,
    epsilon: float | None = None,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> Populations:
    """Measure how near two populations of objects are, and tell which probes part them.

    Parameters
    ----------
    first, second
        Each is an image with its labels, or a folder of images with a folder of labels.
    probes, **options
        As for `describe`. Brightness and size are put on one scale for all the images.
    epsilon
        How far apart alike objects may be. The default comes from the probes.
    progress
        Called with the share done.

    Returns
    -------
    Populations

    Examples
    --------
    >>> labels = [[0, 1, 0, 2, 0]]
    >>> dim, bright = [[0, 40, 0, 42, 0]], [[0, 200, 0, 210, 0]]
    >>> compare_objects((dim, labels), (bright, labels)).by_probe["probe"][0]
    'grey'
    """
    pairs = [(side, *pair) for side, given in enumerate((first, second)) for pair in _pairs(given)]
    described = []
    for (_, image, labels), share in each(pairs, part(progress, 0, 0.8)):
        found = describe(image, objects=labels, probes=probes, progress=share, **options)
        assert isinstance(found, ObjectDescription)
        # The label image is most of a description, and a plate's would not fit in memory.
        described.append(replace(found, grid=replace(found.grid, numbers=np.empty(0, int))))
    return populations_of(described, [side for side, *_ in pairs], epsilon, part(progress, 0.8, 1))


def populations_of(
    described: list[ObjectDescription],
    sides: list[int],
    epsilon: float | None = None,
    progress: Progress = silent,
) -> Populations:
    """Compare the descriptions whose side is 0 with those whose side is 1."""
    model, tables = described[0], (list[Floats](), list[Floats]())
    for side, description in zip(sides, in_common_units(described), strict=True):
        tables[side].append(description.table[description.present])
    whole = [np.vstack(of_side) for of_side in tables]
    if not all(counts := tuple(map(len, whole))):
        raise InputError("One of the two has no objects.")
    x, y = (table[spread_evenly(len(table), _MOST_OBJECTS)] * model.weights for table in whole)
    epsilon, rows = model.epsilon if epsilon is None else epsilon, []
    for k, _ in each(np.flatnonzero(np.ptp(np.vstack([x, y]), axis=0)).tolist(), progress):
        reach = model.subset([k]).epsilon * epsilon / model.epsilon
        alone = nearness(x[:, [k]], y[:, [k]], epsilon=reach, measures="nnm").score
        rows.append([model.probes[k], alone, *(np.median(table[:, k]) for table in whole)])
    by_probe = pd.DataFrame(rows, columns=["probe", "nnm", "median_first", "median_second"])
    score = nearness(x, y, epsilon=epsilon, measures="nnm").figures["nnm"].value
    by_probe = by_probe.sort_values("nnm", kind="stable", ignore_index=True)
    return Populations(score, by_probe, counts, epsilon, max(counts) > _MOST_OBJECTS)


def _pairs(population: Population) -> Iterator[Population]:
    image, labels = population
    if not (isinstance(image, str | os.PathLike) and isinstance(labels, str | os.PathLike)):
        yield population
        return
    items, unmatched = pair_files(Path(image), Path(labels))
    for path, reason in unmatched.items():  # A population that lacks some images would mislead.
        raise InputError(f"{path}: {reason}")
    yield from ((item.image, item.labels) for item in items if item.labels)
