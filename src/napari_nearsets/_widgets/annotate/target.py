"""What both tools work on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..._viewer.cache import cached
from ..._viewer.labels import LabelsView
from ..._viewer.source import Source
from ...annotation.propagation import Propagator
from ...annotation.wand import Wand
from ...core.progress import Progress
from ...probes.selection import ProbeChoice, columns_key, select

Prepared = TypeVar("Prepared", Propagator, Wand)


@dataclass(frozen=True, eq=False)
class Target:
    """A snapshot of the image, the user's labels and the settings, for use on any thread."""

    source: Source
    labels: LabelsView
    window: int | None
    probes: ProbeChoice
    plain: bool

    def propagator(self, progress: Progress) -> Propagator:
        return self._prepared(
            ("propagator", self.plain),
            lambda: Propagator(
                self.source.picture(),
                window=self.window,
                probes=self.probes,
                plain=self.plain,
                progress=progress,
            ),
        )

    def wand(self, progress: Progress) -> Wand:
        return self._prepared(
            ("wand",),
            lambda: Wand(
                self.source.picture(), window=self.window, probes=self.probes, progress=progress
            ),
        )

    def _prepared(self, tool: tuple[object, ...], make: Callable[[], Prepared]) -> Prepared:
        source = self.source
        probes = None if self.probes is None else columns_key(select(self.probes, source.picture()))
        key = tool, source.key, self.window, probes
        return cached(source.revisions, key, make, size=lambda made: made.nbytes)
