"""A problem's mend in the viewer: drawing it, writing it, and keeping the user's verdicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._viewer.coordinates import Placed
from ..._viewer.labels import LabelsView
from ..._viewer.objects import features_by_label, forget_confidence
from ..._viewer.workers import background
from ...core.arrays import Integers
from ...core.boxes import Box, read_box
from ...core.errors import InputError
from ...evaluation.evaluation import Evaluation
from ...evaluation.evaluator import Evaluator
from ...evaluation.object_scores import Verdict
from ...evaluation.overlays import mend_marks

_VERDICTS = "nearsets_verdicts"


@dataclass(frozen=True, eq=False)
class Proposal:
    view: LabelsView
    evaluation: Evaluation
    problem: Any
    """A row of its `problems`."""
    box: Box
    before: Integers
    after: Integers
    marks: Integers

    @classmethod
    def of(cls, row: int, evaluator: Evaluator, found: Evaluation, view: LabelsView) -> "Proposal":
        mend = evaluator.mend(row)
        before = np.array(read_box(view.read(), mend.box), np.int64)
        marks = mend_marks(before, mend.values, read_box(evaluator.objects, mend.box))
        return cls(view, found, found.problems.loc[row], mend.box, before, mend.values, marks)

    def placed(self) -> Placed:
        coords, (*planes, rows, columns) = self.view.image_coords, self.box
        marks = np.zeros(coords.shape[:-2] + self.marks.shape[-2:], np.uint8)
        marks[tuple(planes)] = self.marks
        return coords.place(marks, corner=(rows.start, columns.start))

    async def write(self) -> None:
        """As one undo step."""
        view, after = self.view, self.after
        if not np.array_equal(read_box(view.read(), self.box), self.before):
            raise InputError(f"“{view.layer.name}” changed there meanwhile. Press Next.")
        highest = int(self.evaluation.per_segment.labels.max())
        if highest and (after > highest).any():
            # Other planes, and the features of deleted objects, may have the next labels.
            taken = int(features_by_label(view.layer).index.to_numpy().max(initial=0))
            if view.coords.key != view.image_coords.key or view.coords.plane:
                taken = max(taken, await background(lambda _: int(view.array.max())))
            after = np.where(after > highest, after + max(0, taken - highest), after)
        changed = after != self.before
        await view.write(after, changed, preserve=False, box=self.box)
        forget_confidence(view.layer, np.union1d(self.before[changed], after[changed]))

    def confirm(self) -> None:
        assert self.evaluation.object_scores is not None
        verdicts = self.evaluation.object_scores.verdict_on(self.problem)
        kept = self.view.layer.metadata.setdefault(_VERDICTS, {})
        kept.setdefault(_place(self.view), []).append(
            [[list(at.position), at.pixels, at.is_object] for at in verdicts]
        )


def verdicts_of(view: LabelsView) -> tuple[Verdict, ...]:
    return tuple(Verdict(tuple(at), *rest) for given in _given(view) for at, *rest in given)


def take_back_verdict(view: LabelsView) -> None:
    del _given(view)[-1:]


def _given(view: LabelsView) -> list[Any]:
    """A list for each time that the user said so, in plain values that any writer can save."""
    given: list[Any] = view.layer.metadata.get(_VERDICTS, {}).get(_place(view), [])
    return given


def _place(view: LabelsView) -> str:
    """A verdict's position is in the pixels that were scored, so it holds for those only."""
    coords = view.image_coords
    return f"plane {coords.plane}, axes {coords.axes}, shape {coords.shape}"
