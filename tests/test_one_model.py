"""Every way in reads labels alike, takes the same image options, and gives plain data."""

import dataclasses
import inspect
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scenes
import tifffile
import typer.main

import napari_nearsets as ns
from napari_nearsets.cli import app
from napari_nearsets.probes import registry

IMAGE, TRUTH = scenes.discs(pairs=False)
CORNERS = np.zeros(IMAGE.shape, np.uint8)
for y, x in [(10, 10), (20, 20), (60, 60), (70, 70), (120, 30)]:
    CORNERS[y : y + 10, x : x + 10] = 1
STROKES = np.where(TRUTH == 8, 2, 0)
STROKES[:2] = 1
OPTIONS = {"channels", "axes", "spacing", "unit"}


@pytest.mark.parametrize(
    ("labels", "count"),
    [
        (TRUTH, 36),
        (TRUTH > 0, 36),
        (2 * (TRUTH > 0), 36),
        (255 * (TRUTH > 0), 36),
        (1 + (TRUTH > 0), 36),
        (2 - (TRUTH > 0), 36),
        (CORNERS, 5),
    ],
)
def test_one_label_image_has_one_count(labels, count):
    assert len(ns.as_objects(labels).table) == count
    assert len(ns.measure(IMAGE, labels)) == count
    assert len(np.unique(ns.split_objects(labels))) - 1 == count
    # Against one of its objects, the precision is one in so many.
    one = ns.split_objects(labels) == 1
    assert ns.evaluate(IMAGE, labels, references=one).summary()["precision"] == 1 / count


def test_a_blank_fill_does_not_match_a_fill():
    scores = ns.evaluate(IMAGE, np.ones_like(TRUTH), references=1 + (TRUTH > 0)).summary()
    assert (scores["dice"], scores["f1"]) == (0, 0)


def test_an_evaluation_is_plain_data():
    mask = (255 * (TRUTH > 0)).astype(np.uint8)
    mask[:4, :40] = 255
    evaluation, untouched = ns.evaluate(IMAGE, mask), ns.evaluate(IMAGE, mask.copy())
    mask[:] = 0
    for each in (evaluation, pickle.loads(pickle.dumps(evaluation))):
        pd.testing.assert_frame_equal(each.problems, untouched.problems)
        pd.testing.assert_frame_equal(each.segments, untouched.segments)
    assert 255 in untouched.problems.label.tolist()
    comparison = ns.compare(IMAGE, IMAGE.T)
    assert dataclasses.replace(comparison).score == comparison.score


def test_a_regionprops_column_does_not_replace_ours():
    plain, more = ns.measure(IMAGE, TRUTH), ns.measure(IMAGE, TRUTH, properties=["perimeter"])
    pd.testing.assert_frame_equal(more[plain.columns], plain)
    assert (more.perimeter_regionprops != more.perimeter).any()


def test_every_call_that_takes_an_image_takes_the_image_options():
    calls = [getattr(ns, name) for name in ns.__all__]
    calls += [call for name, call in vars(ns.Classifier).items() if not name.startswith("_")]
    lacking = []
    for call in filter(callable, calls):
        if (inspect.isclass(call) and issubclass(call, Exception)) or dataclasses.is_dataclass(
            call
        ):
            continue
        parameters = inspect.signature(call).parameters
        if any("ImageLike" in str(p.annotation) or p.name == "image" for p in parameters.values()):
            takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
            lacking += [call.__name__] * (not takes_any and not set(parameters) >= OPTIONS)
    assert lacking == []


def test_every_command_that_takes_an_image_takes_the_image_options():
    lacking = [
        name
        for name, command in typer.main.get_command(app).commands.items()
        if not {parameter.name for parameter in command.params} >= OPTIONS
    ]
    assert lacking == ["download"]


@pytest.mark.parametrize(
    "call",
    [
        lambda image, **options: ns.evaluate(image, TRUTH, **options).summary(),
        lambda image, **options: ns.propagate(image, STROKES, **options).tolist(),
        lambda image, **options: ns.compare(image, image[..., ::-1], **options).score,
        lambda image, **options: ns.Wand(image, **options).select(20, 20).tolist(),
        lambda image, **options: ns.segment_objects(image, **options)[0].tolist(),
    ],
    ids=["evaluate", "propagate", "compare", "Wand", "segment_objects"],
)
def test_one_chosen_channel_is_like_an_image_of_its_own(call):
    place = {"spacing": 0.5, "unit": "µm"}
    stack = np.array([IMAGE.T, IMAGE, IMAGE[::-1]])
    assert call(stack, axes="cyx", channels=1, **place) == call(IMAGE, **place)


@pytest.fixture
def pairs(tmp_path):
    for name, array in (("images", IMAGE), ("labels", TRUTH)):
        (tmp_path / name).mkdir()
        tifffile.imwrite(tmp_path / name / "a.tif", array)
    return tmp_path / "images", tmp_path / "labels"


def test_a_probe_s_new_version_is_scored_afresh(pairs, monkeypatch):
    monkeypatch.setattr(registry, "_probes", dict(registry._probes))
    scores = []
    for version, factor in ((1, 1), (1, 1), (2, 0)):
        ns.register_probe("mine", lambda tile, k=factor: k * tile.mean(), version=version)
        scores.append(ns.evaluate_folder(*pairs, probes="mine", kind="regions"))
    assert [each.resumed for each in scores] == [0, 1, 0]


def test_a_folder_is_scored_without_a_cache_folder(pairs, monkeypatch):
    blocked = pairs[0] / "a.tif" / "cache"
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: blocked)
    assert len(ns.evaluate_folder(*pairs).rows) == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_keep_to_the_cores_that_the_process_may_use():
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        "from napari_nearsets.core.threads import thread_count; print(thread_count())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1"]


def test_named_channels_are_matched_in_any_order(tmp_path):
    channels, paths = {"DAPI": IMAGE, "GFP": IMAGE.T}, []
    for names in (["DAPI", "GFP"], ["GFP", "DAPI"]):
        paths.append(tmp_path / f"{names[0]}.ome.tif")
        metadata = {"axes": "CYX", "Channel": {"Name": names}}
        tifffile.imwrite(paths[-1], np.array([*map(channels.get, names)]), metadata=metadata)
    assert ns.differences(*paths).regions.empty
    assert ns.compare(*paths).score == pytest.approx(1)
