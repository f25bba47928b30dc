"""The scribble tool: a preview that fills in after each stroke, and what can be done with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.utils.colormaps import Colormap

from ..._viewer.camera import region_on_screen
from ..._viewer.channels import blended_with
from ..._viewer.frames import Placed
from ..._viewer.results import Overlay
from ...annotation.fill import Fill
from ...annotation.objects import likely_background, object_table, split_objects
from ...annotation.propagation import Mode
from ...annotation.strokes import NothingPainted
from ...core.arrays import shape_text
from ...core.boxes import Box
from ...core.errors import InputError
from ...core.progress import Progress, part
from ..base import Panel
from ..controls.basic import Fold, Form, button, check_box, choice, optional_box, row, timer
from ..controls.settings import LARGEST_LABEL
from ..controls.source import SourcePicker
from .preview import colours_of, place_fill
from .target import Target

ACCEPT_KEY = "Shift-F"
_LARGEST_ACCEPTED = 2**27  # napari's undo history holds some 30 bytes for each pixel
_VIEW_RESTS_MS = 120
_DOUBT_COLOURS = Colormap([[1, 1, 1, 0], [1, 0.9, 0.1, 0.9]], name="doubt")


@dataclass(frozen=True)
class _Drawn:
    fill: Fill
    preview: Placed | None
    doubt: Placed | None


class ScribbleTool(Form):
    def __init__(self, panel: Panel, image: SourcePicker, target: Callable[[], Target]) -> None:
        super().__init__()
        self._panel, self._image, self._target = panel, image, target
        self._actions = panel.new_jobs()
        self._preview = Overlay(panel.results)
        self._doubt = Overlay(panel.results)
        self._shown: tuple[Target, Fill, Box | None] | None = None
        self._colours: object = None
        self._accepted = False
        self._view_rests = timer(self, _VIEW_RESTS_MS, self._redraw)

        self.mode = choice(
            {
                "Regions: spread from strokes": "regions",
                "Everywhere: all that is alike": "everywhere",
            },
            "Regions: a label spreads from its strokes until it meets a border or another label. "
            "Everywhere: it takes all that looks like its strokes, however far away.",
        )
        self.show_doubt = check_box(
            "Show where it is least sure",
            "Light up, in yellow, where labels are nearly level: the best place for a stroke.",
        )
        self.accept_all = self._button(
            "Accept (Shift+F)",
            "Write the preview into your Labels layer, as one undo step. What is painted stays.",
            self.accept,
        )
        self.accept_selected = self._button(
            "Accept selected label",
            "Write only the label that is selected in your Labels layer.",
            lambda: self.accept(selected_only=True),
        )
        self.split = self._button(
            "Split into objects",
            "Give each separate object its own number, in a new layer.",
            self._split,
        )
        self.background = optional_box(
            LARGEST_LABEL,
            "the label at the rim",
            "When splitting into objects, the label that is no object.",
        )
        self.other = SourcePicker(
            panel.viewer, "Other image", prefers=self._is_another_image, together=self._channels_of
        )
        self.apply = self._button(
            "Apply", "Label that image by what these strokes taught, in a new layer.", self._apply
        )
        self._elsewhere = Fold("Apply to another image")
        self._elsewhere.add(None, self.other)
        self._elsewhere.add(None, self.apply)
        self.add("Fill", self.mode)
        self.add("", self.show_doubt)
        self.add(None, row(self.accept_all, self.accept_selected))
        self.add(None, self.split)
        self.add(None, self._elsewhere)
        panel.refresh_on(self.mode.currentIndexChanged, self.show_doubt.toggled)
        self.mode.currentIndexChanged.connect(self._change_mode)
        self._change_mode()
        self._enable(False)

    def listen(self) -> None:
        subscriptions, camera = self._panel.subscriptions, self._panel.viewer.scene.camera
        subscriptions.connect(camera.events, ("center", "zoom"), self._view_moved)
        subscriptions.on_clear(self._view_rests.stop)

    def refresh(self, target: Target) -> None:
        self._shown = None
        mode = self.mode.currentData()
        self._draw(target, lambda progress: _fill(target, mode, progress))

    def forget(self) -> None:
        self._shown = None
        self._preview.remove()
        self._doubt.remove()
        self._enable(False)

    def drop_actions(self) -> None:
        """What they were started on has changed."""
        self._actions.cancel()

    def accept(self, selected_only: bool = False) -> None:
        target, mode = self._target(), self.mode.currentData()
        layer, shape = target.labels.layer, target.source.frame.shape
        if math.prod(shape) > _LARGEST_ACCEPTED:
            raise InputError(
                f"A fill of {shape_text(shape)} is too large for one undo step. "
                "Save the strokes, and use `nearsets propagate`."
            )
        only = layer.selected_label if selected_only or layer.show_selected_label else None

        def work(progress: Progress) -> Any:
            fill = _fill(target, mode, part(progress, 0, 0.5))
            if len(fill.labels) < 2:
                raise InputError(_one_label(fill))
            return np.asarray(fill.to_array(part(progress, 0.5, 1)))

        def write(labels: Any) -> None:
            # Labels finer than the image have painted pixels that the fill never saw.
            preserving, layer.preserve_labels = layer.preserve_labels, True
            try:
                with self._panel.showing_errors():
                    chosen = labels != 0 if only is None else (labels == only) & (only != 0)
                    self._accepted = target.labels.write(labels, chosen) > 0
                    if not self._accepted:
                        self._panel.status.say("There is nothing new to accept.")
            finally:
                layer.preserve_labels = preserving

        self._actions.start(work, write)

    def _draw(self, target: Target, make: Callable[[Progress], Fill]) -> None:
        frame, wants_doubt = target.source.frame, self.show_doubt.isChecked()
        region = region_on_screen(frame, self._panel.viewer)

        def work(progress: Progress) -> _Drawn | None:
            try:
                fill = make(progress)
            except NothingPainted:
                return None
            if len(fill.labels) < 2:
                return _Drawn(fill, None, None)
            # Stretched to the image, since tiles that stuck out would enlarge the viewer's world.
            down, across = np.divide(frame.shape, fill.grid.shape)[-2:]
            doubt = frame.place(fill.uncertainty, covers=(down, across)) if wants_doubt else None
            return _Drawn(fill, place_fill(fill, frame, region), doubt)

        self._panel.jobs.start(work, lambda drawn: self._show(target, region, drawn))

    def _show(self, target: Target, region: Box | None, drawn: _Drawn | None) -> None:
        source, status = target.source, self._panel.status
        self._image.show_range(source.whole_picture())
        if drawn is None or drawn.preview is None:
            self.forget()
            status.say(_no_strokes(target) if drawn is None else _one_label(drawn.fill))
            return
        self._shown = target, drawn.fill, region
        settings = source.settings | {
            "mode": self.mode.currentData(),
            "window": drawn.fill.grid.window,
            "probes": target.probes,
        }
        layer = target.labels.layer
        if layer.colormap is not self._colours:
            self._colours = layer.colormap
            self._preview.remove()
        style = {"opacity": 0.4, "colormap": colours_of(layer)}
        if drawn.fill.is_all_painted:
            self._preview.remove()
        else:
            self._preview.show(
                source.layer, "preview", drawn.preview, settings=settings, style=style
            )
        if drawn.doubt is None:
            self._doubt.remove()
        else:
            style = {"colormap": _DOUBT_COLOURS, "contrast_limits": (0, 1)}
            style["interpolation2d"] = "linear"
            self._doubt.show(source.layer, "doubt", drawn.doubt, kind="image", style=style)
        self._enable(True)
        status.say("Accepted, as one undo step. " * self._accepted + _next_step(drawn.fill))
        self._accepted = False

    def _view_moved(self, event: Any) -> None:
        if self._shown is not None and self._shown[2] is not None:
            self._view_rests.start()

    def _redraw(self) -> None:
        if self._panel.busy:
            self._view_rests.start()
        elif self._shown is not None:
            target, fill, region = self._shown
            if region != region_on_screen(target.source.frame, self._panel.viewer):
                self._draw(target, lambda progress: fill)

    def _split(self) -> None:
        target, mode = self._target(), self.mode.currentData()
        source, background = target.source, self.background.value() or None

        def work(progress: Progress) -> tuple[Placed, Any, int]:
            kinds = _fill(target, mode, part(progress, 0, 0.3)).to_array(part(progress, 0.3, 0.5))
            behind = background or likely_background(kinds)
            objects = split_objects(kinds, background=behind, progress=part(progress, 0.5, 1))
            table = source.with_areas(object_table(objects, kinds))
            return source.frame.place(objects), table, behind

        def show(found: tuple[Placed, Any, int]) -> None:
            placed, table, behind = found
            settings = source.settings | {"background": behind}
            layer = self._panel.results.show(
                source.layer, "objects", placed, settings=settings, features=table
            )
            self._preview.remove()  # it would tint the objects; the next stroke brings it back
            self._panel.viewer.layers.selection.active = layer  # so that it is what gets saved
            self._panel.status.say(
                f"Objects found: {len(table) - 1:,}, with label {behind} as the background."
            )

        self._actions.start(work, show)

    def _apply(self) -> None:
        target, other = self._target(), self.other.source()
        style = {"opacity": 0.4, "colormap": colours_of(target.labels.layer)}
        settings = other.settings | {"learned_from": list(target.source.names)}

        def work(progress: Progress) -> Placed:
            classifier = target.propagator(part(progress, 0, 0.2)).learn(target.labels.read())
            return other.frame.place(
                classifier.apply(other.picture(), progress=part(progress, 0.2, 1))
            )

        def show(placed: Placed) -> None:
            if other.layer in self._panel.viewer.layers and self.other.source().key == other.key:
                self._panel.results.show(
                    other.layer, "fill", placed, settings=settings, style=style
                )

        self._actions.start(work, show)

    def _is_another_image(self, layer: Any) -> bool:
        return layer not in self._image.layers

    def _channels_of(self, layer: Any) -> list[Any]:
        return blended_with(layer, self._panel.viewer) if self._image.layers[1:] else []

    def _button(self, text: str, help: str, act: Callable[[], None]) -> Any:
        return button(text, help, self._panel.guarded(act))

    def _change_mode(self) -> None:
        self.drop_actions()
        for control in (self.split, self._elsewhere):
            self.show_row(control, self.mode.currentData() == "everywhere")

    def _enable(self, enabled: bool) -> None:
        for control in (self.accept_all, self.accept_selected, self.split, self.apply):
            control.setEnabled(enabled)


def _fill(target: Target, mode: Mode, progress: Progress) -> Fill:
    propagator = target.propagator(part(progress, 0, 0.7))
    return propagator.fill(target.labels.read(), mode=mode, progress=part(progress, 0.7, 1))


def _no_strokes(target: Target) -> str:
    text = (
        "With your Labels layer's brush, paint a stroke on an object. "
        "Then press M for a new label, and paint one on the background."
    )
    if target.source.frame.plane:
        return f"{text} Or tick “All planes” to fill this plane from strokes on others."
    return text


def _next_step(fill: Fill) -> str:
    if fill.is_all_painted:
        return (
            "Everything is labelled. To change a part, paint over it, or erase it and add strokes. "
            "To keep the labels, use File ▸ Save Selected Layers."
        )
    return f"{len(fill.labels)} labels. Add a stroke wherever the preview is wrong, then accept."


def _one_label(fill: Fill) -> str:
    return (
        f"Only label {fill.labels[0]} is painted. "
        "Mark the background too, with a stroke in another label (press M for a new one)."
    )
