"""The object network learns from examples. Fewer steps than usual keep these tests quick."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scenes import blurred, discs, f1
from scipy import ndimage

import napari_nearsets as ns
from napari_nearsets.objects import learning
from napari_nearsets.objects.model import approvals_of


@pytest.fixture(autouse=True)
def _few_steps(monkeypatch):
    monkeypatch.setattr(learning, "_MOST_STEPS", 30)


def bright_and_dark(seed):
    """(image, the bright discs), among as many dark ones."""
    truth = discs(side=4, seed=seed)[1]
    wanted, rng = truth * (truth % 2), np.random.default_rng(seed)
    return blurred(wanted, 0.8, 0.05, rng) - 0.8 * blurred(truth - wanted, 0.8, 0, rng), wanted


IMAGE, WANTED = bright_and_dark(0)


def test_outlined_objects_teach_which_are_wanted_and_the_file_keeps_that(tmp_path, monkeypatch):
    other, truth = bright_and_dark(1)
    dark = discs(side=4, seed=1)[1] - truth
    bright = ns.learn(IMAGE, objects=WANTED)
    assert f1(bright.objects(other), truth) == 1
    assert f1(ns.learn(IMAGE, objects=discs(side=4)[1] - WANTED).objects(other), dark) == 1

    bright.save(tmp_path / "a.nearsets")
    learning._finders.drop(lambda key: True)
    monkeypatch.setattr(learning, "tuned", None)
    loaded = ns.load_classifier(tmp_path / "a.nearsets")
    np.testing.assert_array_equal(loaded.objects(other), bright.objects(other))
    assert loaded.fingerprint == bright.fingerprint
    assert loaded.all_lessons[0].marks.max() == len(np.unique(WANTED)) - 1
    with pytest.raises(ns.InputError, match="no strokes"):
        loaded.apply(other)


def test_the_command_learns_and_goes_on_from_a_file(tmp_path, monkeypatch):
    from napari_nearsets.cli import main

    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", IMAGE.astype(np.float32))
    tifffile.imwrite("objects.tif", WANTED)
    for more in ([], ["--from", "c.nearsets"]):
        assert not main(["learn", "a.tif", "objects.tif", "--objects", "-o", "c.nearsets", *more])
    assert list(ns.load_classifier("c.nearsets").lessons) == ["a.tif"]
    assert not main(["apply", "c.nearsets", "a.tif", "--objects", "-o", "found.tif"])
    assert f1(tifffile.imread("found.tif"), WANTED) == 1


def test_learning_can_be_cancelled():
    def stop(done):
        if done > 0.3:
            raise ns.Cancelled

    with pytest.raises(ns.Cancelled):
        ns.learn(IMAGE[:99], accepted=WANTED[:99], progress=stop)


def test_what_cannot_be_learned_from_is_refused():
    for given in ({}, {"objects": 0 * WANTED}, {"objects": WANTED, "accepted": WANTED}):
        with pytest.raises(ns.InputError):
            ns.learn(IMAGE, **given)


@pytest.mark.parametrize("one_label", [False, True])
def test_one_stroke_on_each_of_some_touching_cells_gives_each_whole(one_label):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:140, :170]
    centres = [(row, column) for row in (54, 86) for column in (52, 84, 116)]
    far = np.array([np.hypot(y - row, x - column) for row, column in centres])
    cells = np.where(far.min(0) < 24, far.argmin(0) + 1, 0)
    grain = 40 * ndimage.gaussian_filter(rng.normal(size=cells.shape), 0.8)
    strokes = np.zeros(cells.shape, np.uint8)
    strokes[8:11, 10:160] = not one_label
    for label, (row, column) in enumerate(centres, 2):
        strokes[row - 1 : row + 2, column - 8 : column + 8] = 2 if one_label else label
    found = ns.segment_objects(rng.normal(120, 2, cells.shape) + grain * (cells > 0), strokes)
    assert f1(found, cells) == 1
    assert found[0, 0] == 0
    assert all(ndimage.label(found == label)[1] == 1 for label in range(1, 7))


def test_deleting_a_few_of_many_like_objects_does_not_lose_the_rest():
    image, truth = discs(side=3, pairs=False)
    picture, settings = ns.as_picture(image), ns.Settings()
    known = replace(ns.as_objects(truth * (truth > 3)), proposed=truth)
    finder = settings.finder(settings.lessons(picture, None, known))
    found = settings.find_objects(picture, finder, None, known=known)
    assert f1(found.labels, known.labels) == 1


def test_deleting_a_few_of_another_kind_removes_their_like():
    everything, picture, settings = discs(side=4)[1], ns.as_picture(IMAGE), ns.Settings()
    known = replace(
        ns.as_objects(everything * ~np.isin(everything, [2, 4, 8])), proposed=everything
    )
    known = replace(known, verdicts=approvals_of(known.table.query("label in (1, 3, 5)")))
    finder = settings.finder(settings.lessons(picture, None, known))
    assert f1(settings.find_objects(picture, finder, None, known=known).labels, WANTED) == 1


@pytest.mark.parametrize(("is_crowded", "background"), [(False, 2), (True, 1)])
def test_the_background_is_told_from_the_objects_whichever_is_rare(is_crowded, background):
    y, x = np.indices((168, 168))
    truth = (1 + y // 21 * 8 + x // 21) * (np.hypot(y % 21 - 10, x % 21 - 10) < 6 + 4 * is_crowded)
    image = blurred(truth, 0.7, 0.05, np.random.default_rng(0))
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[20:22, 20:150][:, x[0, 20:150] % 21 % 19 < 2] = background
    strokes[52:54, 20:150][:, abs(x[0, 20:150] % 21 - 10) < 4] = 3 - background
    assert f1(ns.segment_objects(image, strokes), truth) > 0.95
