"""The manual's command lines run as they stand, on files of the names that they use."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import skimage.data
from PIL import Image

DOCS = Path(__file__).parents[2] / "docs"
NEEDS_MORE = re.compile("gui|download|dinov2|--scheduler")  # a screen, the model, a cluster


def command_lines(page):
    lines = re.findall(r"^nearsets (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines if not NEEDS_MORE.search(line)]


def make_files():
    photo, other = skimage.data.coffee()[:300:3, :450:3], skimage.data.chelsea()[::3, :450:3]
    mask = np.zeros(photo.shape[:2], np.uint8)
    mask[30:60, 70:120] = 1
    strokes = mask.copy()
    strokes[90:93] = 2
    files = {"other.png": other, "cat.jpg": other, "photos/rug.jpg": other, "strokes.png": strokes}
    files |= dict.fromkeys(["photo.png", "image.png", "images/a.png", "photos/a.png"], photo)
    files |= dict.fromkeys(
        ["mask.png", "ear.png", "labels.png", "labels/a.png", "truth/a.png"], mask
    )
    files |= {"coins.png": photo, "other_truth/a.png": strokes, "other_labels/a.png": strokes}
    for name, array in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(array).save(name)
    scipy.io.savemat("truth.mat", {"groundTruth": np.array([[{"Segmentation": mask + 1}]])})


@pytest.mark.parametrize(
    "page", [*filter(command_lines, sorted(DOCS.glob("*.md")))], ids=lambda at: at.name
)
def test_command_lines(nearsets, page):
    make_files()
    if page.name == "annotate.md":
        Path("labels/a.png").unlink()
    for arguments in command_lines(page):
        outcome = nearsets(*arguments)
        assert outcome.status == 0, (arguments, outcome.err)
        if "-o" in arguments:
            assert list(Path().glob(Path(arguments[arguments.index("-o") + 1]).stem + "*"))
