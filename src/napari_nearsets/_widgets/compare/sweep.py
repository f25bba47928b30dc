"""The plot of the measures as ε grows."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._viewer.jobs import Jobs
from ...comparison.images import Comparison
from ...comparison.result import MEASURES, Nearness
from ...core.progress import Progress
from ..controls.readouts import Plot


class SweepPlot(Plot):
    """It holds for every ε, so it is worked out once for a comparison."""

    def __init__(self, jobs: Jobs) -> None:
        help = "The measures as ε grows. ≈ marks rough estimates; tHD is divided by √l."
        super().__init__("ε", help, 170)
        self._jobs = jobs
        self._swept: Comparison | None = None
        self._finished = False

    def keep_for(self, comparison: Comparison | None) -> None:
        """Blank it, unless it is of this comparison."""
        if comparison is not self._swept:
            self._jobs.cancel()
            self._swept = None
            self._show([], 1.0)

    def sweep(self, comparison: Comparison) -> None:
        if comparison is self._swept and (self._jobs.busy or self._finished):
            return
        results = []

        def add(result: Nearness | None) -> None:
            self._finished = result is None
            if result is not None:
                results.append(result)
                self._show(results, comparison.x.description.diameter)

        def work(progress: Progress) -> Iterator[Nearness | None]:
            yield from comparison.sweep(progress)
            yield None

        self._swept, self._finished = comparison, False
        self._jobs.stream(work, add)

    def _show(self, results: Sequence[Nearness], diameter: float) -> None:
        lines = {}
        for name, title in MEASURES.items():
            figures = [result.figures[name] for result in results]
            values = [at.value for at in figures]
            estimated = any(at.interval for at in figures)
            lines["≈ " * estimated + title] = np.divide(values, diameter if name == "thd" else 1)
        self.set_lines([result.settings["epsilon"] for result in results], lines)
