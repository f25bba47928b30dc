"""The reader behind File ▸ Open and dropping a file, so that layers are what the command reads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari import current_viewer

from ..core.errors import InputError
from ..core.picture import Picture
from ..io.label_files import stated_names
from ..io.reading import OUTLINE_SUFFIXES, read_labels, read_levels
from ..io.rois import is_roi_set
from ..io.scenes import dicom_files, scene_names, suffix_of
from ..io.tiffs import TIFF_SUFFIXES
from ..io.zarrs import is_zarr, ome_attributes
from .calibration import layer_options
from .channels import is_image
from .coordinates import Coordinates
from .events import unwrapped
from .opening import image_layer

LayerData = tuple[Any, dict[str, Any], str]

_MOST_SCENES = 16


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """Stacks of files, folders of images and addresses are left to napari's own reader."""
    is_ours = isinstance(path, str) and _is_one_image(Path(path))
    if is_ours and suffix_of(str(path)) in OUTLINE_SUFFIXES:
        is_other_zip = suffix_of(str(path)) == ".zip" and not is_roi_set(Path(str(path)))
        return None if is_other_zip else outlines_in
    return layers_in if is_ours else None


def _is_one_image(path: Path) -> bool:
    return path.is_file() or is_zarr(path) or (path.is_dir() and any(dicom_files(path)))


def outlines_in(path: str) -> list[LayerData]:
    """As labels on the selected image, or else the top one: outlines do not say how large it is."""
    viewer = unwrapped(current_viewer())
    images = [] if viewer is None else list(filter(is_image, viewer.layers))
    if not images:
        raise InputError(f"Open the image of {Path(path).name} first, and then its outlines.")
    image = max(reversed(images), key=lambda layer: layer in viewer.layers.selection)
    coords = Coordinates.of(image, viewer, all_planes=True)
    labels = read_labels(path, shape=coords.layer_shape)
    return [(labels, coords.transform | {"name": Path(path).stem}, "labels")]


def layers_in(path: str) -> list[LayerData]:
    """Read every scene of a file. Scenes lie on top of each other, so only the first is shown."""
    file = Path(path)
    stem = file.name[: -len(suffix_of(file)) or None].removesuffix(".ome")
    is_label_store = file.is_dir() and "image-label" in ome_attributes(file)
    names = stated_names(file) if is_label_store or file.is_file() else None

    def as_labels(picture: Picture) -> list[LayerData]:
        about = {"name": stem, "metadata": {"label_names": names or {}}}
        return [(read_labels(file), layer_options(picture.geometry) | about, "labels")]

    if names is not None:
        return as_labels(read_levels(file)[0])
    scenes = scene_names(file)
    if len(scenes) > _MOST_SCENES:
        raise InputError(
            f"{file.name} holds {len(scenes):,} images, which are too many to open together. "
            f'Open one, as with: nearsets gui "{file / scenes[0]}"'
        )
    layers = []
    for scene in scenes:
        name = f"{stem} {scene}" if scenes[1:] else stem
        levels = read_levels(file, scene=scene)
        if not scenes[1:] and suffix_of(file) in TIFF_SUFFIXES and _is_saved_by_napari(levels[0]):
            return as_labels(levels[0])
        data, options = image_layer(levels, name)
        layers.append((data, options | {"visible": scene == scenes[0]}, "image"))
    return layers


def _is_saved_by_napari(picture: Picture) -> bool:
    """napari marks its labels only by a type of 32 bits or more, which cameras do not give."""
    band = picture.bands[0]
    is_wide = picture.kind == "grey" and band.dtype.kind in "iu" and band.dtype.itemsize >= 4
    return is_wide and not picture.is_lazy and bool(band.min() == 0)
