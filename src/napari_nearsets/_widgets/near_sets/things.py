"""What every tab is given, and what a tab is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer
from numpy.typing import NDArray

from ..._viewer.coordinates import Placed
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.results import Results
from ...probes.description import Description
from ..base import Panel
from ..controls.forms import Form, text_label


@dataclass(frozen=True, eq=False)
class Things:
    """A snapshot of an image's tiles or objects, with the settings at the top of the dock."""

    image: ImageView
    objects: LabelsView | None
    description: Description
    levels: int | None
    epsilon: float
    clicked: int | None

    @property
    def noun(self) -> str:
        return "objects" if self.objects else "tiles"

    @property
    def settings(self) -> dict[str, Any]:
        return self.image.settings | self.description.settings

    def place(self, values: NDArray[Any]) -> Placed:
        return self.image.place_tiles(self.description, values)

    def with_areas(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.image.with_areas(table).rename(columns={"tiles": self.noun})

    def count(self, members: NDArray[Any]) -> str:
        chosen = np.count_nonzero(members)
        return f"{chosen:,} {self.noun} ({chosen / members.size:.1%})"


class Tab(Form):
    """One view of the things. Its `refresh` takes them, and then its own settings."""

    def __init__(
        self, panel: Panel, introduction: str, results: Results[Any] | None = None
    ) -> None:
        super().__init__(text_label(introduction, "font-style: italic"))
        self.panel = panel
        self.results: list[Results[Layer]] = [results] if results else []

    async def refresh(self, things: Things, /, *settings: Any, **rare_settings: Any) -> None:
        raise NotImplementedError

    def add_settings(self, **ready_made: Any) -> None:
        self.panel.add_settings(self.refresh, into=self, **ready_made)
        self.grid.setRowStretch(self.grid.rowCount() + 9, 1)  # Tabs are as tall as the tallest.

    def forget(self) -> None:
        """Let go of the things, whose image may have been removed."""

    async def take(self) -> None:
        """Make its result the user's labels, when no class is lit."""
        raise NotImplementedError
