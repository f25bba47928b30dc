"""A layer, a file or a painted region against a folder of images."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from napari import Viewer
from napari.layers import Labels, Layer

from ..._viewer.cache import checksum
from ..._viewer.calibration import extent_of
from ..._viewer.camera import fit
from ..._viewer.docks import open_widget
from ..._viewer.labels import LabelsView
from ..._viewer.layer_list import remove_layers
from ..._viewer.workers import Offer, background
from ...core.errors import InputError
from ...core.progress import Progress
from ...io.figures import swatch
from ...io.reading import read_image
from ...probes.selection import ProbeChoice
from ...retrieval.index import SHORTLIST
from ...retrieval.report import DEFAULT, RANKINGS, summary
from ...retrieval.settings import IndexSettings
from ...retrieval.signatures import histogram_signature
from ..base import Panel
from ..controls.arguments import choice, number
from ..controls.files import FolderPicker, ask_for_image
from ..controls.forms import Tabs, row
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker, is_labels
from ..controls.probes import ProbePicker
from .browser import Browser
from .display import GAP, ResultDisplay, add_file
from .overview import Overview
from .state import QueryState, Search, survey

_MEASURES = choice(
    "Rank by",
    {text: name for name, text in RANKINGS.items()},
    "Likeness is quick and usually best. The others are the near-set measures, which "
    "compare the tiles of each pair of images.",
)
_SHORTLIST = number(
    "Shortlist",
    10**6,
    "The near-set measures rank this many: the best by likeness.",
    unit=" images",
)
_TOLERANCE = number(
    "Tolerance ε", 1000, "How far apart alike tiles may be.", unit=" % of the probes' default"
)


class FolderQueryWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "Searches a folder, and finds its copies and outliers."
        super().__init__(napari_viewer, "Folder query", introduction)
        self.state = state = QueryState()
        self._opened: list[Layer] = []
        """The layers of the file that is the query, and any region painted on it."""
        self._display, self._views = ResultDisplay(self.viewer), self.new_runner()

        help = "The folder to search, with its subfolders. Nothing is written there."
        self.folder = FolderPicker("Folder", help)
        self.image = ImagePicker(self.viewer, "Query", upright=True, rank=lambda layer: 1)
        help = "Look for images that contain what is painted in this layer."
        self.region = LayerPicker(self.viewer, "Region", is_labels, help, none="the whole image")
        open_file = self.button(
            "Query by file…",
            "Search for an image on disk.",
            lambda: (path := ask_for_image(self)) and self.use_file(path),
        )
        self.paint = self.button("Paint a region", "Paint the part to search for.", self._paint)
        for control in (self.folder, self.image, self.region):
            self.body.add(control)
        self.body.add(buttons := row(open_file, self.paint), "")
        probes = ProbePicker(self.image)
        self.add_settings(self.refresh, folder=self.folder, region=self.region, probes=probes)
        self.more.form.add(self.image.details)
        self.more.form.add(
            self.button("Look for new files", "Read the folder again.", self._rescan)
        )
        actions = {"Use as the query": self.use_file, "Compare with the query": self._compare}
        self.browser = browser = Browser(self, state, actions)
        opening = self.new_runner()  # Each click replaces the last.
        self.overview = overview = Overview(
            self, state, lambda path: opening.start(self.use_file(path)), self._annotate
        )
        self.tabs = tabs = Tabs({"Search": browser, "Overview": overview})
        tabs.setTabToolTip(0, "The images that are most like the query.")
        tabs.setTabToolTip(1, "A map of the folder, its outliers and copies, and what to annotate.")
        self.gallery = browser.gallery
        vars(self.controls).update(
            heat=browser.heat, listing=overview.listing, count=overview.count
        )
        for signal in (self.image.changed, self.region.edited, tabs.currentChanged):
            signal.connect(self.schedule)
        self.gallery.stepped.connect(self._view_current)
        browser.heat.changed.connect(self._display.light)
        for part in (self.image, self.region, buttons, self.controls.measure):
            tabs.currentChanged.connect(lambda tab, part=part: self.body.show_row(part, not tab))
        self.start(tabs, stretching=tabs)

    async def refresh(
        self,
        folder: str,
        region: Labels | None,
        probes: ProbeChoice,
        measure: Annotated[str, _MEASURES] = DEFAULT,
        *,
        shortlist: Annotated[int, _SHORTLIST] = SHORTLIST,
        tolerance: Annotated[int, _TOLERANCE] = 100,
    ) -> None:
        if not folder:
            self.overview.clear()
            raise InputError("Choose a folder of images to search.")
        if self.tabs.value:
            await self._survey(folder, probes)
            return
        if not self.image.layers:
            raise Offer(
                "Open an image to search for, or press “Query by file…”.",
                "Or look for copies and outliers",
                partial(self.tabs.setCurrentWidget, self.overview),
            )
        state, image = self.state, self.image.value
        view = region and LabelsView.of(region, image, self.viewer)
        if state.marked_for != (subject := (folder, image.key, region and region.unique_id)):
            state.marked_for = subject
            state.marks.clear()
        options: dict[str, Any] = {"top": None, "shortlist": shortlist}
        for name, wanted in (("right", True), ("wrong", False)):
            options[name] = [path for path, mark in state.marks.items() if mark is wanted]
        # A Labels layer reports an edit at each redraw, so its pixels are compared.
        painted = view and (checksum(view.array) or object(), view.coords.key)
        key = subject, probes, painted, options, tolerance
        if not (state.search and state.search.key == key and measure in state.search.rankings):
            self.browser.clear()
            self._display.set_path(None)
            index = await state.index(folder, probes)
            # One search of a pair's classes gives the three measures that need them.
            names = [DEFAULT, measure] if measure in (DEFAULT, "nnm") else RANKINGS

            def work(progress: Progress) -> Search:
                query = index.prepare(image.picture(), view.read() if view else None)
                epsilon = tolerance / 100 * query.tiles.epsilon
                of_pairs = None if tolerance == 100 else tolerance / 100 * query.epsilon
                tables = index.rankings(
                    query, names, epsilon=of_pairs, progress=progress, **options
                )
                return Search(key, index, image, query, epsilon, tables, index.skipped)

            state.search = await background(work)
        ranking, skipped = state.search.rankings[measure], len(state.search.skipped)
        self.status.say(summary(ranking) + f" {skipped:,} skipped: see below." * bool(skipped))
        if self.gallery.rows.ranking is not ranking:
            self.image.show_range(image.whole_picture())
            self.browser.display(measure)
        elif self._display.path != self.gallery.current:
            self._view_current()

    async def use_file(self, path: str | Path) -> None:
        """Make a file the query. It opens below the user's layers, in place of the last such."""
        picture, layers = await background(lambda _: read_image(path)), self.viewer.layers
        self.region.choose(None)
        self._close_file()
        top, bottom = layers.extent.world[:, -2] if layers else (0, 0)
        added = add_file(self.viewer, picture, path, (bottom + GAP * (bottom - top), 0))
        self._opened = [*added]
        fit(self._opened, self.viewer)
        self.image.picker.choose(None)  # It may have taken a first channel without the rest.
        self.image.picker.choose(added[0])

    def on_shown_or_hidden(self) -> None:
        self._view_current()

    @staticmethod
    def warm_up(progress: Progress) -> None:
        query = IndexSettings.of().query(swatch())
        histogram_signature(query.pixels)
        progress(0.5)
        query.matches(query.tiles)

    def clear(self) -> None:
        self._views.cancel()
        self.browser.clear()
        self._display.clear()
        self._opened = [layer for layer in self._opened if layer in self.viewer.layers]

    def schedule(self, *_: object) -> None:
        self._views.cancel()
        super().schedule()

    async def _survey(self, folder: str, probes: ProbeChoice) -> None:
        self._display.set_path(None)
        state, overview = self.state, self.overview
        asked = overview.listing.value, overview.count.value, overview.other.value
        key = folder, probes, asked
        if not (state.survey and state.survey.key == key):
            overview.clear()
            index = await state.index(folder, probes)
            state.survey = await background(partial(survey, key, index, *asked))
            overview.display([])
        self.status.say(state.survey.summary)

    def _close_file(self) -> None:
        self._display.clear()
        remove_layers(self.viewer, self._opened)

    def _annotate(self, paths: list[str]) -> None:
        self._close_file()
        open_widget(self.viewer, "annotate").work_through(paths)

    def _view_current(self) -> None:
        search, path = self.state.search, self.gallery.current
        if search and path and self.in_front and not self.tabs.value:
            self._views.start(self._display.show(search, path))
        else:
            self._views.cancel()
            self._display.set_path(None)

    def _paint(self) -> None:
        if (layer := self.region.layer) is None:
            layer = self.image.add_blank_labels("region", brushes_across=12)
            if self.image.picker.layer in self._opened:
                self._opened.append(layer)
        self.region.choose(layer)
        self.viewer.layers.selection.active, layer.mode = layer, "paint"

    def _rescan(self) -> None:
        self.state.forget()
        self.schedule()

    async def _compare(self, path: str) -> None:
        picture, query = await background(lambda _: read_image(path)), self.image.value.layer
        self._views.cancel()
        self._display.clear()
        self._opened = []  # The comparison needs them, so they are the user's from now on.
        other = add_file(self.viewer, picture, path, extent_of(query, self.viewer)[0, -2:])[0]
        self.viewer.layers.selection = [query, other]
        open_widget(self.viewer, "compare").use(query, other)
