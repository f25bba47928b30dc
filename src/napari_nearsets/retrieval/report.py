"""Rankings as tables, in words and as CSV files."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import category

import numpy as np
import pandas as pd

from ..comparison.result import MEASURES, MeasureValue
from ..core.errors import InputError
from ..io.reading import FilePath
from ..io.writing import check_output, write_table

DEFAULT = "likeness"
RANKINGS = {DEFAULT: "Likeness", **MEASURES}
"""The name of each ranking, and how it is written for a reader."""


def checked_rankings(names: str | Iterable[str]) -> list[str]:
    chosen = list(dict.fromkeys(map(str.lower, [names] if isinstance(names, str) else names)))
    if not chosen or not set(chosen) <= set(RANKINGS):
        raise InputError(f"Choose a measure from {', '.join(RANKINGS)}; not {', '.join(chosen)}.")
    return chosen


def path_table(paths: Sequence[str], **columns: Any) -> pd.DataFrame:
    # Arrow's strings could not hold a file name that is no valid Unicode.
    return pd.DataFrame({"path": pd.Series(paths, dtype=object), **columns})


def ranking_table(paths: Sequence[str], scores: Any, **columns: Any) -> pd.DataFrame:
    return path_table(paths, score=scores, **columns)


def measure_table(
    paths: Sequence[str], figures: Sequence[MeasureValue], images: int
) -> pd.DataFrame:
    """Best first. Each row says whether it is an estimate, and whether it is from a shortlist."""
    ends = np.reshape([at.interval or (at.value, at.value) for at in figures], (-1, 2))
    table = ranking_table(
        paths,
        np.array([figure.value for figure in figures]),
        exact=np.array([figure.interval is None for figure in figures], bool),
        low=ends[:, 0],
        high=ends[:, 1],
        shortlist=len(paths) < images,
    )
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def summary(ranking: pd.DataFrame) -> str:
    """What was ranked and how, in a sentence or two."""
    name, ranked, images = (ranking.attrs[key] for key in ("measure", "ranked", "images"))
    by = MEASURES.get(name, name)
    if ranked < images:
        text = f"A shortlist of {ranked:,} of the {images:,} images, ranked by {by}."
    else:
        text = f"{images:,} image{'s' * (images != 1)} ranked by {by}."
    return text + ("" if all(ranking.get("exact", ())) else " ≈ marks an estimate.")


def csv_paths(path: FilePath, names: Sequence[str]) -> dict[str, Path]:
    """`path` for a single ranking; for several, the same with each one's name added."""
    target = check_output(path, suffixes=(".csv",))
    if len(names) == 1:
        return {names[0]: target}
    return {name: target.with_stem(f"{target.stem}-{name}") for name in names}


def write_rankings(
    path: FilePath, rankings: Mapping[str, pd.DataFrame], *, inputs: Sequence[FilePath] = ()
) -> list[Path]:
    """Save a CSV for each ranking, best first, with file names from the folder."""
    targets = csv_paths(path, list(rankings))
    for name, ranking in rankings.items():
        folder = Path(ranking.attrs["folder"])
        files = [Path(at).relative_to(folder).as_posix() for at in ranking["path"]]
        table = ranking.drop(columns="path").rename(columns={"score": name})
        table.insert(0, "file", pd.Series(files, table.index, dtype=object))
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        write_table(targets[name], table, inputs=inputs)
    return list(targets.values())


def score_text(ranking: pd.DataFrame, row: int) -> str:
    exact = "exact" not in ranking or ranking["exact"].iloc[row]
    return f"{'' if exact else '≈ '}{ranking['score'].iloc[row]:.3f}"


def printable(text: str) -> str:
    r"""A file's name for a screen: control codes and bytes that are no text become escapes.

    >>> print(printable("été\n\udcff.jpg"))
    été\n\udcff.jpg
    """
    return "".join(repr(at)[1:-1] if category(at) in ("Cc", "Cs") else at for at in text)


def picks_summary(picks: pd.DataFrame, images: int) -> str:
    covered = int(picks["stands_for"].sum())
    if covered == images:
        return f"These {len(picks):,} cover the folder's {images:,} images."
    return (
        f"These {len(picks):,} cover {covered:,} of the folder's {images:,} images. The others "
        "differ in channels or pixel size, and need a classifier of their own."
    )
