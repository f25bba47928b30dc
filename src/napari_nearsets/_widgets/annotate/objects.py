"""The page for separate objects: find them, correct a few, and the rest improve."""

from typing import Annotated, Any

from napari.layers import Labels

from ..._viewer.docks import open_widget
from ..._viewer.events import DATA_EVENTS, Subscriptions
from ..._viewer.history import is_redraw, last_step
from ..._viewer.labels import LabelsView
from ..._viewer.objects import ObjectsView, found_objects
from ..._viewer.workers import Job, background
from ...core.errors import InputError
from ...core.words import counted
from ...objects.model import approvals_of, named_background
from ..controls.arguments import tick
from ..controls.forms import Form, row, text_label, tip
from ..controls.object_tools import ADD, CUT, DELETE, KEEP, MERGE, SELECT, ObjectTools
from ..controls.proof_read import proof_read_button
from ..controls.readouts import BLANK, HEADLINE_STYLE
from . import picker
from .finding import Finding, was_searched
from .state import AnnotateState

ON_OBJECT, ON_BACKGROUND = "Stroke on an object", "Stroke on background"
_OWN_TOOLS = {
    ADD: picker.HINT,
    ON_OBJECT: "Paint one stroke within each of a few objects that you want.",
    ON_BACKGROUND: "Paint on what is no object, above all where one was wrongly found.",
}
_LIVE = tick(
    "Improve the rest as I correct",
    "Learn from each correction or stroke when you pause, and find the other objects again. "
    "Untick it to do that only when you press Find objects.",
)


