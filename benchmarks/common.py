"""What the benchmarks share: their data argument, fair timing, and tables."""

import argparse
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data


def parser(doc: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=doc)
    if data:
        arguments.add_argument("data", type=Path, help="the folder that holds wang/, bsds/, …")
    return arguments


def race(entrants: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """The best seconds of each entrant. They take turns, so that noise strikes all alike."""
    best = dict.fromkeys(entrants, float("inf"))
    for _ in range(rounds):
        for name, run in entrants.items():
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def photograph(height: int, width: int) -> np.ndarray:
    """A colour image of any size: scikit-image's astronaut, mirrored over and over."""
    source = skimage.data.astronaut()
    grow = (0, max(0, height - 512)), (0, max(0, width - 512)), (0, 0)
    return np.ascontiguousarray(np.pad(source, grow, "symmetric")[:height, :width])


def show(title: str, rows: object) -> None:
    table = pd.DataFrame(rows).to_string(index=False, float_format=lambda value: f"{value:.4g}")
    print(f"\n{title}\n{table}", flush=True)
