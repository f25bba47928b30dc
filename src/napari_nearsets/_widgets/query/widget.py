"""A layer, a file or a painted region against a folder of images."""

from collections.abc import Callable
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QApplication

from ..._viewer.cache import checksum
from ..._viewer.docks import open_widget
from ..._viewer.labels import LabelsView
from ...core.errors import InputError
from ...core.picture import Picture
from ...core.progress import Progress
from ...io.figures import swatch
from ...io.reading import read_image
from ...retrieval.index import SHORTLIST
from ...retrieval.matches import match_maps
from ...retrieval.report import RANKINGS, csv_paths, summary, write_rankings
from ...retrieval.settings import IndexSettings
from ...retrieval.signatures import histogram_signature
from ..base import Panel
from ..controls.basic import button, choice, row, spin_box
from ..controls.layers import LayerPicker, is_labels
from ..controls.painted import add_blank
from ..controls.probes import ProbePicker
from ..controls.readouts import ask_where_to_save
from ..controls.source import SourcePicker
from .browser import Browser
from .folder import FolderPicker, ask_for_image, reveal
from .search import Found, Indexes, Search
from .stage import Stage


class FolderQueryWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Find the images in a folder that look like this one.")
        self.found: Found | None = None
        self._indexes = Indexes()
        self._rescans = 0
        self._shown_key: object = None
        self._marked_for: object = None
        self._stage = Stage(self.viewer, self.results)
        self._views, self._errands = self.new_jobs(), self.new_jobs()

        self.folder = FolderPicker()
        self.image = SourcePicker(self.viewer, "Query", upright=True)
        self.region = LayerPicker(
            self.viewer,
            "Region",
            is_labels,
            "Look for images that contain what is painted in this layer.",
            none="the whole image",
        )
        self.open_file = button(
            "Query by file…", "Search for an image on disk.", self._ask_for_file
        )
        self.paint = button("Paint a region", "Paint the part to search for.", self._start_painting)
        self.probes = ProbePicker(self.image)
        self.measure = choice(
            {text: name for name, text in RANKINGS.items()},
            "Likeness is quick and usually best. The others are the near-set measures, which "
            "compare the tiles of each pair of images.",
        )
        self.shortlist = spin_box(
            1,
            1_000_000,
            SHORTLIST,
            "The near-set measures rank this many: the best by likeness.",
            " images",
        )
        self.tolerance = spin_box(
            1,
            1000,
            100,
            "How far apart alike tiles may be (ε), against the probes' default.",
            " % of the default",
        )
        self.rescan = button("Look for new files", "Go through the folder again.", self._rescan)
        self.browser = Browser(
            {
                "Use as the query": self.use_file,
                "Compare with the query": self._compare,
                "Copy path": self._copy,
                "Show in file manager": self._reveal,
            }
        )
        self.gallery = self.browser.gallery
        self._lay_out()
        self.refresh_on(
            self.folder.changed,
            self.image.changed,
            self.region.changed,
            self.region.touched,
            self.probes.changed,
            self.measure.currentIndexChanged,
            self.shortlist.valueChanged,
            self.tolerance.valueChanged,
            self.browser.rerank,
        )
        self.gallery.stepped.connect(self._view_current)
        self.browser.heat.toggled.connect(self._stage.light)
        self.browser.save.connect(self._ask_and_save)
        self.start()

    def _lay_out(self) -> None:
        for control in (self.folder, self.image, self.region):
            self.body.add(None, control)
        self.body.add("", row(self.open_file, self.paint))
        self.body.add(None, self.probes)
        self.body.add("Rank by", self.measure)
        self.add_output(self.browser, stretch=1)
        self.more.add("Shortlist", self.shortlist)
        self.more.add("Tolerance ε", self.tolerance)
        self.more.add(None, self.image.details)
        self.more.add(None, self.rescan)

    def use_file(self, path: str | Path) -> None:
        """Open a file, in the folder or not, and make it the query."""

        def choose(picture: Picture) -> None:
            self.region.choose(None)
            layer = self._stage.open_query(picture, str(path))
            self.image.picker.choose(None)  # it may have taken a first channel without the rest
            self.image.picker.choose(layer)

        self._with_picture(str(path), choose)

    def save(self, path: Path) -> None:
        """A CSV for each ranking that was computed."""
        if (found := self.found) is not None:
            self._errands.start(
                lambda _: write_rankings(path, found.rankings),
                lambda saved: self.status.say(f"Saved {', '.join(at.name for at in saved)}."),
            )

    def restage(self) -> None:
        if self.in_front:
            self._view_current()
        else:
            self._views.cancel()
            self._stage.hide()

    @staticmethod
    def warm_up(progress: Progress) -> None:
        query = IndexSettings.of(None, None).query(swatch())
        histogram_signature(query.pixels)
        progress(0.5)
        match_maps(query, query.tiles)

    def forget(self) -> None:
        self.found = None
        self._views.cancel()
        self.browser.clear()
        self._stage.clear()

    def schedule(self, *_: object) -> None:
        self._views.cancel()
        super().schedule()

    def refresh(self) -> None:
        folder, probes, rescans = self.folder.value, self.probes.value(), self._rescans
        if not folder:
            raise InputError("Choose a folder of images to search.")
        if self.image.picker.layer is None:
            raise InputError("Open an image to search for, or press “Query by file…”.")
        source = self.image.source()
        labels = self.region.layer
        region = None if labels is None else LabelsView.of(labels, source, self.viewer)
        if self._marked_for != (sought := (folder, source.key, labels and labels.unique_id)):
            self._marked_for = sought
            self.browser.marks.clear()
        search = Search(
            source,
            region,
            self.measure.currentData(),
            dict(self.browser.marks),
            self.shortlist.value(),
            self.tolerance.value() / 100,
        )
        # napari tells of a Labels layer's data whenever it redraws it, as when a result appears.
        painted = region and (checksum(region.array) or object(), region.frame.key)
        key = folder, probes, rescans, source.key, painted, search.settings
        if self.found and key == self._shown_key and search.measure in self.found.rankings:
            self._show(self.found, key)
            return
        self.found = None
        self.browser.clear()
        self._stage.hide()

        def work(progress: Progress) -> Found:
            return search.run(self._indexes.current(folder, probes, rescans, progress), progress)

        self.jobs.start(work, lambda found: self._show(found, key))

    def _show(self, found: Found, key: object) -> None:
        measure = self.measure.currentData()
        ranking = found.rankings[measure]
        skipped = f" {len(found.skipped):,} skipped: see below." if found.skipped else ""
        self.status.say(summary(ranking) + skipped)
        self.found, self._shown_key = found, key
        if self.gallery.rows.ranking is not ranking:
            self.image.show_range(found.source.whole_picture())
            self.browser.show_found(found, measure)
            self.gallery.go_to(0)
        elif self._stage.path != self.gallery.current:
            self._view_current()

    def _view_current(self) -> None:
        found, path = self.found, self.gallery.current
        if found is not None and path is not None and self.in_front:
            self._views.start(
                lambda _: found.view_of(path),
                lambda view: self._stage.show(
                    found.source.layer, path, *view, lit=self.browser.heat.isChecked()
                ),
            )

    def _with_picture(self, path: str, use: Callable[[Picture], None]) -> None:
        self._errands.start(lambda _: read_image(path), use)

    def _ask_for_file(self) -> None:
        if path := ask_for_image(self):
            self.use_file(path)

    def _start_painting(self) -> None:
        with self.showing_errors():
            if self.region.layer is None:
                self.region.choose(add_blank(self.image, self.viewer, "region", brushes_across=12))
            brush = self.region.required("Choose a Labels layer.")
            self.viewer.layers.selection.active, brush.mode = brush, "paint"

    def _rescan(self) -> None:
        self._rescans += 1
        self.schedule()

    def _compare(self, path: str) -> None:
        def send(picture: Picture) -> None:
            query = self.image.picker.required("Open the query image again.")
            self._views.cancel()
            other = self._stage.open_to_compare(picture, path, query)
            self.viewer.layers.selection = [query, other]
            open_widget(self.viewer, "compare").use(query, other)

        self._with_picture(path, send)

    def _copy(self, path: str) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText("\n".join(self.gallery.selected or [path]))

    def _reveal(self, path: str) -> None:
        with self.showing_errors():
            reveal(path)

    def _ask_and_save(self) -> None:
        if self.found is None or not (path := ask_where_to_save(self, "Save CSV", "ranking.csv")):
            return
        with self.showing_errors():
            # The dialog has asked about its own name only.
            for target in csv_paths(path, list(self.found.rankings)).values():
                if target != path and target.exists():
                    raise InputError(f"{target.name} exists already. Choose another name.")
            self.save(path)
