"""The classifier file. `docs/classifier-file.md` gives its format, which users' files rely on."""

import json
import os
import zipfile
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..io.writing import replacing
from .classifier import Classifier
from .examples import Examples
from .fitting import Model, ScaleModel
from .pyramid import FeatureSettings

FORMAT, VERSION = "napari-nearsets classifier", 1
SUFFIX = ".nearsets"

_LARGEST = 2**30  # bytes, unpacked: the examples of some ten thousand images


def save_classifier(classifier: Classifier, path: str | os.PathLike[str]) -> None:
    model = classifier.model
    header = {
        "format": FORMAT,
        "version": VERSION,
        "names": {str(label): name for label, name in classifier.names.items()},
        "images": list(classifier.examples),
        "settings": asdict(classifier.settings),
        "kind": asdict(classifier.kind),
        "exposure": asdict(classifier.exposure),
    }
    arrays = {name: getattr(model, name) for name in ("labels", "weights", "biases", "shares")}
    for s, scale in enumerate(model.scales):
        arrays[f"scale{s}/axes"] = scale.axes
        arrays |= {f"scale{s}/points{k}": points for k, points in enumerate(scale.points)}
    for n, own in enumerate(classifier.examples.values()):
        arrays |= {f"image{n}/{at}": getattr(own, at) for at in ("labels", "strokes", "positions")}
        arrays |= {
            f"image{n}/features{s}": at.astype(np.float16) for s, at in enumerate(own.features)
        }
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, header=json.dumps(header, default=np.generic.item), **arrays)


def load_classifier(path: str | os.PathLike[str]) -> Classifier:
    """Read what `Classifier.save` wrote. The file holds numbers and text, and never any code."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _LARGEST:
                raise ValueError
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(str(arrays["header"]))
            if header["format"] != FORMAT:
                raise ValueError
            if header["version"] > VERSION:
                raise InputError(
                    f"it is of version {header['version']} of the format, from a newer "
                    f"napari-nearsets, and this one reads up to version {VERSION}. Upgrade it"
                )
            return _classifier(header, arrays)
    except (OSError, InputError) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot read {os.fspath(path)}: {reason}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        MemoryError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(
            f"Cannot read {os.fspath(path)}: it is damaged, or is no classifier file."
        ) from error


def _classifier(header: dict[str, Any], arrays: Any) -> Classifier:
    settings, labels = FeatureSettings.of(**header["settings"]), arrays["labels"]
    scales = range(len(settings.windows))
    model = Model(
        labels,
        tuple(
            ScaleModel(
                arrays[f"scale{s}/axes"],
                tuple(arrays[f"scale{s}/points{k}"] for k in range(len(labels))),
            )
            for s in scales
        ),
        arrays["weights"].reshape(len(scales)),
        arrays["biases"].reshape(len(labels)),
        arrays["shares"].reshape(len(labels)),
    )
    # The compiled code that uses these does not check their shapes.
    if any(
        len(at) != len(scale.axes) or not at.size for scale in model.scales for at in scale.points
    ):
        raise ValueError
    examples = {
        name: Examples(
            arrays[f"image{n}/labels"],
            arrays[f"image{n}/strokes"],
            arrays[f"image{n}/positions"],
            tuple(arrays[f"image{n}/features{s}"].astype(np.float32) for s in scales),
        )
        for n, name in enumerate(header["images"])
    }
    kind, exposure = (_with_tuples(header[part]) for part in ("kind", "exposure"))
    names = {int(label): name for label, name in header["names"].items()}
    return Classifier(model, examples, settings, ImageKind(**kind), Exposure(**exposure), names)


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_tuples(entry) for name, entry in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
