"""How well objects are scored and proof-read without a reference."""

import numpy as np
import pandas as pd
import protocol
from common import show
from micrograph_data import NINE_SETS, arguments, load
from scipy import sparse
from sklearn.metrics import roc_auc_score

import napari_nearsets as ns

OLDER_SETS = ("nuclei", "nuclei-stained", "histology")
USUAL = ("otsu", 7)
BLINDLY = 20  # So many corrections are accepted without looking.


def ious(labels, truth):
    """The IoU of each label with each true one, as a sparse table by their numbers."""
    both = (labels > 0) & (truth > 0)
    shape = labels.max() + 1, truth.max() + 1
    table = sparse.coo_array((np.ones(both.sum()), (labels[both], truth[both])), shape)
    table.sum_duplicates()
    areas = np.bincount(labels.ravel())[table.row] + np.bincount(truth.ravel())[table.col]
    table.data /= areas - table.data
    return table


def numbers(labels):
    return np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1


def errors(labels, truth):
    """Count the wrong objects and the missed ones."""
    return len(numbers(labels)) + len(numbers(truth)) - 2 * (ious(labels, truth).data > 0.5).sum()


def oddness(labels):
    areas = np.log(np.bincount(labels.ravel())[numbers(labels)])
    return pd.Series(np.abs(areas - np.median(areas)), numbers(labels))


def looks_by_hand(order, labels, truth, goal):
    """Count the objects to look at until `goal` errors are left, if each is put right by hand."""
    table = ious(labels, truth).toarray()
    wrong = {k for k in numbers(labels) if table[k].max() <= 0.5}
    missed = {k for k in numbers(truth) if table[:, k].max() <= 0.5}
    for looks, label in enumerate(order):
        if len(wrong) + len(missed) <= goal:
            return looks
        true = np.flatnonzero(table[label] > 0.15)
        missed -= set(true)
        wrong -= {label, *np.flatnonzero((table[:, true] > 0.15).any(axis=1))}
    return len(order) if len(wrong) + len(missed) <= goal else np.nan


def follow_the_list(evaluator, labels, is_accepted):
    """Yield the labels and their evaluation after each look. A refused correction is confirmed."""
    evaluator.restart()
    labels, seen = labels.copy(), set()
    evaluation = evaluator.update(labels)
    while True:
        yield labels, evaluation
        problems = zip(evaluation.problems.kind, evaluation.problems.position, strict=True)
        row, key = next(((k, key) for k, key in enumerate(problems) if key not in seen), (0, None))
        if key is None:
            return
        seen.add(key)
        (edit := evaluator.correction(row)).apply(edited := labels.copy())
        if (verdict := is_accepted(labels, edited, key[0], edit)) is False:
            evaluator.confirm(row)
        labels = edited if verdict else labels
        evaluation = evaluator.update(labels, edit.box)


def proof_reading(evaluator, labels, truth):
    """Count the looks that remove half of the errors, by the list and by odd area."""

    def is_true(before, after, kind, edit):
        """Accept what removes an error, confirm what is right, and pass over the rest."""
        if errors(after, truth) < errors(before, truth):
            return True
        table, touched = ious(before, truth), edit.before[edit.before != edit.after]
        is_right = np.isin(touched[touched > 0], table.row[table.data > 0.5]).all()
        return False if is_right else None

    def by_area_with_our_corrections():
        """The same user looks at the objects by area, and is offered our correction at each."""
        evaluator.restart()
        problems, now = evaluator.update(labels).problems, labels.copy()
        at = [row.label or labels[row.position] for row in problems.itertuples()]
        offers = {label: evaluator.correction(row) for row, label in reversed([*enumerate(at)])}
        for looks, label in enumerate(order, 1):
            if edit := offers.get(label):
                edited, changed = now.copy(), edit.before != edit.after
                fresh = np.where(edit.after > labels.max(), edit.after + now.max(), edit.after)
                edited[edit.box][changed] = fresh[changed]
                now = min(now, edited, key=lambda labels: errors(labels, truth))
                if errors(now, truth) <= goal:
                    return looks
        return np.nan

    goal, order = errors(labels, truth) / 2, oddness(labels).sort_values().index[::-1]
    if goal < 1:
        return {}
    # One who never gets there is counted as having looked at every object.
    by_hand = np.nan_to_num(looks_by_hand(order, labels, truth, goal), nan=len(order))
    by_area = by_area_with_our_corrections()
    row = {"by odd area": np.nan_to_num(by_area, nan=len(order)), "never": float(np.isnan(by_area))}
    row["and by hand"] = by_hand
    for looks, (now, evaluation) in enumerate(follow_the_list(evaluator, labels, is_true)):  # noqa: B007
        if errors(now, truth) <= goal:
            return {"looks": looks} | row
    # When the list runs out, the user goes on by hand, with the most doubtful objects first.
    segments = evaluation.segments.reindex(columns=["label", "confidence"])
    rest = segments[segments.label > 0].sort_values("confidence").label
    more = np.nan_to_num(looks_by_hand(rest, now, truth, goal), nan=len(rest))
    return {"looks": looks + more} | row


