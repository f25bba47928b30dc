"""The channels and pixel size that a classifier was made for."""

from dataclasses import dataclass, replace

from ..core.errors import InputError
from ..core.picture import Kind, Picture, picture_from_bands
from ..io.units import microns_in

_MOST_MAGNIFICATION = 1.5


@dataclass(frozen=True)
class ImageKind:
    kind: Kind
    bands: int
    channel_names: tuple[str, ...]
    pixel_width: float | None
    """In µm, if the image was calibrated."""

    @classmethod
    def of(cls, picture: Picture) -> "ImageKind":
        unit = microns_in(picture.unit)
        return cls(
            picture.kind,
            len(picture.bands),
            picture.channel_names,
            unit and unit * picture.spacing[-1],
        )

    def __str__(self) -> str:
        return f"with {self.bands} channels" if self.kind == "channels" else f"in {self.kind}"

    def matched(self, picture: Picture) -> Picture:
        """The picture with its bands in our order, if it is of this kind."""
        if self.kind == "colour" and picture.kind == "grey":
            ranges = picture.given_ranges and picture.given_ranges * 3
            picture = replace(
                picture,
                bands=picture.bands * 3,
                kind="colour",
                channel_names=(),
                given_ranges=ranges,
            )
        other = ImageKind.of(picture)
        if (other.kind, other.bands) != (self.kind, self.bands):
            raise InputError(
                f"The strokes were painted on an image {self}, but this one is {other}. "
                "Give it the same channels, or paint strokes on it."
            )
        if self.pixel_width and other.pixel_width:
            sizes = self.pixel_width, other.pixel_width
            if max(sizes) > _MOST_MAGNIFICATION * min(sizes):
                raise InputError(
                    f"The strokes were painted at a pixel size of {sizes[0]:.3g} µm, but this "
                    f"image's is {sizes[1]:.3g} µm. Rescale it, or paint strokes on it."
                )
        return self._in_order(picture) if self._has_names and other._has_names else picture

    @property
    def _has_names(self) -> bool:
        """Channels that a file does not name are numbered."""
        names = self.channel_names
        return (
            self.kind == "channels"
            and len(set(names)) == self.bands
            and not all(map(str.isdigit, names))
        )

    def _in_order(self, picture: Picture) -> Picture:
        ours, theirs = ([name.casefold() for name in at.channel_names] for at in (self, picture))
        if ours == theirs:
            return picture
        if set(ours) != set(theirs):
            raise InputError(
                f"The strokes were painted on the channels {', '.join(self.channel_names)}, but "
                f"this image has {', '.join(picture.channel_names)}. Give it the same channels, or "
                "name them alike."
            )
        order = list(map(theirs.index, ours))
        bands = [picture.bands[k] for k in order]
        ordered = picture_from_bands(
            bands, "channels", picture.geometry, alpha=picture.alpha, names=self.channel_names
        )
        return (
            ordered.with_range([picture.ranges[k] for k in order])
            if picture.given_ranges
            else ordered
        )
