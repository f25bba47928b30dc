"""The reader behind File ▸ Open and dropping a file, so that layers are what the command reads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..io.reading import read_labels, read_levels
from ..io.scenes import scene_names, suffix_of
from ..io.zarrs import is_zarr, ome_attributes
from .calibration import layer_options
from .opening import image_layer

LayerData = tuple[Any, dict[str, Any], str]

_MOST_SCENES = 16


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """Stacks of files, folders of images and addresses are left to napari's own reader."""
    is_ours = isinstance(path, str) and (Path(path).is_file() or is_zarr(Path(path)))
    return layers_in if is_ours else None


def layers_in(path: str) -> list[LayerData]:
    """Those of every scene. Scenes lie on top of each other, so only the first is shown."""
    file = Path(path)
    stem = file.name[: -len(suffix_of(file)) or None].removesuffix(".ome")
    if file.is_dir() and "image-label" in ome_attributes(file):
        options = layer_options(read_levels(file)[0].geometry)
        return [(read_labels(file), options | {"name": stem}, "labels")]
    scenes = scene_names(file)
    if len(scenes) > _MOST_SCENES:
        raise InputError(
            f"{file.name} holds {len(scenes):,} images, which are too many to open together. "
            f'Open one, as with: nearsets gui "{file / scenes[0]}"'
        )
    layers = []
    for scene in scenes:
        name = f"{stem} {scene}" if scenes[1:] else stem
        data, options = image_layer(read_levels(file, scene=scene), name)
        layers.append((data, options | {"visible": scene == scenes[0]}, "image"))
    return layers
