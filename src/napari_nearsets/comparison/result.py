"""The answer to "how near?", which says of each figure whether it is exact."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..core.errors import InputError

MEASURES = {"tnm": "tNM", "thd": "tHD", "thm": "tHM", "nnm": "nNM"}


@dataclass(frozen=True)
class MeasureValue:
    value: float
    interval: tuple[float, float] | None = None
    """95%, for an estimate; None for an exact value."""
    reliable: bool = True
    """False where the error itself could not be judged. The interval is then wide."""

    def __str__(self) -> str:
        """
        >>> print(MeasureValue(0.4172, (0.409, 0.425)))
        ≈ 0.417 ± 0.008
        """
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
    """Higher is nearer. A measure that was not asked for is None."""

    figures: Mapping[str, MeasureValue]
    classes: int | None = None
    """The number of classes, if a measure needed them. An estimate unless `classes_exact`."""
    classes_exact: bool = True
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def score(self) -> float | None:
        """The headline, from 0 to 1. It is nNM, which is never estimated by sampling."""
        return self.nnm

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
        """How evenly each tile's neighbourhood is shared between the two, from 0 to 1."""
        return self._value("nnm")

    @property
    def exact(self) -> bool:
        """Whether every figure is exact. Some may be where others are not: see `interval`."""
        return all(figure.interval is None for figure in self.figures.values())

    @property
    def reliable(self) -> bool:
        return all(figure.reliable for figure in self.figures.values())

    def interval(self, measure: str) -> tuple[float, float]:
        """The 95% interval of a measure; its value twice if that is exact."""
        if measure not in self.figures:
            raise InputError(f"{measure!r} was not computed. Ask for it in `measures`.")
        figure = self.figures[measure]
        return figure.interval or (figure.value, figure.value)

    def texts(self) -> dict[str, str]:
        """Each figure and the number of classes for a reader, with ≈ before an estimate."""
        texts = {name: str(figure) for name, figure in self.figures.items()}
        if self.thd is not None and "probes" in self.settings:  # its range does not end at 1
            top = math.hypot(*self.settings["probes"].values())
            about = "≈ " * (self.figures["thd"].interval is not None)
            texts["thd"] += f" ({about}{max(0, top - self.thd):.3f} below its top, {top:.2f})"
        if self.classes is not None:
            exact = self.classes_exact and self.classes < 2**53
            texts["classes"] = f"{self.classes:,}" if exact else f"≈ {self.classes:.2g}"
        return texts

    def to_dict(self) -> dict[str, Any]:
        """Everything, in a form that JSON can hold."""
        estimates = {
            name: {"interval": list(figure.interval), "reliable": figure.reliable}
            for name, figure in self.figures.items()
            if figure.interval is not None
        }
        return {name: figure.value for name, figure in self.figures.items()} | {
            "classes": self.classes,
            "classes_exact": self.classes_exact,
            "exact": self.exact,
            "estimates": estimates,
            "settings": dict(self.settings),
        }

    def _value(self, measure: str) -> float | None:
        return self.figures[measure].value if measure in self.figures else None


class ScoreFirst(Nearness):
    """All but the score waits until it is read, so that who wants only that compiles no search."""

    def __init__(self, score: float | None, work_out: Callable[[], Nearness]) -> None:
        vars(self).update(_score=score, _work_out=work_out)

    @cached_property
    def _whole(self) -> Nearness:
        whole: Nearness = vars(self)["_work_out"]()
        return whole

    nnm = property(lambda self: self._score)
    figures = property(lambda self: self._whole.figures)
    classes = property(lambda self: self._whole.classes)
    classes_exact = property(lambda self: self._whole.classes_exact)
    settings = property(lambda self: self._whole.settings)

    def __eq__(self, other: object) -> bool:
        return self._whole == other

    def __repr__(self) -> str:
        return repr(self._whole)
