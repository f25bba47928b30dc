"""What a probe is, and what a family of them must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ..core.arrays import Floats
from .block import Block


@dataclass(frozen=True)
class Probe:
    """One number in [0, 1] for each tile, as a `ProbeFamily` declares it.

    Parameters
    ----------
    name, help
        What users choose it by, and a few words on what it tells.
    aspect, spread, tolerance, resolution, needs_colour, part_of, needs_objects
        See the attributes of those names.

    Examples
    --------
    >>> Probe("shine", "The share of bright pixels", aspect="colour", spread=0.2).tolerance
    0.4
    """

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
    """Whether it means nothing for separate channels."""
    part_of: str | None = None
    """The set that stands for it in lists, if it means little alone."""
    needs_objects: bool = False
    """Whether it means nothing for tiles."""


@dataclass(frozen=True)
class ProbeFamily(ABC):
    """Probes that are computed together. Subclass it as a frozen dataclass.

    Its fields are its parameters. With `name` and `version` they key every cache, and a saved
    classifier remembers them.

    Examples
    --------
    >>> from napari_nearsets.images.grid import tile_means
    >>> @dataclass(frozen=True)
    ... class Darkness(ProbeFamily):
    ...     name = "darkness"
    ...     probes = (Probe("dark", "How dark it is", "colour"),)
    ...
    ...     def describe(self, block, names):
    ...         return {"dark": tile_means(1 - block.grey, block.window)}
    >>> Darkness().key
    'Darkness() v1'
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1

    @property
    @abstractmethod
    def probes(self) -> Sequence[Probe]: ...

    @abstractmethod
    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        """Compute the values of a block's tiles. It is called on many threads.

        Parameters
        ----------
        block
            Whole tiles of a plane, with their `pixels`, `grey`, `window` and `grid`.
        names
            The probes that are wanted. It may compute others too.

        Returns
        -------
        mapping
            A (rows, columns) array for each probe's name.
        """

    def overlap(self, window: int) -> int | None:
        """Tell how far beyond a block it looks.

        Parameters
        ----------
        window
            The side of a tile in pixels.

        Returns
        -------
        int or None
            A number of pixels, or None if it needs the whole plane.
        """
        return 0

    def by_name(self, maps: Iterable[Any]) -> dict[str, Floats]:
        """Name some maps for the probes, in order from the first."""
        return {probe.name: values for probe, values in zip(self.probes, maps, strict=False)}

    @property
    def key(self) -> str:
        """Equal keys promise equal values."""
        return f"{self!r} v{self.version}"
