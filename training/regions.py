"""Fit the constants of the *regions* fill, and print them for annotation/appearance.py.

Only the 40 images of scribbles/ are used: with their own strokes, and with strokes simulated from
three more people's segmentations of them, the last on grey copies.
The search is an evolution strategy on the logarithms.
"""

import argparse
import dataclasses
import time
from pathlib import Path

import numpy as np

from benchmarks.support.scribbles import (
    given_tasks,
    in_grey,
    mean_iou,
    simulated_tasks,
    tuning_names,
)
from napari_nearsets import as_picture
from napari_nearsets.annotation.appearance import FITTED, Appearance, Constants, annotation_grid
from napari_nearsets.annotation.fill import Fill
from napari_nearsets.annotation.regions import spread
from napari_nearsets.annotation.strokes import read_strokes

PAIRS, BATCH = 8, 32
SAMPLE = slice(1, None, 3), slice(1, None, 3)


def prepared(tasks, probes) -> list[tuple]:
    appearances = {}
    cases = []
    for task in tasks:
        key = task.image.tobytes()
        if key not in appearances:
            picture = as_picture(task.image).stretched()
            appearances[key] = Appearance.of(picture, annotation_grid(picture.shape).window, probes)
        strokes = read_strokes(task.scribbles, appearances[key].grid)
        cases.append((appearances[key], strokes, task.truth[SAMPLE]))
    return cases


def constants_at(names: list[str], logarithms: np.ndarray) -> Constants:
    values = (float(f"{value:.3g}") for value in np.exp(logarithms))
    return dataclasses.replace(FITTED, **dict(zip(names, values, strict=True)))


def score(constants: Constants, cases) -> float:
    scores = []
    for appearance, strokes, truth in cases:
        appearance = dataclasses.replace(appearance, constants=constants)
        fill = Fill(spread(appearance, strokes), strokes.labels)
        scores.append(mean_iou(fill.draw(SAMPLE), truth))
    return float(np.mean(scores))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path)
    arguments.add_argument("--minutes", type=float, default=10)
    arguments.add_argument("--probes", help="fill with this set too, and fit only its weight")
    options = arguments.parse_args()
    tasks = given_tasks(options.data)
    for person in (1, 2):
        tasks += simulated_tasks(options.data, tuning_names(options.data), person)
    for task in simulated_tasks(options.data, tuning_names(options.data), 3):
        tasks.append(in_grey(task))
    cases = prepared(tasks, options.probes)
    rng = np.random.default_rng(0)
    names = [field.name for field in dataclasses.fields(Constants)]
    names = [name for name in names if name.startswith("probe_") == bool(options.probes)]
    centre = np.log([getattr(FITTED, name) for name in names])
    # Powers and scales change the result far more than weights do.
    steps = np.array([0.12 if name.endswith(("power", "scale")) else 0.25 for name in names])
    start, generation = time.monotonic(), 0
    while (done := (time.monotonic() - start) / (60 * options.minutes)) < 1:
        if generation % 8 == 0:
            now = constants_at(names, centre)
            print(f"{score(now, cases[:40]):.4f} {score(now, cases[40:]):.4f} {now}", flush=True)
        batch = [cases[k] for k in rng.choice(len(cases), BATCH, replace=False)]
        moves = rng.normal(size=(PAIRS, len(centre))) * steps
        gains = np.array(
            [
                score(constants_at(names, centre + move), batch)
                - score(constants_at(names, centre - move), batch)
                for move in moves
            ]
        )
        centre += (0.9 - 0.7 * done) * gains @ moves / (PAIRS * np.sqrt(np.mean(gains**2)))
        generation += 1
    best = constants_at(names, centre)
    print(f"{score(best, cases[:40]):.4f} {score(best, cases[40:]):.4f} {best}")


if __name__ == "__main__":
    main()
