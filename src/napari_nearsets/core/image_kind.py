"""The channels and pixel size of an image, by which others are matched with it."""

from dataclasses import dataclass, replace

from .errors import InputError
from .picture import Kind, Picture
from .units import microns_in

_MOST_MAGNIFICATION = 1.5


@dataclass(frozen=True)
class ImageKind:
    """What a classifier knows of the images that it was made for."""

    kind: Kind
    bands: int
    channel_names: tuple[str, ...]
    pixel_width: float | None
    """In µm, if the image was calibrated."""
    chosen_from: int | None = None
    """How many channels the image had, if only some of them were chosen."""

    @classmethod
    def of(cls, picture: Picture) -> "ImageKind":
        unit = microns_in(picture.unit)
        width = unit and unit * picture.spacing[-1]
        names = picture.channel_names
        return cls(picture.kind, len(picture.bands), names, width, picture.chosen_from)

    def __str__(self) -> str:
        return f"with {self.bands} channels" if self.kind == "channels" else f"in {self.kind}"

    def matched(self, picture: Picture) -> Picture:
        """Return the picture's channels that answer to ours, in our order.

        Channels that a file does not name are numbered. Those are matched only with an image that
        has as many as ours had.
        """
        ours, theirs = self.channel_names, picture.channel_names
        are_named = not any(all(map(str.isdigit, names)) for names in (ours, picture.band_names))
        has_more = len(picture.bands) == self.chosen_from
        is_reordered = len(ours) > 1 and set(ours) == set(picture.band_names)
        if has_more or is_reordered or (are_named and (len(theirs) > 1 or picture.chosen_from)):
            picture = picture.with_channels(ours)
        elif self.kind == "colour" and picture.kind == "grey":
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
                "Choose the same channels, or paint strokes on it."
            )
        if self.pixel_width and other.pixel_width:
            sizes = self.pixel_width, other.pixel_width
            if max(sizes) > _MOST_MAGNIFICATION * min(sizes):
                raise InputError(
                    f"The strokes were painted at a pixel size of {sizes[0]:.3g} µm, but this "
                    f"image's is {sizes[1]:.3g} µm. Rescale it, or paint strokes on it."
                )
        return picture
