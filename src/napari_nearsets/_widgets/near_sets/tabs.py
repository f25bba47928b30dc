"""Probe maps, the quotient set, tolerance classes and morphology."""

from typing import Annotated, Any

import numpy as np
from magicgui.widgets import ComboBox
from napari.layers import Image
from napari.utils.colormaps import ensure_colormap
from numpy.typing import NDArray

from ..._viewer.opening import add_labels_over
from ..._viewer.results import Results, plain_colours
from ..._viewer.workers import background
from ...core.errors import InputError
from ...core.words import counted
from ...sets.morphology import Makeup
from ...sets.quotient import DEFAULT_LEVELS, QuotientSet, quotient_set, readable_levels
from ..base import Panel
from ..controls.arguments import choice
from ..controls.readouts import Readouts
from ..controls.stepper import ClassStepper
from .segment import Segment
from .spotlight import LOOKS, TINTED, Spotlight
from .things import Tab, Things

_COLORMAPS = {name: name for name in ("viridis", "magma", "inferno", "turbo", "gray")}
_COLORMAP = choice("Colormap", _COLORMAPS, "The colours of the map.")
_REST = choice(
    "The rest", {look: look for look in LOOKS}, "How all that is not in the class looks."
)
_OPERATIONS = choice(
    "Operation",
    {"Dilate": "dilation", "Erode": "erosion"},
    "Dilate: the segment's classes, wherever they are. Erode: only within the segment.",
)
_REACH = {"widget_type": "Slider", "label": "Reach", "max": 100, "readout": False} | {
    "tooltip": "Which classes dilation takes: those most typical of the segment (left), those that "
    "are more common in it than in the image (middle), or every class it touches (right)."
}
_REACHES = {0.0: "every class that it touches", 1.0: "the classes over-represented in it"}
_READOUTS = {
    "classes": ("Classes", "How many of the image's classes the result holds."),
    "area": ("Covers", "The share of the image in the result, and in the segment."),
}


class ClassesTab(Tab):
    """A tab in which a click lights up an equivalence class."""

    def __init__(
        self, panel: Panel, spotlight: Spotlight, text: str, results: Results[Any]
    ) -> None:
        super().__init__(panel, text, results)
        self._spotlight = spotlight

    async def quotient(self, things: Things, readable: bool = True) -> QuotientSet:
        def work(_: object) -> QuotientSet:
            automatic = readable_levels(things.description) if readable else DEFAULT_LEVELS
            return quotient_set(things.description, levels=things.levels or automatic)

        quotient = await background(work)
        self.panel.controls.levels.show_automatic(quotient.levels)
        return quotient

    def copy_result(self) -> None:
        """Add the result as a layer that is the user's own."""
        for result in self.results[0].layers()[-1:]:
            own = add_labels_over(self.panel.viewer, result, np.array(result.data), "labels")
            own.features = result.features  # type: ignore[attr-defined]


class ProbeMaps(ClassesTab):
    def __init__(self, panel: Panel, spotlight: Spotlight) -> None:
        results = Results(
            panel.viewer, "probe map", single=True, kind=Image, opacity=0.75, rgb=False
        )
        text = "A probe measures one thing. This is the map of one of those chosen above."
        super().__init__(panel, spotlight, text, results)
        self.add_settings()
        self.probe = ComboBox(label="Map of", tooltip="Choose other probes above for more maps.")
        self.probe.changed.connect(panel.schedule)
        self.add(self.probe)

    async def refresh(
        self, things: Things, /, colormap: Annotated[str, _COLORMAP] = "viridis"
    ) -> None:
        description, image = things.description, things.image
        with self.probe.changed.blocked():
            if self.probe.choices != description.probes:
                self.probe.choices = []  # Otherwise magicgui keeps the order of before.
                self.probe.choices = description.probes
        k = description.probes.index(name := self.probe.value)
        placed = await background(lambda _: things.place(description.table[:, k].astype("f4")))
        self.results[0].show(
            image.layer,
            placed,
            things.settings | {"probe": name},
            name=f"{image.layer.name} {name}",
            colormap=colormap,
            contrast_limits=description.limits[k],
        )
        text = await self._spotlight.show_equivalent(things, await self.quotient(things), "dimmed")
        if things.clicked is not None:
            text = f"It is {description.table[things.clicked, k]:.3f} there. {text}"
        self.panel.status.say(f"{description.columns[k].probe.help}. {text}")

    async def take(self) -> None:
        raise InputError("Click a spot first. Its class then becomes your labels.")


class Quotient(ClassesTab):
    def __init__(self, panel: Panel, spotlight: Spotlight) -> None:
        results = Results(panel.viewer, "classes", single=True, opacity=0.55)
        text = "What looks the same shares a colour. Click a spot to see its class alone."
        super().__init__(panel, spotlight, text, results)
        self.add_settings()

    async def refresh(self, things: Things, /) -> None:
        quotient = await self.quotient(things)
        placed, table = await background(
            lambda _: (things.place(quotient.tile_labels), things.with_areas(quotient.table()))
        )
        settings, colours = things.settings | {"levels": quotient.levels}, _colours(quotient, table)
        self.results[0].show(things.image.layer, placed, settings, features=table, colormap=colours)
        classes = counted(quotient.count, "class", "classes")
        text = f"{classes} among {things.description.grid.count:,} {things.noun}."
        self.panel.status.say(
            await self._spotlight.show_equivalent(things, quotient, "dimmed") or text
        )

    async def take(self) -> None:
        self.copy_result()


