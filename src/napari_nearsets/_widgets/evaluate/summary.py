"""A folder's scores in a few lines of text."""

import pandas as pd

from ...folders.score_tables import FolderScores
from .scoreboard import TITLES

_REPORTED = {"precision": "precision", "recall": "recall", "ap": "AP", "pq": "PQ"}
_NAMED = 4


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
