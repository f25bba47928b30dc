"""The answer to "how near?", which says of each figure whether it is exact."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import InputError

MEASURES = {"tnm": "tNM", "thd": "tHD", "thm": "tHM", "nnm": "nNM"}


@dataclass(frozen=True)
class MeasureValue:
    """One measure's value, and how it was reached.

    >>> print(MeasureValue(0.4172, (0.409, 0.425)))
    ≈ 0.417 ± 0.008
    """

    value: float
    interval: tuple[float, float] | None = None
    """The 95% interval of an estimate, or None for an exact value."""
    reliable: bool = True
    """False where the error itself could not be estimated. The interval is then wide."""
    classes: int | float = 0
    """How many classes the measure is over: an int if they were counted, a float if estimated."""

    def __str__(self) -> str:
        if self.interval is None:
            return f"{self.value:.3f}"
        low, high = self.interval
        if not self.reliable:
            return f"≈ {self.value:.2f} (unsure: {low:.2f} to {high:.2f})"
        error = max(high - self.value, self.value - low, 0.001)
        digits = 3 if error < 0.0095 else 2
        return f"≈ {self.value:.{digits}f} ± {error:.{digits}f}"


@dataclass(frozen=True)
class Nearness:
    """The result of `compare` and `nearness`. Higher is nearer.

    A measure that was not asked for is None.

    Parameters
    ----------
    figures
        The value of each measure that was asked for, by its name in lower case.
    settings
        All that decided them, such as ε.

    Examples
    --------
    >>> from napari_nearsets import nearness
    >>> result = nearness([[0.1], [0.9]], [[0.1]], epsilon=0.2, measures="tnm")
    >>> round(result.tnm, 2), result.thd, result.classes
    (0.67, None, 2)
    """

    figures: Mapping[str, MeasureValue]
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def tnm(self) -> float | None:
        """How evenly the classes are shared between the two, from 0 to 1."""
        return self._value("tnm")

    @property
    def thd(self) -> float | None:
        """√l less the Hausdorff distance between each class's two sides, from 0 to √l."""
        return self._value("thd")

    @property
    def thm(self) -> float | None:
        """The share of classes whose two sides have close means, from 0 to 1."""
        return self._value("thm")

    @property
    def nnm(self) -> float | None:
        """How evenly each tile's neighbourhood is shared between the two, from 0 to 1.

        It is the `score`, since it is never estimated by sampling.
        """
        return self._value("nnm")

    score = nnm

    @property
    def classes(self) -> int | None:
        """The number of classes, if a measure needed them. An estimate unless `classes_exact`."""
        return round(self._classes) or None

    @property
    def classes_exact(self) -> bool:
        """Whether the classes were counted, and not estimated."""
        return isinstance(self._classes, int)

    @property
    def exact(self) -> bool:
        """Whether every figure is exact. Some may be where others are not: see `interval`."""
        return not any(figure.interval for figure in self.figures.values())

    @property
    def reliable(self) -> bool:
        """Whether the error of every estimate is known."""
        return all(figure.reliable for figure in self.figures.values())

    def interval(self, measure: str) -> tuple[float, float]:
        """Give the 95% interval of a measure.

        Parameters
        ----------
        measure
            "tnm", "thd", "thm" or "nnm".

        Returns
        -------
        low, high : float
            Both are the value itself if that is exact.

        Examples
        --------
        >>> Nearness({"tnm": MeasureValue(0.5)}).interval("tnm")
        (0.5, 0.5)
        """
        if not (figure := self.figures.get(measure)):
            raise InputError(f"{measure!r} was not computed. Ask for it in `measures`.")
        return figure.interval or (figure.value, figure.value)

    def texts(self) -> dict[str, str]:
        """Write the figures for a reader, with ≈ before an estimate.

        Returns
        -------
        dict
            A text for each measure, and for "classes" if a measure needed them.

        Examples
        --------
        >>> Nearness({"tnm": MeasureValue(0.5, classes=1200)}).texts()
        {'tnm': '0.500', 'classes': '1,200'}
        """
        texts = {name: str(figure) for name, figure in self.figures.items()}
        if self.thd is not None and "probes" in self.settings:  # Its range does not end at 1.
            top = math.hypot(*self.settings["probes"].values())
            about = "≈ " * ("≈" in texts["thd"])
            texts["thd"] += f" ({about}{max(0, top - self.thd):.3f} below its top, {top:.2f})"
        if count := self.classes:
            is_exact = self.classes_exact and count < 2**53
            texts["classes"] = f"{count:,}" if is_exact else f"≈ {count:.2g}"
        return texts

    def to_dict(self) -> dict[str, Any]:
        """Give the whole result in a form that JSON can hold.

        Returns
        -------
        dict
            Each measure, the number of classes, the intervals of estimates, and the settings.

        Examples
        --------
        >>> list(Nearness({"tnm": MeasureValue(0.5)}).to_dict())
        ['tnm', 'classes', 'classes_exact', 'exact', 'estimates', 'settings']
        """
        return {name: figure.value for name, figure in self.figures.items()} | {
            "classes": self.classes,
            "classes_exact": self.classes_exact,
            "exact": self.exact,
            "estimates": {
                name: {"interval": list(figure.interval), "reliable": figure.reliable}
                for name, figure in self.figures.items()
                if figure.interval
            },
            "settings": dict(self.settings),
        }

    @property
    def _classes(self) -> int | float:
        return max(figure.classes for figure in self.figures.values())

    def _value(self, measure: str) -> float | None:
        return self.figures[measure].value if measure in self.figures else None


def readouts(result: Nearness, aspects: Mapping[str, float]) -> dict[str, str]:
    """Write each measure, and the score by each aspect, under its name for a reader."""
    texts = {MEASURES.get(name, name): text for name, text in result.texts().items()}
    return texts | {f"by {aspect}": f"{score:.3f}" for aspect, score in aspects.items()}
