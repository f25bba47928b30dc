from pathlib import Path

import pytest
import skimage.data
from PIL import Image

from napari_nearsets import FolderIndex
from napari_nearsets.retrieval import settings

SAMPLES = ("astronaut", "chelsea", "coffee", "rocket", "brick", "grass")


@pytest.fixture(scope="session")
def samples():
    return {name: getattr(skimage.data, name)() for name in SAMPLES}


@pytest.fixture
def folder(tmp_path, samples):
    """Four overlapping crops of each sample, from `astronaut-0.jpg` on."""
    (folder := tmp_path / "images").mkdir()
    for name, image in samples.items():
        for k in range(4):
            crop = image[20 * k : 20 * k + 200, 40 * k : 40 * k + 300]
            Image.fromarray(crop).save(folder / f"{name}-{k}.jpg", quality=90)
    return folder


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def index(folder, cache):
    index = FolderIndex(folder, cache)
    index.update()
    return index


@pytest.fixture
def names():
    return lambda ranking: [Path(path).name for path in ranking["path"]]


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that have been decoded."""
    seen, read = [], settings.read_image

    def noting(path, **options):
        seen.append(Path(path).name)
        return read(path, **options)

    monkeypatch.setattr(settings, "read_image", noting)
    return seen
