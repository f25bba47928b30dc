"""How well objects are scored and proof-read without a reference."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import roc_auc_score

import napari_nearsets as ns

from .support import protocol
from .support.data import NINE_SETS, NUCLEI_SETS, mosaic
from .support.report import main, timed

FIGURES = {
    "error": "mean error of the expected F1",
    "bias": "by how much it is too high",
    "has a figure": "share that gets a figure",
    "inside": "share inside the interval",
    "width": "width of the interval",
    "AUC": "AUC for wrong objects",
    "AUC by area": "the same by odd area",
    "edits": "share of edits scored rightly",
    "rise": "rise from accepting corrections blindly",
    "true rise": "the true F1's rise then",
    "looks": "looks that remove half of the errors",
    "by odd area": "the same by odd area, at least",
}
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
    row = {"by odd area": np.nan_to_num(by_area_with_our_corrections(), nan=len(order))}
    for looks, (now, evaluation) in enumerate(follow_the_list(evaluator, labels, is_true)):  # noqa: B007
        if errors(now, truth) <= goal:
            return {"looks": looks} | row
    # When the list runs out, the user goes on by hand, with the most doubtful objects first.
    segments = evaluation.segments.reindex(columns=["label", "confidence"])
    rest = segments[segments.label > 0].sort_values("confidence").label
    more = np.nan_to_num(looks_by_hand(rest, now, truth, goal), nan=len(rest))
    return {"looks": looks + more} | row


def talking_up(evaluator, labels, truth):
    """By how much the estimate and the true F1 rise, when corrections are not looked at."""
    steps = zip(
        range(BLINDLY + 1), follow_the_list(evaluator, labels, lambda *_: True), strict=False
    )
    (_, first), *_, (now, last) = 2 * [step for _, step in steps]
    if first.expected_f1 is None or last.expected_f1 is None:
        return {}
    rise = protocol.f1(now, truth) - protocol.f1(labels, truth)
    return {"rise": last.expected_f1 - first.expected_f1, "true rise": rise}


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


def measured(cases):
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
        if len(segmentations) > 2:
            judged += edits(evaluator, usual, truth)
        if usual.any():
            rows += [proof_reading(evaluator, usual, truth), talking_up(evaluator, usual, truth)]
    more = {"edits": np.mean(judged)} if judged else {}
    return summary(rows, objects) | more, summary(own_rows, own_objects)


def cases_of(name, data):
    if name in NINE_SETS:
        folder = data / "micrographs" / name
        for stem, image, truth in protocol.tested(folder):
            yield image, truth, protocol.peer_labels(folder, stem)[::-1]
        return
    for image, truth in data.fields(name, 40):
        rough = protocol.rough_segmentations(image)
        yield image, truth, [rough.pop(USUAL), *rough.values()]


def quality(data):
    columns = {}
    if not data.is_tuning:  # Cellpose was run on the held-out images alone.
        rows = zip(*(measured(cases_of(name, data)) for name in NINE_SETS), strict=True)
        theirs, ours = (pd.DataFrame(side, NINE_SETS) for side in rows)
        print(theirs.round(3).to_string())
        columns = {"Cellpose, nine sets": theirs.mean(), "our own, nine sets": ours.mean()}
    columns |= {name: measured(cases_of(name, data))[0] for name in NUCLEI_SETS}
    return pd.DataFrame(columns).reindex(FIGURES).rename(FIGURES).reset_index(names="")


def speed(data):
    """Time the new score and the next correction after an object is deleted."""
    for side in (512, 2048):
        image, labels = mosaic(data, side)
        evaluator, box, seconds = ns.Evaluator(image), np.s_[:256, :256], []

        def answer(evaluator=evaluator, labels=labels, box=box):
            assert evaluator.update(labels, box).expected_f1
            evaluator.correction(0)

        first = timed(answer)[1]
        for label in range(5, 10):
            labels[box][labels[box] == label] = 0
            seconds.append(timed(answer)[1])
        row = {"side, px": side, "objects": int(labels.max())}
        yield row | {"first score, s": first, "after an edit, s": np.median(seconds)}


if __name__ == "__main__":
    main(__file__, __doc__, quality, speed)
