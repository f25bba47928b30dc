"""Planes of a stack as the sides of a comparison, and the plot of nearness along it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from napari import Viewer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QSpinBox

from ..._viewer.images import ImageView
from ..._viewer.workers import Runner, streamed
from ...comparison.images import compare
from ...core.errors import InputError
from ...core.progress import Progress, part
from ..controls.forms import Fold, Form, tip
from ..controls.readouts import Plot

_PLANES_AT_ONCE = 8


def length_of(image: ImageView) -> int:
    """Along the first of the axes that are not in view, which is time if there is any."""
    return image.coords.layer_shape[image.coords.order[0]] if image.coords.plane else 0


def at_plane(image: ImageView, number: int | None) -> ImageView:
    if number is None or not image.coords.plane:
        return image
    if number >= length_of(image):
        raise InputError(f"The last plane of “{image.names[0]}” is {length_of(image) - 1}.")
    return replace(image, coords=replace(image.coords, plane=(number, *image.coords.plane[1:])))


class PlaneChoice(Form):
    changed = Signal()

    def __init__(self, name: str, help: str) -> None:
        super().__init__()
        self.box: QSpinBox = tip(QSpinBox(), help)
        self.box.setRange(-1, 10**6)
        self.box.setValue(-1)
        self.box.setSpecialValueText("follows the slider")
        self.box.setKeyboardTracking(False)
        self.box.valueChanged.connect(self.changed)
        self.add(self.box, name)

    @property
    def value(self) -> int | None:
        return None if self.box.value() < 0 else self.box.value()


class StackPlot(Fold):
    """It is worked out only while it can be seen."""

    def __init__(self, viewer: Viewer, runner: Runner) -> None:
        help = (
            "Each plane's score against the one before, or against the first plane if you chose "
            "one. A dip is a change. Click to go there."
        )
        plot = Plot("plane", help)
        super().__init__("Along the stack", plot)
        self.plot, self._viewer, self._runner = plot, viewer, runner
        self._subject: tuple[ImageView, ImageView | None, dict[str, Any]] | None = None
        self._key: object = None
        self._is_complete = False
        self.toggled.connect(self._start)
        plot.scene().sigMouseClicked.connect(self._go_there)

    def follow(self, stack: ImageView, against: ImageView | None, settings: dict[str, Any]) -> None:
        key = at_plane(stack, 0).key, against and against.key, repr(settings)
        if key != self._key:
            self.clear()
        self._key, self._subject = key, (stack, against, settings) if length_of(stack) > 1 else None
        self.setVisible(self._subject is not None)
        self._start()

    def clear(self) -> None:
        self._runner.cancel()
        self._subject, self._key, self._is_complete = None, None, False
        self.plot.set_lines([], {})

    def _start(self) -> None:
        if self._subject and self.isExpanded() and not (self._runner.busy or self._is_complete):
            self._runner.start(self._draw(*self._subject))

    async def _draw(
        self, stack: ImageView, against: ImageView | None, settings: dict[str, Any]
    ) -> None:
        planes = range(0 if against else 1, length_of(stack))

        def work(progress: Progress) -> Iterator[list[float | None]]:
            scores = []
            for done, k in enumerate(planes):
                pair = (against or at_plane(stack, k - 1)).picture(), at_plane(stack, k).picture()
                step = part(progress, done / len(planes), (done + 1) / len(planes))
                scores.append(compare(*pair, measures="nnm", progress=step, **settings).score)
                if k % _PLANES_AT_ONCE == 0 or k == planes[-1]:
                    yield scores.copy()

        async for scores in streamed(work):
            self.plot.set_lines(np.array(planes[: len(scores)]), {"score": scores})
        self._is_complete = True

    def _go_there(self, event: Any) -> None:
        if self._subject:
            stack, dims = self._subject[0], self._viewer.dims
            at = round(self.plot.getViewBox().mapSceneToView(event.scenePos()).x())
            coords = at_plane(stack, min(max(at, 0), length_of(stack) - 1)).coords
            place, axis = coords.in_world((0, 0)), coords.order[0]
            dims.set_point(dims.ndim - len(place) + axis, place[axis])
