"""What a probe is, and what a family of them must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..core.arrays import Floats
from .block import Block


@dataclass(frozen=True)
class Probe:
    """One number in [0, 1] for each tile."""

    name: str
    help: str
    aspect: str
    """What it tells of, in a user's word: colour, texture, edges, shape…"""
    spread: float = 0.25
    """Its standard deviation over the tiles of typical images."""
    tolerance: float = 0.4
    """How many spreads apart two tiles may be and still look alike. It sets the default ε."""
    resolution: float = 1.0
    """The share of a quotient set's levels that it is cut into. At 0 it splits no class."""
    needs_colour: bool = False
    part_of: str | None = None
    """The set that stands for it in lists, if it means little alone."""


@dataclass(frozen=True)
class ProbeFamily(ABC):
    """Probes that are computed together. Subclass it as a frozen dataclass.

    Its fields are its parameters. With `name` and `version` they key every cache.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1

    @property
    @abstractmethod
    def probes(self) -> Sequence[Probe]: ...

    @abstractmethod
    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        """A (rows, columns) array for at least each probe in `names`. Called on many threads."""

    def overlap(self, window: int) -> int | None:
        """How many pixels round a block it looks at, or None if it needs the whole plane."""
        return 0

    @property
    def key(self) -> str:
        """Equal keys promise equal values."""
        return f"{self!r} v{self.version}"