def talking_up(evaluator, labels, truth):
    """By how much more the estimate rises than the true F1, when corrections are not looked at."""
    steps = zip(
        range(BLINDLY + 1), follow_the_list(evaluator, labels, lambda *_: True), strict=False
    )
    (_, first), *_, (now, last) = 2 * [step for _, step in steps]
    if first.expected_f1 is None or last.expected_f1 is None:
        return {}
    rise = protocol.f1(now, truth) - protocol.f1(labels, truth)
    return {"talked up": last.expected_f1 - first.expected_f1 - rise}


def estimate(evaluator, labels, truth):
    """Give a row on the estimated F1, and a table of the objects."""
    evaluation, true = evaluator.score(labels), protocol.f1(labels, truth)
    row = {"true F1": true, "has a figure": float(evaluation.expected_f1 is not None)}
    if evaluation.expected_f1 is not None:
        (low, high), error = evaluation.expected_interval, evaluation.expected_f1 - true
        row |= {"error": abs(error), "bias": error, "inside": float(low <= true <= high)}
        row["width"] = high - low
    if not labels.any() or "confidence" not in evaluation.segments:
        return row, None
    table, objects = ious(labels, truth), pd.DataFrame({"AUC by area": oddness(labels)})
    objects["wrong"] = ~objects.index.isin(table.row[table.data > 0.5])
    return row, objects.assign(AUC=-evaluation.segments.set_index("label").confidence)


def edits(evaluator, labels, truth):
    """Yield whether true corrections raise the estimate, and deleting true objects lowers it."""
    before, table = evaluator.score(labels).expected_f1 or 0, ious(labels, truth)
    for _, edited in protocol.true_corrections(labels, truth):
        yield (evaluator.score(edited).expected_f1 or 0) > before
    for label in np.random.default_rng(0).permutation(table.row[table.data > 0.5])[:2]:
        yield (evaluator.score(labels * (labels != label)).expected_f1 or 0) < before


def summary(rows, objects):
    objects = pd.concat(objects)
    aucs = {name: roc_auc_score(objects.wrong, objects[name]) for name in ("AUC", "AUC by area")}
    return dict(pd.DataFrame(rows).mean()) | aucs


def measured(cases, parts):
    """Give a row for others' labels and one for ours. The first of each case's is the usual one."""
    rows, objects, own_rows, own_objects, judged = [], [], [], [], []
    for image, truth, segmentations in cases:
        evaluator, usual = ns.Evaluator(image, kind="objects"), segmentations[0]
        row, table = estimate(evaluator, ns.segment_objects(image).astype(np.int32), truth)
        own_rows.append(row)
        own_objects.append(table)
        for labels in segmentations:
            row, table = estimate(evaluator, labels, truth)
            rows.append(row)
            objects += [table] * (labels is usual or len(segmentations) <= 2)
        if "edits" in parts and len(segmentations) > 2:
            judged += edits(evaluator, usual, truth)
        if "list" in parts and usual.any():
            rows += [proof_reading(evaluator, usual, truth), talking_up(evaluator, usual, truth)]
    more = {"edits": np.mean(judged)} if judged else {}
    return summary(rows, objects) | more, summary(own_rows, own_objects)


def cases_of(name, options):
    if name in NINE_SETS:
        folder = options.data / "micrographs" / name
        for stem, image, truth in protocol.tested(folder):
            yield image, truth, protocol.peer_labels(folder, stem)[::-1]
        return
    for image, truth in load(options.data, name, held_out=not options.tuning, most=options.most):
        if truth.any():
            rough = protocol.rough_segmentations(image)
            yield image, truth, [rough.pop(USUAL), *rough.values()]


def report(results):
    for side, title in enumerate(("another segmenter's objects", "our own objects")):
        table = pd.DataFrame({name: rows[side] for name, rows in results.items()}).T
        table.loc["mean of the nine"] = table[table.index.isin(NINE_SETS)].mean()
        show(title, table.round(3).reset_index(names="set"))


def main() -> None:
    parser = arguments(__doc__, (*NINE_SETS, *OLDER_SETS))
    parser.add_argument("--parts", nargs="*", choices=["edits", "list"], default=["edits", "list"])
    options = parser.parse_args()
    report({name: measured(cases_of(name, options), options.parts) for name in options.sets})


if __name__ == "__main__":
    main()
