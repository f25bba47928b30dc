"""The dock: the settings that its tabs share, the click, and the menu's entries."""

from collections.abc import Iterator
from typing import Any, ClassVar, cast

import numba
import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QWidget

from ..._viewer.camera import holding_still
from ..._viewer.docks import retitle
from ..._viewer.events import CLICK_SLACK, is_free_click, under, unwrapped
from ..._viewer.images import ImageView, tile_with_data
from ..._viewer.labels import LabelsView
from ..._viewer.workers import Job, background
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.progress import Progress
from ...describing import describe
from ...io.figures import swatch
from ...probes.description import Description
from ...probes.selection import ProbeChoice
from ...sets.browsing import ClassBrowser
from ...sets.space import epsilon_stops
from ..base import Panel
from ..controls.arguments import AutoLevels, AutoTileSize, Entropy, EpsilonSlider
from ..controls.forms import Tabs, row
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker, is_labels
from ..controls.probes import ProbePicker
from .of_objects import Kinds, Nearness
from .segment import Segment
from .spotlight import Spotlight
from .tabs import Morphology, ProbeMaps, Quotient, Tolerance
from .things import Tab, Things

TAKE_KEY = "Shift-F"
_DOUBLING_DRAG = 120  # A drag of so many pixels on screen doubles ε.
_NARROW_TABS = " QTabBar::tab { padding: 3px 3px }"
_ENTRIES = "Probe maps", "Quotient set", "Tolerance classes", "Perceptual morphology"


