"""Turned photographs, narrow encodings, and caches that are stale or cannot be written."""

import importlib
import io
import sys

import numpy as np
from PIL import ExifTags, Image

from napari_nearsets.cli import main

GREY = np.random.default_rng(0).integers(256, size=(40, 60), dtype=np.uint8)


def test_a_mask_for_a_turned_photograph_gets_a_warning(nearsets):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.fromarray(GREY).save("turned.jpg", exif=exif)
    Image.fromarray(GREY).save("upright.jpg")
    Image.fromarray(GREY > 99).save("mask.png")
    assert "orientation tag" in nearsets("erode", "turned.jpg", "mask.png").err
    assert nearsets("erode", "upright.jpg", "mask.png").err == ""


def test_what_a_code_page_lacks_is_spelled_out(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert main(["compare", "--help"]) == 0
    sys.stdout.flush()
    assert b"marked with ~" in written.getvalue()


def test_a_kernel_is_compiled_again_when_a_step_in_another_file_changes(tmp_path, monkeypatch):
    start = "from napari_nearsets.core.kernels import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{start}from inner import step\n@kernel\ndef run(): return step()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for value in (1, 22, 22):
        (tmp_path / "inner.py").write_text(f"{start}@kernel\ndef step(): return {value}")
        importlib.invalidate_caches()
        run = importlib.import_module("outer").run
        found.append((run(), bool(run.stats.cache_hits)))
        del sys.modules["outer"], sys.modules["inner"]
    assert found == [(1, False), (22, False), (22, True)]


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    from napari_nearsets.core.kernels import kernel

    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert kernel(lambda number: number + 1)(1) == 2
