import io
import pickle

import dask.array
import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage

import napari_nearsets as ns

CAMERA, CUP = skimage.data.camera()[::2, ::2], skimage.data.coffee()[::2, ::2]


def noisy(image, sigma=3, seed=0):
    return image + np.random.default_rng(seed).normal(0, sigma, image.shape)


def spotted(image, value=0):
    image = image.copy()
    image[30:46, 190:210] = value
    return image


def test_a_change_is_measured_through_a_turn_a_scale_and_another_exposure():
    cos, sin = 1.06 * np.cos(0.1), 1.06 * np.sin(0.1)
    matrix = np.array([[cos, -sin, 9], [sin, cos, -22], [0, 0, 1]])
    after = ndimage.affine_transform(spotted(CAMERA) * 1.0, np.linalg.inv(matrix), mode="reflect")
    found = ns.differences(
        noisy(CAMERA), noisy(after, seed=1) * 40 + 900, spacing=(2, 2), unit="µm"
    )
    assert found.transform @ [200, 60, 1] == pytest.approx(matrix @ [200, 60, 1], abs=0.3)
    (region,) = found.regions.itertuples()
    assert (region.change, region.unit) == ("darker", "µm")
    assert region.area == pytest.approx(16 * 20 * 4, rel=0.3)
    assert (region.centroid_y, region.centroid_x) == pytest.approx((75, 399), abs=2)
    assert np.isnan(found.map[0, 0])
    assert found.at(region.strength + 1).regions.empty


def test_a_dimmed_noisy_shifted_jpeg_has_not_changed():
    file = io.BytesIO()
    Image.fromarray(noisy(CUP[5:, 3:] * 0.7).clip(0, 255).astype(np.uint8)).save(file, "JPEG")
    assert ns.differences(CUP, np.asarray(Image.open(file))).regions.empty


@pytest.mark.parametrize(
    "other",
    [
        CUP,
        CUP[60:170, 100:260],
        np.asarray(Image.fromarray(CUP).resize((600, 400), Image.Resampling.BICUBIC)),
        np.asarray(Image.fromarray(CUP).convert("L")),
        (CUP * 1.4).clip(0, 255).astype(np.uint8),
        CUP * np.linspace(0.7, 1, 300)[:, None],
        np.where(np.indices(CUP.shape)[0] % 90 < 9, np.nan, CUP),
    ],
    ids=["itself", "crop", "enlarged", "grey", "saturated", "uneven light", "gaps"],
)
def test_other_images_of_the_same_scene_have_not_changed(other):
    assert ns.differences(CUP, other).regions.empty


def test_another_hue_is_different_and_one_channel_is_enough():
    after = CUP.copy()
    after[150:170, 60:80] = after[150:170, 60:80, ::-1]
    assert ns.differences(CUP, after).regions["change"].tolist() == ["different"]
    pair = np.stack([CAMERA, CAMERA.T]), np.stack([spotted(CAMERA, 255), CAMERA.T])
    assert ns.differences(*pair, channel_axis=0).regions["change"].tolist() == ["brighter"]


def test_noise_may_grow_with_brightness():
    rng = np.random.default_rng(0)
    cells = 2 + 60 * (ndimage.gaussian_filter(rng.normal(size=(200, 200)), 6) > 0.06)
    assert ns.differences(rng.poisson(cells), rng.poisson(cells)).regions.empty


def test_a_volume_is_aligned_in_depth_and_time_points_are_kept_apart():
    scene = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(22, 70, 70)), (1, 2, 2))
    after = scene.copy()
    after[8:12, 30:40, 30:40] += 1
    found = ns.differences(scene[:20, :64, :64], after[2:, 3:, 5:], spacing=(2, 1, 1))
    assert found.transform[:3, 3] == pytest.approx([-2, -3, -5], abs=0.3)
    assert found.regions["volume"].tolist() == pytest.approx([800], rel=0.5)
    films = np.stack([CAMERA] * 3), np.stack([CAMERA, spotted(CAMERA), spotted(CAMERA)])
    assert sorted(ns.differences(*films, axes="tyx").regions["centroid_t"]) == [1, 2]


def test_blocks_leave_no_seam_and_lazy_images_give_the_same(monkeypatch):
    pair = noisy(CAMERA), noisy(spotted(CAMERA), seed=1)
    whole = ns.differences(*pair)
    monkeypatch.setattr("napari_nearsets.comparison.differences.BLOCK_SIDE", 100)
    in_blocks = ns.differences(*map(dask.array.from_array, pair))
    np.testing.assert_allclose(in_blocks.map, whole.map, atol=0.2, rtol=0.02)


def test_blank_and_tiny_images():
    blank = np.zeros((60, 220), np.uint8)
    assert ns.differences(blank, blank).regions.empty
    assert ns.differences(blank, spotted(blank, 90)).regions["change"].tolist() == ["brighter"]
    assert ns.differences(spotted(blank, 90), blank).regions["change"].tolist() == ["darker"]
    for side in (1, 2, 9):
        assert ns.differences(*[CAMERA[90 : 90 + side, 90:99]] * 2).regions.empty


def test_a_result_pickles_and_one_channel_can_be_chosen():
    pair = np.stack([CAMERA, CAMERA.T]), np.stack([spotted(CAMERA, 255), CAMERA.T])
    changed, same = (ns.differences(*pair, axes="cyx", channels=k) for k in (0, 1))
    assert same.regions.empty
    copy = pickle.loads(pickle.dumps(changed))
    assert copy.regions["change"].tolist() == ["brighter"]
    assert copy.aligned()[1].shape == (1, *CAMERA.shape)


def test_a_bright_new_thing_does_not_set_the_exposure():
    after = noisy(CAMERA * 0.6, seed=1)
    after[30:46, 190:210] = 600
    assert ns.differences(noisy(CAMERA), after).regions["change"].tolist() == ["brighter"]


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(ns.NotAligned, match="do not align"):
        ns.differences(CAMERA, skimage.data.coins())
    with pytest.raises(ns.InputError, match="two planes, two volumes"):
        ns.differences(CAMERA, np.stack([CAMERA] * 5))
    with pytest.raises(ns.InputError, match="threshold"):
        ns.differences(CAMERA, CAMERA, threshold=0)
    with pytest.raises(ns.NotAligned, match="no pixels"):
        ns.differences(CAMERA, CAMERA * np.nan)


def test_fine_stripes_do_not_change_by_half_a_pixel_of_drift():
    scene = CAMERA.astype(float)
    scene[100:160, 60:120] = 128 + 110 * np.sin(np.arange(60) * 1.7)
    moved = ndimage.shift(scene, (0.5, 2.5), order=3, mode="nearest")
    assert ns.differences(noisy(scene, 1), noisy(moved, 1, seed=1)).is_unchanged
