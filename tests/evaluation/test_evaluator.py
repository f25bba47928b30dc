import dask.array
import numpy as np
import pandas as pd
import pytest
import skimage.data
import zarr
from hypothesis import given
from hypothesis import strategies as st

import napari_nearsets as ns
from napari_nearsets.evaluation.contingency import ContingencyTable
from napari_nearsets.evaluation.overlays import object_errors, paint_segments

PHOTO = skimage.data.astronaut()[::8, ::7]


def patches(shape, seed=0, side=9):
    coarse = np.random.default_rng(seed).integers(0, 5, (*shape[:-2], 300, 300))
    return coarse.repeat(side, -1).repeat(side, -2)[..., : shape[-2], : shape[-1]].copy()


def assert_same(found, fresh):
    np.testing.assert_equal(found.summary(), fresh.summary())
    pd.testing.assert_frame_equal(found.segments, fresh.segments, check_exact=True)


@pytest.mark.parametrize("entropy", ["shannon", "pal"])
@pytest.mark.parametrize("probes", [None, "paper", {"grey": 1, "edge_count": 3}, "all"])
def test_each_row_has_the_nsi_of_its_segment(probes, entropy):
    labels = patches(PHOTO.shape[:2]) * 1_000_003
    found = ns.evaluate(PHOTO, labels, window=3, probes=probes, entropy=entropy, pixel_area=0.25)
    quotient = ns.quotient_set(
        ns.describe(ns.as_picture(PHOTO).stretched(), window=3, probes=probes)
    )
    assert found.segments.label.tolist() == np.unique(labels).tolist()
    for row in found.segments.itertuples():
        mask = labels == row.label
        assert row.nsi == pytest.approx(ns.nsi(quotient, mask, entropy=entropy))
        assert (row.area, row.classes) == (mask.sum() / 4, len(np.unique(quotient.labels[mask])))
    assert found.nsi == found.segments.nsi.max()


@given(st.integers(0, 10_000), st.sampled_from([(23, 31), (3, 14, 17)]))
def test_updates_equal_a_fresh_evaluation(seed, shape):
    rng = np.random.default_rng(seed)
    image = np.where(rng.random(shape) < 0.05, np.nan, rng.random(shape))
    labels, options = patches(shape, seed, 5), {"references": patches(shape, 1), "window": 2}
    evaluator = ns.Evaluator(image, **options)
    evaluator.update(labels)
    for _ in range(5):
        box = tuple(slice(*sorted(rng.integers(0, length + 1, 2))) for length in shape)
        labels[box][rng.random(labels[box].shape) < 0.9] = rng.choice([0, 1, 2, 9, 5_000_000])
        found = evaluator.update(labels, box if rng.random() < 0.6 else None)
    assert_same(found, ns.evaluate(image, labels, **options))


def test_a_stroke_reads_and_counts_only_its_own_box(monkeypatch):
    image, labels = skimage.data.camera(), patches((512, 512))
    evaluator, sizes = ns.Evaluator(image, kind="regions"), []
    evaluator.update(labels)
    count = ContingencyTable.of_pixels
    monkeypatch.setattr(
        ContingencyTable, "of_pixels", lambda a, b: sizes.append(a.size) or count(a, b)
    )
    labels[100:104, 200:210] = 77
    labels[400, 400] = 78
    assert 78 not in evaluator.update(labels, np.s_[90:120, 190:220]).segments.label.tolist()
    assert sizes == [5 * 11] * 2


def test_a_cancelled_update_loses_nothing():
    image, labels = (
        np.tile(skimage.data.camera(), (2, 3))[:600, :1100],
        patches((600, 1100), side=50),
    )
    evaluator = ns.Evaluator(image)
    evaluator.update(labels.astype(np.uint8))
    labels = np.roll(labels, 3, axis=(0, 1)) * 1000

    def give_up(done):
        if done > 0.4:
            raise ns.Cancelled

    with pytest.raises(ns.Cancelled):
        evaluator.update(labels, progress=give_up)
    assert_same(evaluator.update(labels), evaluator.score(labels))


def test_lazy_data_gives_the_same_scores_and_is_read_in_parts():
    image, labels = np.tile(skimage.data.camera()[:150], (1, 9)), patches((150, 4608), side=40)
    lazy_image = dask.array.from_array(image, chunks=(150, 1000))
    stored = zarr.array(labels, chunks=(150, 512))
    evaluator = ns.Evaluator(lazy_image, references=dask.array.from_array(labels.copy()))
    fresh = ns.Evaluator(image, references=labels.copy())
    assert_same(evaluator.update(stored), fresh.score(labels))
    stored[10:60, 2000:2100] = labels[10:60, 2000:2100] = 8
    assert_same(evaluator.update(stored), fresh.score(labels))


def test_a_label_is_one_segment_through_a_stack():
    stack = np.stack([np.full((8, 8), 0.1), np.full((8, 8), 0.9)])
    found = ns.evaluate(stack, np.ones(stack.shape, int))
    assert found.segments[["area", "nsi", "classes"]].to_numpy().tolist() == [[128, 1, 2]]


def test_channels_are_described_together():
    channels = np.zeros((5, 20, 20))
    channels[4, :, 10:] = 1
    assert ns.evaluate(channels, np.ones((20, 20), int), channel_axis=0).nsi == 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (40, 40)])
@pytest.mark.parametrize("window", [None, 500])
def test_a_constant_image_of_any_size_has_only_its_nsi(shape, window):
    found = ns.evaluate(np.full(shape, 7, np.uint8), np.ones(shape, int), window=window)
    assert (found.nsi, found.description_length, found.headline) == (0, 0, "nsi")
    assert "looks alike" in found.caveat


@pytest.mark.parametrize(
    ("image", "labels", "message"),
    [
        (np.zeros((0, 4)), np.zeros((0, 4), int), "empty"),
        (np.zeros((4, 4)), np.zeros((4, 5), int), "image's shape"),
        (np.zeros((4, 4)), np.full((4, 4), 0.5), "whole numbers"),
        (np.zeros((4, 4)), dask.array.full((4, 4), -1), "from 0"),
        (np.full((4, 4), np.nan), np.zeros((4, 4), int), "NaN or transparent"),
    ],
)
def test_bad_input_is_explained(image, labels, message):
    with pytest.raises(ValueError, match=message):
        ns.evaluate(image, labels)


def test_foreign_tiles_are_where_a_segment_spills_over():
    image, labels = np.zeros((40, 40)), np.zeros((40, 40), int)
    image[10:20, 10:20] = 1
    labels[10:20, 10:24] = 3
    evaluator = ns.Evaluator(image, window=2)
    assert evaluator.update(labels).segments.foreign.tolist() == [0, 4 / 14]
    np.testing.assert_array_equal(
        evaluator.foreign_tiles(), ((labels > 0) & (image == 0))[::2, ::2]
    )


@pytest.mark.parametrize("wrap", [np.asarray, dask.array.from_array])
def test_overlays_follow_the_labels(wrap):
    labels, reference = wrap(np.array([[0, 5, 5, 5, 9_000_000]])), np.array([[2, 0, 1, 1, 0]])
    painted = paint_segments(labels, np.array([5, 9_000_000]), np.array([0.5, 2]), np.nan)
    np.testing.assert_array_equal(painted, [[np.nan, 0.5, 0.5, 0.5, 2]])
    errors = object_errors(labels, np.array([9_000_000]), reference, np.array([2]))
    np.testing.assert_array_equal(errors, [[1, 0, 0, 0, 2]])
