"""The classifier file. `docs/formats.md` gives its format, which users' files rely on."""

import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..io.failures import FilePath
from ..io.writing import replacing
from ..objects.learning import Finder
from ..objects.marks import Lesson
from ..probes.unet.network import Network
from .examples import Examples
from .fitting import Model, ScaleModel
from .object_classes import Known, ObjectClasses
from .pyramid import FeatureSettings

FORMAT, VERSION = "napari-nearsets classifier", 2
SUFFIX = ".nearsets"

_LARGEST = 2**30  # So many bytes, unpacked, hold the examples of some ten thousand images.
_OF_EXAMPLES = "labels", "strokes", "positions"


@dataclass(frozen=True, eq=False)
class Learned:
    """All that a classifier's file holds."""

    model: Model
    examples: Mapping[str, Examples]
    """The examples of each image that it has learned from, by the image's name."""
    settings: FeatureSettings
    kind: ImageKind
    exposure: Exposure
    probe_keys: tuple[str, ...] | None
    """The versions of the chosen probes when it learned, or None from a file of version 1."""
    names: Mapping[int, str] = field(default_factory=dict)
    """What the labels stand for, where the user has said."""
    lessons: Mapping[str, tuple[Lesson, ...]] = field(default_factory=dict)
    """The marked parts of each image, from which the object network learns."""
    finder: Finder | None = None
    """The network that has learned from those, unless that is still to be done."""
    object_classes: ObjectClasses | None = None
    """The examples by which objects get a class, if there are any."""


def write_classifier(path: FilePath, learned: Learned) -> None:
    model = learned.model
    header = {
        "format": FORMAT,
        "version": VERSION,
        "names": dict(learned.names),
        "images": list(learned.examples),
        "fingerprints": [examples.image for examples in learned.examples.values()],
        "settings": asdict(learned.settings),
        "probe_keys": learned.probe_keys,
        "kind": asdict(learned.kind),
        "exposure": asdict(learned.exposure),
        "lessons": {name: len(lessons) for name, lessons in learned.lessons.items()},
        "finder": (finder := learned.finder)
        and {
            name: getattr(finder, name) for name in ("radius", "explained", "is_selective", "key")
        },
    }
    arrays = {name: getattr(model, name) for name in ("labels", "weights", "biases", "shares")}
    for s, scale in enumerate(model.scales):
        arrays[f"scale{s}/axes"] = scale.axes
        arrays |= {f"scale{s}/points{k}": points for k, points in enumerate(scale.points)}
    for n, examples in enumerate(learned.examples.values()):
        arrays |= {f"image{n}/{name}": getattr(examples, name) for name in _OF_EXAMPLES}
        for s, features in enumerate(examples.features):
            arrays[f"image{n}/features{s}"] = features.astype(np.float16)
    for n, lessons in enumerate(learned.lessons.values()):
        for k, lesson in enumerate(lessons):
            arrays |= {f"lesson{n}/pixels{k}": lesson.pixels, f"lesson{n}/marks{k}": lesson.marks}
    if finder:
        arrays |= finder.network.to_arrays("network/")
    if classes := learned.object_classes:
        named = {image: known.names for image, known in classes.examples.items()}
        images = {"kind": asdict(classes.kind), "exposure": asdict(classes.exposure)}
        header["object_classes"] = images | {"examples": named}
        arrays |= {f"objects{n}": it.values for n, it in enumerate(classes.examples.values())}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, header=json.dumps(header, default=np.generic.item), **arrays)


def read_classifier(path: FilePath) -> Learned:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _LARGEST:
                raise ValueError
        with np.load(path, allow_pickle=False) as arrays:
            return _parsed(_with_tuples(json.loads(str(arrays["header"]))), arrays)
    except Exception as error:  # A damaged archive can raise nearly any kind of exception.
        reason = "it is damaged, or is no classifier file"
        if isinstance(error, OSError | InputError):
            reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot read {os.fspath(path)}: {reason}.") from error


def _parsed(header: dict[str, Any], arrays: Any) -> Learned:
    if header["format"] != FORMAT:
        raise ValueError
    if header["version"] > VERSION:
        raise InputError(
            f"it is of version {header['version']} of the format, from a newer "
            f"napari-nearsets, and this one reads up to version {VERSION}. Upgrade it"
        )
    settings, labels = FeatureSettings.of(**header["settings"]), arrays["labels"]
    count, scales = len(settings.windows) * bool(len(labels)), []
    for s in range(count):
        axes = arrays[f"scale{s}/axes"]
        points = tuple(arrays[f"scale{s}/points{k}"] for k in range(len(labels)))
        # The compiled code that uses these does not check their shapes.
        if any(len(group) != len(axes) or not group.size for group in points):
            raise ValueError
        scales.append(ScaleModel(axes, points))
    biases, shares = (arrays[name].reshape(len(labels)) for name in ("biases", "shares"))
    examples = {}
    for n, image in enumerate(header["images"]):
        classes, strokes, positions = (arrays[f"image{n}/{name}"] for name in _OF_EXAMPLES)
        features = tuple(arrays[f"image{n}/features{s}"].astype("f4") for s in range(count))
        source = header["fingerprints"][n] if header["version"] > 1 else None
        examples[image] = Examples(classes, strokes, positions, features, source)
    lessons = {
        image: tuple(
            Lesson(arrays[f"lesson{n}/pixels{k}"], arrays[f"lesson{n}/marks{k}"])
            for k in range(parts)
        )
        for n, (image, parts) in enumerate(header.get("lessons", {}).items())
    }
    finder, classes = header.get("finder"), header.get("object_classes")
    if classes:
        known = {
            image: Known(arrays[f"objects{n}"], names)
            for n, (image, names) in enumerate(classes["examples"].items())
        }
        classes = ObjectClasses(
            ImageKind(**classes["kind"]), Exposure(**classes["exposure"]), known
        )
    return Learned(
        Model(labels, tuple(scales), arrays["weights"].reshape(count), biases, shares),
        examples,
        settings,
        ImageKind(**header["kind"]),
        Exposure(**header["exposure"]),
        header.get("probe_keys"),
        {int(label): name for label, name in header["names"].items()},
        lessons,
        finder and Finder(Network.from_arrays(arrays, "network/"), **finder),
        classes,
    )


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_tuples(entry) for name, entry in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