class Tolerance(Tab):
    def __init__(self, panel: Panel, spotlight: Spotlight) -> None:
        super().__init__(panel, "Click a spot to light up a class of things that all look like it.")
        self._spotlight, self.stepper = spotlight, ClassStepper()
        self.stepper.changed.connect(panel.schedule)
        panel.controls.union = self.stepper.union
        self.add(self.stepper)
        self.add_settings()

    async def refresh(self, things: Things, /, rest: Annotated[str, _REST] = "dimmed") -> None:
        if things.clicked is None:
            self.forget()
            drag = " Drag from it to the right to widen ε." * bool(things.objects)
            self.panel.status.say(f"Click one of the {things.noun}.{drag}")
            return

        async def show(members: NDArray[np.uint8], kind: str) -> None:
            number = None if kind == "neighbourhood" else self.stepper.number + 1
            more = {"epsilon": things.epsilon, "class": number}
            await self._spotlight.show(things, members, kind, rest, **more)
            self.panel.status.say(f"The {kind} has {things.count(members)}.")

        description = things.description
        await self.stepper.browse(
            description, description.points, things.clicked, things.epsilon, show
        )

    def forget(self) -> None:
        self.stepper.clear()

    async def take(self) -> None:
        raise InputError("Click a spot first. Its class then becomes your labels.")


class Morphology(ClassesTab):
    def __init__(self, panel: Panel, spotlight: Spotlight, segment: Segment) -> None:
        text = "Dilating finds all that looks like the segment. Eroding shows its make-up."
        super().__init__(panel, spotlight, text, Results(panel.viewer, "morphology", single=True))
        self._segment, self.readouts = segment, Readouts(_READOUTS)
        self._dilated: tuple[Things, NDArray[Any]] | None = None
        self.add_settings()
        self.add(self.readouts)

    async def refresh(
        self,
        things: Things,
        /,
        operation: Annotated[str, _OPERATIONS] = "dilation",
        reach: Annotated[int, _REACH] = 50,
    ) -> None:
        dilates, enrichment = operation == "dilation", ((100 - reach) / 50) ** 2
        self.panel.controls.reach.enabled = dilates
        self.forget()
        image, quotient = things.image, await self.quotient(things, readable=False)
        try:
            layer, mask = self._segment.reader(image)
            makeup = await background(lambda _: Makeup(quotient, mask()))
        except InputError:
            self.results[0].withdraw()
            if things.clicked is None:
                raise
            self.panel.status.say(await self._spotlight.show_equivalent(things, quotient, TINTED))
            return
        pixels = makeup.reached(enrichment) if dilates else makeup.inside
        table = await background(lambda _: image.with_areas(makeup.table(pixels)))
        settings = things.settings | {"operation": operation, "levels": quotient.levels}
        if dilates:
            tiles, settings["enrichment"] = makeup.dilated_tiles(enrichment), enrichment
            placed, self._dilated = await background(lambda _: things.place(tiles)), (things, tiles)
        else:
            placed = await background(lambda _: image.coords.place(makeup.eroded()))
        name = f"{layer.name} {operation}"
        self.results[0].show(image.layer, placed, settings, name=name, features=table)
        result, inside = (n.sum() / makeup.overall.sum() for n in (table.pixels, makeup.inside))
        self.readouts.set_texts(
            {
                "classes": f"{(table.pixels > 0).sum():,} of {len(table) - 1:,}",
                "area": f"{result:.1%} (the segment: {inside:.1%})",
            }
        )
        taken = _REACHES.get(enrichment, f"the classes that are {enrichment:.2g}× as common in it")
        text = await self._spotlight.show_equivalent(things, quotient, TINTED)
        self.panel.status.say(text or f"The dilation is {taken}." * dilates)

    def forget(self) -> None:
        self._dilated = None
        self.readouts.set_texts({})

    async def take(self) -> None:
        if self._dilated:
            await self._segment.paint(*self._dilated)
        else:
            self.copy_result()


def _colours(quotient: QuotientSet, table: Any) -> Any:
    """Give alike classes alike colours, so that a mottled region still reads as one."""
    means = np.nan_to_num(table[list(quotient.description.probes)].to_numpy()[1:])
    if quotient.description.probes == ("red", "green", "blue"):
        grey = means.mean(axis=1, keepdims=True)
        colours = (grey + 2 * (means - grey)).clip(0, 1)  # They are the classes' own, but purer.
    else:
        colours = ensure_colormap("turbo").map(np.linspace(0.08, 0.95, max(1, len(means))))
        # The commonest class of tiles is the background, which stays clear.
        colours[table["pixels"].to_numpy()[1:].argmax(), 3] *= "tiles" not in table
    return plain_colours(*colours)