class NearSetsWidget(Panel):
    works_behind = False

    def __init__(self, napari_viewer: Viewer, tab: int) -> None:
        super().__init__(napari_viewer, "Near sets", "")
        self._clicked: tuple[object, Floats] | None = None
        self._objects_revision, self._stops = object(), (None, np.empty(0))
        self.things: Things | None = None
        self.image, self.epsilon = ImagePicker(self.viewer), EpsilonSlider()
        help = "Work on square tiles, or on the objects of a Labels layer, such as cells."
        self.objects = LayerPicker(self.viewer, "Things", is_labels, help, none="tiles")
        self.probes = ProbePicker(self.image, objects=self.objects)
        ready: dict[str, Any] = {
            "image": self.image,
            "objects": self.objects,
            "probes": self.probes,
        }
        self.add_settings(self.refresh, epsilon=self.epsilon, **ready)
        self.spotlight, self.segment = Spotlight(self.viewer), Segment(self, self.image)
        self.maps, self.quotient = ProbeMaps(self, self.spotlight), Quotient(self, self.spotlight)
        self.tolerance = Tolerance(self, self.spotlight)
        self.morphology = Morphology(self, self.spotlight, self.segment)
        self.kinds, self.nearness = (
            Kinds(self, self.image),
            Nearness(self, self.image, self.objects),
        )
        self._pages: dict[str, Tab] = {"Maps": self.maps, "Quotient": self.quotient}
        self._pages |= {"Tolerance": self.tolerance, "Morphology": self.morphology}
        self.tabs = Tabs(self._pages | {"Kinds": self.kinds, "Near": self.nearness})
        self.tabs.value = tab
        self.tabs.setStyleSheet(self.tabs.styleSheet() + _NARROW_TABS)
        for k, title in enumerate((*_ENTRIES, "Named kinds of object", "Nearness of populations")):
            self.tabs.setTabToolTip(k, title)
        self.take = self.button(
            "Use as labels",
            f"Make the lit class, or else the result, your own labels ({TAKE_KEY}).",
            self._take,
        )
        self.show_all = self.button("Forget the click", "Light up no class.", self._unclick)
        self.only_in_front = self.spotlight.results

        self.probes.changed.connect(self.epsilon.reset)
        self.tabs.currentChanged.connect(self._change_tab)
        self.objects.changed.connect(self._change_things)
        self.objects.edited.connect(self._objects_edited)
        self.segment.changed.connect(self._segment_changed)
        self._show_tabs()
        self.start(self.tabs, row(self.take, self.show_all), self.segment)

    @property
    def tab(self) -> Tab:
        return cast(Tab, self.tabs.currentWidget())

    def keys(self) -> dict[str, Any]:
        keys = {TAKE_KEY: self.take}
        return keys | ({"Space": self.hold_to_pan} if self.objects.layer else {})

    def listen(self) -> None:
        self.subscriptions.append(self.viewer.mouse_drag_callbacks, self._on_drag)
        self.subscriptions.on_clear(self.clear)

    def on_shown_or_hidden(self) -> None:
        for tab in self.findChildren(Tab):
            for results in tab.results:
                results.set_visible(self.in_front and tab is self.tab)

    async def refresh(
        self,
        image: ImageView,
        objects: Labels | None,
        probes: ProbeChoice,
        window: AutoTileSize = None,
        levels: AutoLevels = None,
        epsilon: float | None = None,
        *,
        entropy: Entropy = "shannon",
    ) -> None:
        self._measure_nsi()
        view = LabelsView.of(objects, image, self.viewer) if objects else None
        description: Description
        if view:
            description = await image.describe_objects(view.objects, probes, self._objects_revision)
            if not description.grid.count:
                raise InputError(f"“{view.layer.name}” has no objects here.")
        else:
            description = await image.describe(window, probes)
            self.controls.window.show_automatic(description.window)
        if self._stops[0] is not description:
            self._stops = (
                cast(Any, description),
                await background(lambda _: epsilon_stops(description)),
            )
        epsilon = description.epsilon if epsilon is None else epsilon
        self.epsilon.display(epsilon, self._stops[1])
        self.image.show_range(image.whole_picture().stretched())
        self.things = Things(image, view, description, levels, epsilon, None)
        try:
            clicked = self._tile_clicked(self.things)
        except InputError:  # The click stays, for when its plane or its object is back.
            clicked = None
        self.things = Things(image, view, description, levels, epsilon, clicked)
        self.show_all.setEnabled(clicked is not None)
        if clicked is None or self.tab in (self.kinds, self.nearness):
            self.spotlight.put_out()
        await self.call(self.tab.refresh, self.things)

    def clear(self) -> None:
        self.things = None
        self.spotlight.put_out()
        for tab in self.findChildren(Tab):
            tab.forget()
        self._measure_nsi()

    def on_click(self, position: tuple[float, ...], layers: list[Layer]) -> Job | None:
        image = self.image.value
        pixel = image.pixel_clicked(position, layers)
        if self.tab is self.kinds and (layer := self.objects.layer):
            return self.kinds.mark(LabelsView.of(layer, image, self.viewer), pixel)
        if self.things and self.things.image.key == image.key and not self.is_refreshing:
            tile_with_data(self.things.description, pixel)
        self._clicked = (image.layer.unique_id, image.layer.ndim), image.coords.in_world(pixel)
        self.schedule()
        return None

    @staticmethod
    def warm_up(progress: Progress) -> None:
        numba.typed.Dict()[np.uint8(0)] = np.uint8(0)  # napari's colours by label need this.
        browser = ClassBrowser(describe(swatch(), window=4), 0, None)
        browser.get(0, progress)
        browser.try_counting(progress)
        browser.get(1, progress)

    def _tile_clicked(self, things: Things) -> int | None:
        """The click is kept in world coordinates, so it stays as planes and tile sizes change."""
        layer = things.image.layer
        if self._clicked is None or self._clicked[0] != (layer.unique_id, layer.ndim):
            return None
        return tile_with_data(
            things.description, things.image.coords.pixel_at(tuple(self._clicked[1]))
        )

    def _on_drag(self, viewer: Viewer, event: Any) -> Iterator[None]:
        """Widen ε by a drag that starts on an object. Any other drag pans."""
        things, is_ours = self.things, self.in_front and self.tab is self.tolerance
        if not (is_ours and things and things.objects and is_free_click(viewer, event)):
            return
        start, position, layers = event.pos[0], tuple(event.position), under(viewer, event)
        pixel = things.image.coords.pixel_at(position)
        if self.is_panning or not things.image.coords.holds(pixel):
            return
        if not things.objects.label_at(pixel):
            return
        with holding_still(viewer):
            yield
            while event.type == "mouse_move":
                if abs(moved := event.pos[0] - start) > CLICK_SLACK:
                    self.act(self.on_click, position, layers)
                    self.epsilon.value = round(things.epsilon * 2 ** (moved / _DOUBLING_DRAG), 3)
                yield

    def _take(self) -> Job:
        if self.runner.busy and not self.spotlight.lit:
            raise InputError("The result is not ready yet. Try again in a moment.")
        if not (lit := self.spotlight.lit):
            return self.tab.take()
        self._clicked = None  # The dimming would hide the new labels.
        self.spotlight.put_out()
        return self.segment.paint(*lit)

    def _unclick(self) -> None:
        self._clicked = None
        self.schedule()

    def _measure_nsi(self) -> None:
        """It always goes by tiles, which cannot have the probes that were chosen for objects."""
        controls = self.controls
        probes = None if self.objects.layer else controls.probes.value
        self.segment.measure(
            controls.window.value, probes, controls.levels.value, controls.entropy.value
        )

    def _segment_changed(self) -> None:
        if self.tab is self.morphology:
            self.schedule()
        elif self.isVisible():
            self._measure_nsi()

    def _objects_edited(self, event: Any) -> None:
        if event.type not in ("metadata", "visible"):
            self._objects_revision = object()
        self.schedule()

    def _change_things(self) -> None:
        self._objects_revision, self._clicked = object(), None
        # Of an object, people ask for all that are like it, and not for one class of those.
        self.tolerance.stepper.union.value = has_objects = self.objects.layer is not None
        if has_objects:
            self.act(self.image.take_volume)
        self.epsilon.reset()
        self._show_tabs()
        self.bind_keys()

    def _show_tabs(self) -> None:
        has_objects = self.objects.layer is not None
        self.body.show_row(self.controls.window, not has_objects)
        for tab in (self.kinds, self.nearness):
            self.tabs.setTabVisible(self.tabs.indexOf(tab), has_objects)

    def _change_tab(self, number: int) -> None:
        if self.isAncestorOf(self.focusWidget()):  # It would pass to a box that swallows the keys.
            self.setFocus()
        if number < len(_ENTRIES):
            retitle(self.viewer, self, _ENTRIES[number])
        self.spotlight.put_out()
        self.on_shown_or_hidden()
        self.schedule()


class _Entry(QWidget):
    """A menu entry. napari docks what its class gives, which here is the viewer's one widget."""

    tab: ClassVar[int]

    def __new__(cls, napari_viewer: Viewer) -> NearSetsWidget:  # type: ignore[misc]
        window = unwrapped(napari_viewer).window
        for widget in list(window.dock_widgets.values()):
            if isinstance(widget, NearSetsWidget):
                window.remove_dock_widget(widget)
                widget.tabs.value = cls.tab
                return widget
        return NearSetsWidget(napari_viewer, cls.tab)

    def __init__(self, napari_viewer: Viewer) -> None:
        """It is never called, but napari reads from it that the viewer is wanted."""


class ProbeMapsEntry(_Entry):
    tab = 0


class QuotientSetEntry(_Entry):
    tab = 1


class ToleranceClassesEntry(_Entry):
    tab = 2


class MorphologyEntry(_Entry):
    tab = 3
