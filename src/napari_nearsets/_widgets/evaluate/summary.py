"""A folder's scores as a table, and in a few lines of text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...folders.pairing import Item
from ...folders.score_tables import FolderScores
from ..controls.table import Column
from .scoreboard import TITLES

_REPORTED = {"precision": "precision", "recall": "recall", "ap": "AP", "pq": "PQ"}
_NAMED = 4


def table_of(
    scores: FolderScores, items: Sequence[Item], names: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Column]]:
    """Give a row for each of the first segmenter's items, and a column for each of the `names`."""
    goodness = dict(zip(scores.records, scores.goodness, strict=True))
    rows = [scores.records[item].notes["row"] for item in items]
    by_image = {(item.image, item.segmenter): score for item, score in goodness.items()}
    table: dict[str, Any] = {
        "label": range(len(rows)),
        "rank": range(1, 1 + len(rows)),
        "name": [item.files[1].name for item in items],
        "score": [goodness[item] for item in items],
    }
    about = " ≈" * any(row["is_estimate"] for row in rows)
    columns = {
        "rank": Column("No.", "{:d}", "Those of which we cannot tell come first, then the worst."),
        "name": Column("Labels", "{}", "The file that was scored."),
        "score": Column((names[0] or "Score") + about, "{:.3f}", "The headline score, as saved."),
    }
    for number, name in enumerate(names[1:]):
        table[f"other {number}"] = [by_image.get((it.image, name), np.nan) for it in items]
        columns[f"other {number}"] = Column(
            name + about, "{:.3f}", f"The headline score of {name}."
        )
    table["by"] = [TITLES.get(row["headline"], "Cannot tell") for row in rows]
    if len(set(table["by"])) > 1:  # Otherwise the summary names it, and names need the room.
        columns["by"] = Column("By", "{}", "Which score that is.")
    return table, columns


def in_words(scores: FolderScores, total: int) -> str:
    lines = [f"Scored: {len(scores.records):,} of {total:,}."]
    headlines = {row["headline"] or "expected_f1" for row in scores.rows}
    titles = {name: title for name, title in TITLES.items() if name in headlines}
    pooled_titles = titles | (_REPORTED if "f1" in headlines else {})
    summary, differences = scores.summary, scores.differences
    groups = summary.groupby("segmenter", sort=False) if "segmenter" in summary else [("", summary)]
    for segmenter, table in groups:
        pooled = table.set_index("score")["pooled"]
        values = pooled.reindex(list(pooled_titles)).dropna()
        listed = ", ".join(
            f"{pooled_titles[str(name)]} {value:.3f}" for name, value in values.items()
        )
        parts = [f"Mean {text}." for text in _with_intervals(table, "mean", titles)]
        parts += [f"Pooled: {listed}."] * bool(listed)
        if unknown := int(pooled.get("cannot_tell", 0)):
            parts.append(f"Cannot tell for {unknown:,}, which count with our best guess.")
        lines.append(f"{segmenter}: " * bool(segmenter) + " ".join(parts))
    for (first, second), table in differences.groupby(["first", "second"], sort=False):
        lines += [
            f"{first} less {second}: {text}."
            for text in _with_intervals(table, "difference", titles)
        ]
    left = [*(scores.unmatched | scores.skipped).items()]
    lines += [f"{path.name}: {why.rstrip('.')}." for path, why in left[:_NAMED]]
    if left[_NAMED:]:
        lines.append(f"And {len(left) - _NAMED:,} more, which nearsets evaluate lists.")
    return "\n".join(filter(None, lines))


def _with_intervals(table: pd.DataFrame, column: str, titles: dict[str, str]) -> list[str]:
    return [
        f"{titles[row['score']]} {row[column]:.3f}"
        + f" ({row['low']:.3f} to {row['high']:.3f})" * pd.notna(row["low"])
        for row in table[table["score"].isin(list(titles))].to_dict("records")
    ]
