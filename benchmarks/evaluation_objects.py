"""How well objects are scored without a reference, on rough segmentations of real nuclei."""

import numpy as np
import pandas as pd
import protocol
from common import show
from micrograph_data import arguments, chosen_sets
from sklearn.metrics import roc_auc_score

import napari_nearsets as ns

USUAL = ("otsu", 7)


def are_wrong(labels, truth):
    table, numbers, _ = protocol.overlaps(labels, truth)
    return pd.Series(~(table > 0.5).any(axis=1), numbers)


def outlier_scores(labels, numbers):
    areas = np.log(np.bincount(labels.ravel())[numbers])
    return np.abs(areas - np.median(areas))


def is_real(problem, labels, truth):
    """Whether what it points at has no match, or holds two true objects."""
    table, ours, theirs = protocol.overlaps(labels, truth)
    if problem.kind == "missed":
        there = truth[problem.position]
        return there > 0 and not (table[:, theirs == there] > 0.5).any()
    own = labels == problem.label
    held = np.bincount(truth[own], minlength=truth.max() + 1) > np.bincount(truth.ravel()) / 2
    if problem.kind == "one split":
        there = truth[problem.position]
        inside = np.bincount(labels[truth == there], minlength=labels.max() + 1)
        if there and (inside > np.bincount(labels.ravel()) / 2)[1:].sum() > 1:
            return True
    return held[1:].sum() > 1 or not (table[ours == problem.label] > 0.5).any()


def looks_to_correct_half(places, labels, truth):
    """How many places a user must see to meet half of the wrong objects and of the missed ones.

    At each place they put right the object there, and the true ones that it overlaps most.
    """
    table, ours, theirs = protocol.overlaps(labels, truth)
    wrong, missed = set(ours[~(table > 0.5).any(axis=1)]), set(theirs[~(table > 0.5).any(axis=0)])
    half = (len(wrong) + len(missed)) / 2
    for looks, (label, position) in enumerate(places):
        if len(wrong) + len(missed) <= half:
            return looks
        true = theirs[table[ours == label].max(axis=0) > 0.15] if label else [truth[position]]
        missed -= set(true)
        wrong -= {label, *ours[(table[:, np.isin(theirs, true)] > 0.15).any(axis=1)]}
    return len(places) if len(wrong) + len(missed) <= half else np.nan


def scored(image, truth):
    evaluator, rough = ns.Evaluator(image, kind="objects"), protocol.rough_segmentations(image)
    found = {name: evaluator.score(labels) for name, labels in rough.items()}
    estimates = pd.Series({name: at.expected_f1 for name, at in found.items()}, dtype=float)
    true = pd.Series({name: protocol.f1(labels, truth) for name, labels in rough.items()})
    of_truth = evaluator.score(truth).expected_f1
    rivals = estimates[true < 1].fillna(0).max()
    row = {
        "no figure": estimates.isna().mean(),
        "F1 error": (estimates - true).abs().mean(),
        "F1 bias": (estimates - true).mean(),
        "truth first": float(of_truth is not None and not of_truth < rivals),
        "F1 lost by choice": true.max() - true[estimates.fillna(0).idxmax()],
    }
    labels, usual = rough[USUAL], found[USUAL]
    if usual.expected_f1 is None or of_truth is None or not labels.any():
        return row, None, []
    wrong = are_wrong(labels, truth)
    doubt = 1 - usual.segments.set_index("label").confidence[wrong.index]
    objects = pd.DataFrame(
        {"wrong": wrong, "ours": doubt, "area": outlier_scores(labels, wrong.index)}
    )
    edits = [
        (kind, (evaluator.score(edited).expected_f1 or 0) > usual.expected_f1)
        for kind, edited in protocol.true_corrections(labels, truth)
    ]
    random = np.random.default_rng(0)
    for label in random.permutation(wrong.index[~wrong])[:2]:
        after = evaluator.score(labels * (labels != label)).expected_f1 or 0
        edits.append(("deleting a true one", after < usual.expected_f1))
    edits += [("first ten", is_real(at, labels, truth)) for at in usual.problems[:10].itertuples()]
    orders = {
        "at random": random.permutation(wrong.index),
        "by odd area": objects.area.sort_values(ascending=False).index,
    }
    places = {name: [(label, None) for label in order] for name, order in orders.items()}
    # When the list runs out, the user goes on through the objects, the most doubtful first.
    listed = list(zip(usual.problems.label, usual.problems.position, strict=True))
    rest = doubt.drop(usual.problems.label, errors="ignore").sort_values(ascending=False).index
    places["by the list"] = listed + [(label, None) for label in rest]
    looks = {f"looks {k}": looks_to_correct_half(at, labels, truth) for k, at in places.items()}
    return row | (looks if np.isfinite([*looks.values()]).all() else {}), objects, edits


def summary(pairs):
    rows, objects, edits = zip(*(scored(*pair) for pair in pairs), strict=True)
    objects = pd.concat(objects)
    edits = pd.DataFrame([at for own in edits for at in own], columns=["kind", "right"])
    return (
        {"images": len(pairs)}
        | {f"AUC, {name}": roc_auc_score(objects.wrong, objects[name]) for name in ("ours", "area")}
        | {"edits scored rightly": edits[edits.kind != "first ten"].right.mean()}
        | {f"  {kind}": own.right.mean() for kind, own in edits.groupby("kind")}
        | dict(pd.DataFrame(rows).mean())
    )


def main() -> None:
    options = arguments(__doc__, ("nuclei", "nuclei-stained", "histology")).parse_args()
    table = pd.DataFrame({name: summary(pairs) for name, pairs in chosen_sets(options)})
    show("Without a reference", table.reset_index(names=""))


if __name__ == "__main__":
    main()