class ObjectFinder(Form):
    def __init__(self, state: AnnotateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self._panel, self._finding, self._learning = panel, Finding(state), panel.new_runner()
        self._hooks, self._on_layer = Subscriptions(), Subscriptions()
        self.picker = picker.ObjectPicker(state)
        self.find_objects = panel.button(
            "Find objects",
            "Outline and count the separate objects. Those that you have added, corrected, kept or "
            "deleted stay so, and show what to look for, as your strokes do.",
            self._start,
        )
        self.count = tip(text_label(BLANK, HEADLINE_STYLE), "How many objects there are now.")
        self.about = text_label(" ")
        tools = ADD, CUT, MERGE, DELETE, KEEP, ON_OBJECT, ON_BACKGROUND
        self.tools = ObjectTools(panel, self._view, tools, _OWN_TOOLS)
        for part in (self.find_objects, self.count, self.about, self.tools):
            self.add(part)
        self.grid.setRowStretch(self.grid.rowCount(), 1)
        self.accept_objects = panel.button(
            "Keep all objects",
            "Say that all the present objects are right. They stay as they are, and are examples.",
            lambda: self._keep_all(LabelsView.of(self._layer(), state.image.value, state.viewer)),
        )
        self.proof_read = proof_read_button(panel, self._layer, state.image)
        panel.add_settings(self._is_live, refreshes=False)
        panel.more.form.add(row(self.accept_objects, self.proof_read))
        self.tools.changed.connect(self.hook)
        self.tools.changed.connect(lambda: panel.act(self._take_tool))
        state.image.picker.changed.connect(self._learning.cancel)
        state.labels.edited.connect(self._stroke_edited)
        panel.controls.diameter.changed.connect(lambda: self._learn_soon())

    @property
    def has_brush(self) -> bool:
        return self.tools.tool in (ON_OBJECT, ON_BACKGROUND)

    def listen(self, subscriptions: Subscriptions) -> None:
        events = self._panel.viewer.layers.events
        subscriptions.connect(events, ("inserted", "removed"), self._follow_layers)
        for hooks in (self._hooks, self._on_layer):
            subscriptions.on_clear(hooks.clear)

    def hook(self) -> None:
        """Give the mouse to the tool that is in hand."""
        self._hooks.clear()
        if self.tools.tool == ADD:
            self.picker.listen(self._hooks)
        self._panel.bind_keys()

    def put_down(self) -> None:
        self.tools.put_down()
        self._learning.cancel()
        self.hook()

    async def refresh(self) -> None:
        state, image, layer = self._state, self._state.image.value, self._follow()
        for name in (CUT, MERGE, DELETE, KEEP):
            self.tools.buttons[name].setEnabled(layer is not None)
        self.picker.withdraw()
        if layer is None:
            if self.tools.tool in (CUT, MERGE, DELETE, KEEP):
                self.tools.put_down()
            self.clear()
            advice = "Press Find objects. Or take Add, and click the objects one by one."
            self._panel.status.say(advice if self.tools.tool == SELECT else self.tools.hint)
        else:
            view = LabelsView.of(layer, image, state.viewer)
            status = await background(lambda _: view.objects().table["status"])
            self._show_count(layer, len(status), int((status != "proposed").sum()))
        if self.tools.tool == ADD:  # So that the first click does not wait for the objects' size.
            segmenter = await state.segmenter(image)
            await background(lambda _: segmenter.typical_radius)

    def clear(self) -> None:
        self.count.setText(BLANK)
        self.about.setText(" ")

    def _show_count(self, layer: Labels, count: int, own: int) -> None:
        state, diameter = self._state, layer.metadata.get("nearsets", {}).get("diameter")
        self.count.setText(counted(count, "object"))
        parts = [f"Looked for objects about {diameter:.0f} px wide." if diameter else ""]
        if own:
            parts.append(counted(own, "is yours.", "are yours."))
        self.about.setText(" ".join(parts).strip() or " ")
        if self._learning.busy:
            self._panel.status.say("Learning from your corrections. You can go on meanwhile.")
        elif self._panel.actions_runner.busy and not count:
            self.clear()
            self._panel.status.say("Looking for objects.")
        else:
            advice = "Correct a few objects with the tools, and the rest improve."
            self._panel.status.say(
                advice if self.tools.tool == SELECT else self.tools.hint,
                "Measure them",
                lambda: open_widget(state.viewer, "objects").choose(
                    layer, state.image.with_all_channels.layers
                ),
            )

    def _start(self) -> Job:
        self._learning.cancel()
        self._state.image.take_volume()
        self._state.update(result="objects")
        return self._find()

    async def _find(self) -> None:
        await self._finding.run()
        self._state.show_preview(False)
        if not self.has_brush:  # So it is what gets saved, and undone.
            self._state.viewer.layers.selection.active = self._layer()
        self._panel.schedule()

    def _is_live(self, *, live: Annotated[bool, _LIVE] = True) -> bool:
        return live and self._panel.in_front and self._state.result == "objects"

    def _learn_soon(self, correction: object = None) -> None:
        layer = self._present_layer()
        if layer is not None and was_searched(layer) and self._panel.call(self._is_live):
            self._learning.start(self._learn(correction))

    async def _learn(self, correction: object) -> None:
        try:
            await self._finding.after_a_pause(correction)
        finally:
            self._panel.schedule()

    def _follow_layers(self, event: Any) -> None:
        image = self._state.image.picker.layer
        if image is not None and event.value is found_objects(image):
            self._follow()
            self._panel.schedule()

    def _follow(self) -> Labels | None:
        self._on_layer.clear()
        if (layer := self._present_layer()) is not None:
            self._on_layer.connect(layer.events, (*DATA_EVENTS, "metadata"), self._edited)
        return layer

    def _stroke_edited(self, event: Any) -> None:
        if event.type == "paint":
            self._learn_soon()

    def _edited(self, event: Any) -> None:
        if self._finding.is_writing or is_redraw(event) or self._state.result != "objects":
            return
        if event.type in ("paint", "metadata"):
            # A deletion is an edit and then a verdict, and one undo takes back both.
            is_edit = event.type == "paint" or self._learning.busy
            self._learn_soon(last_step(event.source) if is_edit else None)
        self._panel.schedule()

    async def _take_tool(self) -> None:
        state, tool = self._state, self.tools.tool
        state.has_brush = self.has_brush
        if self.has_brush:
            fill = await state.inputs().any_fill() if state.labels.layer else None
            painted = fill.labels.tolist() if fill else []
            known = state.settings().background or (fill and fill.classifier.background)
            free = min({*range(1, len(painted) + 2)} - {*painted})
            behind = known or named_background(state.names.value) or free
            state.take_brush()
            # The name settles which label is the background, whatever is painted later.
            state.names.value = {behind: "background", **state.names.value}
            kinds = [label for label in [*painted, 1, 2] if label != behind]
            if (layer := state.labels.layer) is not None:
                layer.selected_label = behind if tool == ON_BACKGROUND else kinds[0]
        elif (active := state.viewer.layers.selection.active) is not None:
            active.mode = "pan_zoom"
        self._panel.schedule()

    async def _keep_all(self, view: LabelsView) -> None:
        view.add_verdicts(approvals_of(await background(lambda _: view.objects().table)))

    def _present_layer(self) -> Labels | None:
        image = self._state.image.picker.layer
        layer = None if image is None else found_objects(image)
        return layer if layer in self._state.viewer.layers else None

    def _layer(self) -> Labels:
        if (layer := self._present_layer()) is None:
            raise InputError("There are no objects yet. Press Find objects.")
        return layer

    def _view(self) -> ObjectsView:
        return ObjectsView.whole(self._layer(), self._state.viewer, self._state.image.value)
