"""The scores of many images as if they were one, from counts that can be added up."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from .evaluation import Evaluation
from .matching import AP_IOUS

_EXPECTED = ("right", "doubtful", "missed")


def totals_of(found: Evaluation) -> dict[str, float]:
    """With several references each has an equal share, so that no image weighs more for them."""
    totals: dict[str, float] = {}
    if found.headline == "expected_f1" and found.expected:
        totals |= found.expected
    for matching in found.matchings:
        counts = {
            "found": len(matching.labels),
            "true": len(matching.targets),
            "iou": matching.iou[matching.iou > 0.5].sum(),
            "merges": matching.merges,
            "splits": matching.splits,
            "shared": matching.shared.sum(),
            "areas": matching.areas.sum() + matching.target_areas.sum(),
        } | {f"matches {k}": matching.matches(iou) for k, iou in enumerate(AP_IOUS)}
        for name, count in counts.items():
            totals[name] = totals.get(name, 0) + float(count) / len(found.matchings)
    if found.classes is not None:
        for label, dice, both in zip(
            found.classes["label"],
            found.classes["dice"],
            found.classes["pixels"] + found.classes["true_pixels"],
            strict=True,
        ):
            totals[f"intersection {label}"] = float(dice * both / 2)
            totals[f"union {label}"] = float(both - dice * both / 2)
    return totals


def pooled(images: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each score that the images' totals give."""
    total: Counter[str] = Counter()
    for totals in images:
        total.update(totals)
    scores: dict[str, float] = {}
    if "right" in total:
        right, doubtful, missed = (total[name] for name in _EXPECTED)
        scores["expected_f1"] = _share(2 * right, 2 * right + doubtful + missed)
        scores |= {f"expected_{name}": total[name] for name in _EXPECTED}
    if "found" in total:
        matches = [total[f"matches {k}"] for k in range(len(AP_IOUS))]
        both = total["found"] + total["true"]
        scores |= {
            "f1": _share(2 * matches[0], both),
            "precision": _share(matches[0], total["found"] or both),
            "recall": _share(matches[0], total["true"] or both),
            "ap": float(np.mean([_share(at, both - at) for at in matches])),
            "pq": _share(2 * total["iou"], both),
            "merges": total["merges"],
            "splits": total["splits"],
            "dice": _share(2 * total["shared"], total["areas"]),
        }
    if classes := [name.split()[1] for name in total if name.startswith("union")]:
        ious = [total[f"intersection {at}"] / total[f"union {at}"] for at in classes]
        scores["mean_iou"] = float(np.mean(ious))
    return scores


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 1.0
