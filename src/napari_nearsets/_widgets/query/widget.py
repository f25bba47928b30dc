"""A layer, a file or a painted region against a folder of images."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from napari import Viewer
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QApplication

from ..._viewer.cache import checksum
from ..._viewer.docks import open_widget
from ..._viewer.labels import LabelsView
from ..._viewer.workers import Offer, background
from ...core.errors import InputError
from ...core.progress import Progress
from ...io.figures import swatch
from ...io.reading import read_image
from ...io.writing import write_table
from ...probes.selection import ProbeChoice
from ...retrieval.index import SHORTLIST
from ...retrieval.matches import match_maps
from ...retrieval.report import DEFAULT, RANKINGS, csv_paths, summary, write_rankings
from ...retrieval.settings import IndexSettings
from ...retrieval.signatures import histogram_signature
from ..base import Panel
from ..controls.arguments import choice, number
from ..controls.files import FolderPicker, ask_for_image, ask_where_to_save, reveal
from ..controls.forms import Tabs, row
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker, is_labels
from ..controls.probes import ProbePicker
from .browser import Browser
from .display import ResultDisplay
from .overview import Overview, survey
from .search import Indexes, SearchResult, search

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
        self.found: SearchResult | None = None
        self._indexes, self._rescans = Indexes(), 0
        self._shown_key: object = None
        self._marked_for: object = None
        self._surveyed_key: object = None
        self._opened_query: Layer | None = None
        self._its_region: Labels | None = None
        self._display, self._views = ResultDisplay(self.viewer), self.new_runner()

        help = "The folder to search, with its subfolders. Nothing is written there."
        self.folder = FolderPicker("Folder", help)
        self.image = ImagePicker(self.viewer, "Query", upright=True, rank=lambda layer: 1)
        help = "Look for images that contain what is painted in this layer."
        self.region = LayerPicker(self.viewer, "Region", is_labels, help, none="the whole image")
        open_file = self.button(
            "Query by file…", "Search for an image on disk.", self._ask_for_file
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
        actions = {
            "Use as the query": self.use_file,
            "Compare with the query": self._compare,
            "Copy path": self._copy,
            "Show in file manager": reveal,
        }
        self.browser = Browser({text: partial(self.act, act) for text, act in actions.items()})
        self.gallery, self.controls.heat = self.browser.gallery, self.browser.heat
        for signal in (self.image.changed, self.region.edited, self.browser.rerank):
            signal.connect(self.schedule)
        self.gallery.stepped.connect(self._view_current)
        self.browser.heat.changed.connect(self._display.light)
        self.browser.save.connect(lambda: self.act(self._ask_and_save))
        self.overview = Overview()
        self.tabs = Tabs({"Search": self.browser, "Overview": self.overview})
        self.tabs.setTabToolTip(0, "The images that are most like the query.")
        self.tabs.setTabToolTip(
            1, "A map of the folder, its outliers and copies, and what to annotate."
        )
        self.controls.listing, self.controls.count = self.overview.listing, self.overview.count
        for signal in (self.tabs.currentChanged, self.overview.changed):
            signal.connect(self.schedule)
        for part in (self.image, self.region, buttons, self.controls.measure):
            self.tabs.currentChanged.connect(
                lambda tab, part=part: self.body.show_row(part, not tab)
            )
        opening = self.new_runner()  # each click replaces the last
        self.overview.open.connect(lambda path: opening.start(self.use_file(path)))
        self.overview.annotate.connect(partial(self.act, self._annotate))
        self.overview.save.connect(lambda: self.act(self._save_list))
        self.start(self.tabs, stretching=self.tabs)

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
            self.overview.show_survey(None)
            raise InputError("Choose a folder of images to search.")
        if self.tabs.currentWidget() is self.overview:
            await self._survey(folder, probes)
            return
        if not self.image.layers:
            raise Offer(
                "Open an image to search for, or press “Query by file…”.",
                "Or look for copies and outliers",
                lambda: self.tabs.setCurrentWidget(self.overview),
            )
        image, rescans = self.image.value, self._rescans
        view = region and LabelsView.of(region, image, self.viewer)
        if self._marked_for != (query := (folder, image.key, region and region.unique_id)):
            self._marked_for = query
            self.browser.marks.clear()
        options: dict[str, Any] = {"shortlist": shortlist, "tolerance": tolerance / 100}
        for name, mark in (("right", True), ("wrong", False)):
            options[name] = [path for path, at in self.browser.marks.items() if at is mark]
        # A Labels layer reports an edit at each redraw, so compare its pixels.
        painted = view and (checksum(view.array) or object(), view.coords.key)
        key = folder, probes, rescans, image.key, painted, options
        if not (self.found and key == self._shown_key and measure in self.found.rankings):
            self.found = None
            self.browser.clear()
            self._display.hide()
            index = await background(partial(self._indexes.current, folder, probes, rescans))
            self.found = await background(partial(search, index, image, view, measure, **options))
            self._shown_key = key
        ranking, skipped = self.found.rankings[measure], len(self.found.skipped)
        self.status.say(summary(ranking) + f" {skipped:,} skipped: see below." * bool(skipped))
        if self.gallery.rows.ranking is not ranking:
            self.image.show_range(image.whole_picture())
            self.browser.show_found(self.found, measure)
            self.gallery.go_to(0)
        elif self._display.path != self.gallery.current:
            self._view_current()

    async def use_file(self, path: str | Path) -> None:
        """Open a file, in the folder or not, and make it the query."""
        picture = await background(lambda _: read_image(path))
        self.region.choose(None)
        if self._its_region is not None and self._its_region in self.viewer.layers:
            self.viewer.layers.remove(self._its_region)  # the image under it is about to go
        layer = self._opened_query = self._display.open_query(picture, str(path))
        self.image.picker.choose(None)  # it may have taken a first channel without the rest
        self.image.picker.choose(layer)

    async def save(self, path: Path) -> None:
        """A CSV for each ranking that was computed."""
        if (found := self.found) is not None:
            saved = await background(lambda _: write_rankings(path, found.rankings))
            self.status.say(f"Saved {', '.join(at.name for at in saved)}.")

    async def save_list(self, path: Path) -> None:
        """A CSV of what the overview lists."""
        table = self.overview.table
        await background(lambda _: write_table(path, table))
        self.status.say(f"Saved {path.name}.")

    def on_shown_or_hidden(self) -> None:
        if self.in_front:
            self._view_current()
        else:
            self._views.cancel()
            self._display.hide()

    @staticmethod
    def warm_up(progress: Progress) -> None:
        query = IndexSettings.of(None, None).query(swatch())
        histogram_signature(query.pixels)
        progress(0.5)
        match_maps(query, query.tiles)

    def clear(self) -> None:
        self.found = None
        self._views.cancel()
        self.browser.clear()
        self._display.clear()

    def schedule(self, *_: object) -> None:
        self._views.cancel()
        super().schedule()

    async def _survey(self, folder: str, probes: ProbeChoice) -> None:
        self._display.hide()
        overview, rescans = self.overview, self._rescans
        asked = overview.listing.value, overview.count.value, overview.other.value
        found = overview.survey
        if found is None or self._surveyed_key != (folder, probes, rescans, asked):
            overview.show_survey(None)
            index = await background(partial(self._indexes.current, folder, probes, rescans))
            found = await background(partial(survey, index, *asked))
            overview.show_survey(found)
            self._surveyed_key = folder, probes, rescans, asked
        self.status.say(found.summary)

    def _annotate(self, paths: list[str]) -> None:
        self._display.close_query()
        open_widget(self.viewer, "annotate").work_through(paths)

    def _save_list(self) -> None:
        if path := ask_where_to_save(self, "Save CSV", "images.csv"):
            self.act(self.save_list, path)

    def _view_current(self) -> None:
        is_shown = self.in_front and self.tabs.currentWidget() is self.browser
        if self.found is not None and self.gallery.current is not None and is_shown:
            self._views.start(self._view(self.found, self.gallery.current))

    async def _view(self, found: SearchResult, path: str) -> None:
        view = await background(lambda _: found.view_of(path))
        self._display.show(found.image.layer, path, view, self.browser.heat.value)

    def _ask_for_file(self) -> None:
        if path := ask_for_image(self):
            self.act(self.use_file, path)

    def _paint(self) -> None:
        if (layer := self.region.layer) is None:
            layer = self.image.add_blank_labels("region", brushes_across=12)
            if self._opened_query in self.image.layers:
                self._its_region = layer
        self.region.choose(layer)
        self.viewer.layers.selection.active, layer.mode = layer, "paint"

    def _rescan(self) -> None:
        self._rescans += 1
        self.schedule()

    async def _compare(self, path: str) -> None:
        picture = await background(lambda _: read_image(path))
        query = self.image.value.layer
        self._views.cancel()
        self._opened_query = self._its_region = None  # they are the user's from now on
        other = self._display.open_to_compare(picture, path, query)
        self.viewer.layers.selection = [query, other]
        open_widget(self.viewer, "compare").use(query, other)

    def _copy(self, path: str) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText("\n".join(self.gallery.selected or [path]))

    def _ask_and_save(self) -> None:
        if self.found is None or not (path := ask_where_to_save(self, "Save CSV", "ranking.csv")):
            return
        for target in csv_paths(path, list(self.found.rankings)).values():
            if target != path and target.exists():  # the dialog has only asked about `path`
                raise InputError(f"{target.name} exists already. Choose another name.")
        self.act(self.save, path)
