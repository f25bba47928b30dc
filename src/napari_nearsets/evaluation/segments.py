"""What each segment is made of: its NSI, its classes, and the part of it that is foreign."""

from dataclasses import dataclass, fields

import numpy as np

from ..core.arrays import Floats, Mask
from ..sets.morphology import Entropy, entropy_terms
from .contingency import ContingencyTable, Longs

_FOREIGN_RATIO = 1.5


@dataclass(frozen=True, eq=False)
class Segments:
    """An entry for each segment, in order of label."""

    labels: Longs
    pixels: Longs
    classes: Longs
    nsi: Floats
    bits: Floats
    """Shannon's NSI times the pixels."""
    foreign: Longs
    """How many pixels are foreign."""

    @classmethod
    def of(cls, table: ContingencyTable, class_sizes: Longs, entropy: Entropy) -> "Segments":
        """From a table of pixels by label and class, and the image's pixels in each class."""
        pixels = np.add.reduceat(table.counts, table.starts)
        shares = table.counts / table.spread(pixels)
        return cls(
            table.labels[table.starts],
            pixels,
            np.diff(table.starts, append=len(shares)),
            np.add.reduceat(entropy_terms(shares, entropy), table.starts) + 0.0,
            np.add.reduceat(entropy_terms(shares, "shannon"), table.starts) * pixels,
            np.add.reduceat(table.counts * foreign_entries(table, class_sizes), table.starts),
        )

    def replaced(self, labels: Longs, fresh: "Segments") -> "Segments":
        """These segments without those of `labels`, and with the `fresh` ones."""
        kept = ~np.isin(self.labels, labels)
        places = np.searchsorted(self.labels[kept], fresh.labels)
        return Segments(
            *(
                np.insert(getattr(self, field.name)[kept], places, getattr(fresh, field.name))
                for field in fields(self)
            )
        )


def foreign_entries(table: ContingencyTable, class_sizes: Longs) -> Mask:
    """Which classes are foreign to their segment: clearly more common outside it than inside."""
    inside = table.spread(np.add.reduceat(table.counts, table.starts)).astype(np.float64)
    outside = class_sizes.sum() - inside
    elsewhere = class_sizes[table.others] - table.counts
    foreign: Mask = elsewhere * inside > _FOREIGN_RATIO * table.counts * outside
    return foreign
