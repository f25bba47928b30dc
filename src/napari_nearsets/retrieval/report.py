"""Rankings as tables, in words and as CSV files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import category

import numpy as np
import pandas as pd

from ..comparison.result import MEASURES, Nearness
from ..core.words import counted
from ..io.reading import FilePath
from ..io.writing import check_output, write_table

DEFAULT = "likeness"
RANKINGS = {DEFAULT: "Likeness", **MEASURES}
"""The name of each ranking, and how it is written for a reader."""


def path_table(paths: Sequence[str], **columns: Any) -> pd.DataFrame:
    # Arrow's strings could not hold a file name that is no valid Unicode.
    return pd.DataFrame({"path": pd.Series(paths, dtype=object), **columns})


def best_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def measure_table(
    paths: Sequence[str], results: Sequence[Nearness], measure: str, images: int
) -> pd.DataFrame:
    """Rank by a measure. Each row says whether it is an estimate, and is from a shortlist."""
    figures = [result.figures[measure] for result in results]
    low, high = np.reshape([result.interval(measure) for result in results], (-1, 2)).T
    scores = [figure.value for figure in figures]
    exact = np.array([not figure.interval for figure in figures], bool)
    return best_first(
        path_table(
            paths, score=scores, exact=exact, low=low, high=high, shortlist=len(paths) < images
        )
    )


def summary(ranking: pd.DataFrame) -> str:
    """Say what was ranked and how, in a sentence or two."""
    name, ranked, images = (ranking.attrs[key] for key in ("measure", "ranked", "images"))
    by = MEASURES.get(name, name)
    if window := ranking.attrs.get("index_window"):
        by = f"index {by} (of the index's own tiles of {window} px, so Compare's differs)"
    if ranked < images:
        text = f"A shortlist of {ranked:,} of the {images:,} images, ranked by {by}."
    else:
        text = f"{counted(images, 'image')} ranked by {by}."
    return text + ("" if all(ranking.get("exact", ())) else " ≈ marks an estimate.")


def csv_paths(path: FilePath, names: Sequence[str]) -> dict[str, Path]:
    """Name the file of each ranking: `path` if it is alone, and else with its name added."""
    target = check_output(path, suffixes=(".csv",))
    return {name: target.with_stem(target.stem + f"-{name}" * (len(names) > 1)) for name in names}


def write_rankings(path: FilePath, rankings: Mapping[str, pd.DataFrame]) -> list[Path]:
    """Save a CSV for each ranking, best first, with file names from the folder."""
    targets = csv_paths(path, list(rankings))
    for name, ranking in rankings.items():
        folder = Path(ranking.attrs["folder"])
        files = [Path(file).relative_to(folder).as_posix() for file in ranking["path"]]
        table = ranking.drop(columns="path").rename(columns={"score": name})
        table.insert(0, "file", pd.Series(files, table.index, dtype=object))
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        write_table(targets[name], table)
    return list(targets.values())


def score_text(ranking: pd.DataFrame, row: int) -> str:
    exact = "exact" not in ranking or ranking["exact"].iloc[row]
    return f"{'' if exact else '≈ '}{ranking['score'].iloc[row]:.3f}"


def printable(text: str) -> str:
    r"""Make a file's name fit for a screen, by escaping control codes and bytes that are no text.

    >>> print(printable("été\n\udcff.jpg"))
    été\n\udcff.jpg
    """
    return "".join(repr(sign)[1:-1] if category(sign) in ("Cc", "Cs") else sign for sign in text)


def picks_summary(picks: pd.DataFrame, images: int) -> str:
    covered = int(picks["stands_for"].sum())
    if covered == images:
        return f"These {len(picks):,} cover the folder's {images:,} images."
    return (
        f"These {len(picks):,} cover {covered:,} of the folder's {images:,} images. The others "
        "differ in channels or pixel size, and need a classifier of their own."
    )
