import io

import dask.array as da
import numpy as np
import pytest
from PIL import Image
from scenes import balls, discs, f1
from scipy import ndimage

import napari_nearsets as ns
from napari_nearsets.objects import blockwise
from napari_nearsets.objects.segmentation import Segmenter


def as_jpeg(image, quality=75):
    Image.fromarray(image.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(file))


IMAGE, TRUTH = discs(side=4)
NOISE = np.random.default_rng(0)
EMPTY = {
    "blank": np.zeros((60, 60)),
    "one pixel": np.ones((1, 1)),
    "read noise": NOISE.normal(100, 3, (200, 200)).astype(np.uint16),
    "few photons": NOISE.poisson(0.2, (200, 200)).astype(np.uint16),
    "smoothed noise": ndimage.gaussian_filter(NOISE.normal(200, 20, (200, 200)), 1),
    "jpeg": as_jpeg(NOISE.normal(30, 2, (200, 200))),
    "large jpeg": as_jpeg(np.random.default_rng(2).normal(30, 2, (512, 512))),
    "dark corners": NOISE.poisson(400 - 60 * (np.mgrid[-1:1:200j, -1:1:200j] ** 2).sum(0)),
    "uneven light": NOISE.normal(np.linspace(100, 160, 200), 3, (200, 200)),
}


@pytest.mark.parametrize("radius", [1.6, 7, 70])
@pytest.mark.parametrize("sign", [1, -1], ids=["bright", "dark"])
def test_objects_of_any_size_are_found_with_no_strokes(radius, sign):
    image, truth = discs(radius, side=2 if radius > 10 else 5, pairs=radius > 2)
    found = ns.segment_objects(sign * image.astype(float))
    assert f1(found, truth) > 0.98
    assert ((found > 0) & (truth > 0)).sum() > 0.8 * ((found > 0) | (truth > 0)).sum()


def test_objects_on_a_bright_tissue_are_found_with_no_strokes():
    truth = np.pad(discs(side=5)[1], 90)
    y, x = np.indices(truth.shape) - len(truth) / 2
    tissue = ndimage.gaussian_filter(
        1.0 * ((np.abs(y) < 100) & (np.abs(x) < 100) | (np.abs(y) < 40)), 6
    )
    image = 1000 * tissue + 400 * ndimage.gaussian_filter(1.0 * (truth > 0), 1)
    assert (
        f1(ns.segment_objects(image + np.random.default_rng(0).normal(0, 10, truth.shape)), truth)
        > 0.9
    )


@pytest.mark.parametrize("trouble", ["bright object", "glow", "padding", "hot pixel", "offset"])
def test_nothing_brighter_or_darker_hides_the_objects(trouble):
    image, truth = discs(side=6, seed=1)
    image, (y, x) = image.astype(float), np.indices(truth.shape) - len(truth) / 2
    if trouble == "bright object":
        image += 6000 * ndimage.gaussian_filter(1.0 * (truth == 9), 0.8)
    elif trouble == "glow":
        image += 1500 * np.exp(-(y**2 + x**2) / (2 * 120**2))
    elif trouble == "padding":
        image, truth = (np.pad(array, ((0, 50), (90, 0))) for array in (image + 3000, truth))
    elif trouble == "hot pixel":
        image[3, 3] = 65535
    else:
        image += 1e12
    assert f1(ns.segment_objects(image), truth) > 0.95


def test_objects_of_very_different_sizes_are_all_found():
    (large, of_large), (small, of_small) = discs(35, side=2), discs(5, side=14)
    image = np.hstack([large[:384], small[:384]])
    truth = np.hstack([of_large[:384], (of_small[:384] + 99) * (of_small[:384] > 0)])
    found = ns.segment_objects(image)
    assert f1(found, truth) > 0.97
    assert f1(found[:, :384], of_large[:384]) == 1


def test_the_size_is_reported_and_can_be_given():
    assert Segmenter(ns.as_picture(IMAGE)).objects().diameter == pytest.approx(14, rel=0.2)
    assert Segmenter(ns.as_picture(IMAGE)).objects(diameter=20).diameter == 20


@pytest.mark.parametrize("diameter", [0, -5, np.nan])
@pytest.mark.parametrize("seeds", [None, TRUTH])
def test_a_size_that_is_none_is_refused(diameter, seeds):
    with pytest.raises(ns.InputError, match="above 0"):
        ns.segment_objects(IMAGE, diameter=diameter, seeds=seeds)


@pytest.mark.parametrize("count", [2, 5])
def test_any_number_of_channels(count):
    noise = np.random.default_rng(0).normal(0, 25, (count, *IMAGE.shape))
    assert f1(ns.segment_objects(IMAGE + noise, axes="cyx"), TRUTH) == 1


@pytest.mark.parametrize("count", [1, 2, 4])
def test_channels_of_pure_noise_change_nothing(count):
    noise = np.random.default_rng(0).normal(600, 25, (count, *IMAGE.shape))
    found = ns.segment_objects(np.stack([IMAGE, *noise]), axes="cyx")
    assert f1(found, TRUTH) > 0.9
    assert (found > 0).sum() < 1.3 * (TRUTH > 0).sum()


def test_the_maps_are_probes():
    values = ns.describe(IMAGE, window=2, probes="objects").maps()
    inside = TRUTH.reshape(len(TRUTH) // 2, 2, -1, 2).min((1, 3)) > 0
    assert values[0][inside].mean() > 0.9 > 0.1 > values[0][~inside].mean()
    assert 2 ** (8 * np.median(values[3][inside])) == pytest.approx(7, rel=0.25)


def test_strokes_choose_which_objects():
    is_green = (TRUTH > 0) & (TRUTH % 5 > 2)
    image = np.stack([np.where(is_green, 600, IMAGE), np.where(is_green, IMAGE, 600)])
    strokes = np.where(
        ndimage.binary_erosion(TRUTH > 0, iterations=3) & (TRUTH < 9), 1 + is_green, 0
    )
    strokes[36:39][ndimage.distance_transform_edt(TRUTH == 0)[36:39] > 3] = 1
    assert f1(ns.segment_objects(image, strokes, axes="cyx"), TRUTH * is_green) == 1


@pytest.mark.parametrize("name", EMPTY)
def test_an_empty_field_has_no_objects_to_find_or_click(name):
    image = EMPTY[name]
    assert not ns.segment_objects(image).any()
    for share in (0.2, 0.5, 0.7):
        assert not ns.Wand(image).object_at(*np.multiply(image.shape, share).astype(int)).any()


def test_no_click_on_noise_takes_a_sprawl_of_its_higher_pixels():
    random = np.random.default_rng(1)
    wand = ns.Wand(random.normal(100, 3, (200, 200)))
    assert not any(wand.object_at(*at).any() for at in random.integers(20, 180, (25, 2)))


def test_a_volume_follows_its_spacing_and_time_points_stay_apart():
    volume, truth = balls()
    assert f1(ns.segment_objects(volume, spacing=(2.5, 1, 1)), truth) == 1
    frames = ns.segment_objects(np.stack([IMAGE] * 2), axes="tyx")
    assert f1(frames, np.stack([TRUTH, (TRUTH > 0) * (TRUTH + 100)])) == 1


def test_objects_in_a_few_planes_of_a_deep_stack_are_found():
    volume, truth = (np.pad(it, [(3 * len(it), 0), (0, 0), (0, 0)], "edge") for it in balls())
    assert f1(ns.segment_objects(volume, spacing=(2.5, 1, 1)), truth) == 1


@pytest.mark.parametrize("lazy", [False, True])
def test_no_object_is_cut_or_doubled_at_a_seam(monkeypatch, lazy):
    monkeypatch.setattr(blockwise, "_BLOCK_SIDE", 100)
    image, truth = discs(radius=5, side=11, pairs=False)
    found = ns.segment_objects(da.from_array(image, 64) if lazy else image)
    assert isinstance(found, da.Array) == lazy
    np.testing.assert_array_equal(found, ns.segment_objects(image))
    assert f1(found, truth) == 1


def test_accepted_objects_stay_exactly():
    accepted = np.where(np.isin(TRUTH, [1, 2]), 7, 0)
    found = ns.segment_objects(IMAGE, accepted=accepted)
    np.testing.assert_array_equal(found == found[accepted > 0][0], accepted > 0)
    assert found.max() == TRUTH.max() - 1


def test_an_accepted_speck_loses_no_other_object():
    speck = np.zeros_like(TRUTH)
    speck[:2, :2] = 1
    assert f1(ns.segment_objects(IMAGE, accepted=speck), TRUTH + 99 * speck) == 1


@pytest.mark.parametrize("radius", [3, 8, 40])
def test_a_click_takes_the_object_and_not_its_neighbour(radius):
    image, truth = discs(radius, side=2)
    for label in (1, 2, 3):
        found = ns.Wand(image).object_at(*np.rint(ndimage.center_of_mass(truth == label)))
        assert (found & (truth == label)).sum() > 0.7 * (found | (truth == label)).sum()


def test_a_click_in_a_volume_takes_the_ball():
    volume, truth = balls()
    wand = ns.Wand(ns.as_picture(volume, spacing=(2.5, 1, 1)))
    found = wand.object_at(*np.rint(ndimage.center_of_mass(truth == 1)))
    assert (found & (truth == 1)).sum() > 0.7 * (found | (truth == 1)).sum()


def test_a_click_on_a_missing_pixel_says_so():
    with pytest.raises(ns.InputError, match="no data"):
        ns.Wand(np.where(TRUTH == 1, np.nan, IMAGE)).object_at(*np.argwhere(TRUTH == 1)[0])


def test_real_nuclei_that_nothing_was_fitted_on(public_data):
    folder, scores = public_data / "micrographs/nuclei", []
    for path in sorted((folder / "images").iterdir())[1::108]:
        truth = np.array(Image.open(folder / "labels" / path.name))
        scores.append(f1(ns.segment_objects(path), truth))
        assert (
            ns.evaluate(path, truth).expected_f1 > ns.evaluate(path, truth % 2 * truth).expected_f1
        )
    assert np.mean(scores) > 0.85


@pytest.mark.parametrize(("noise", "quality"), [(1, 75), (1.5, 50), (2.5, 50)])
def test_a_flat_jpeg_has_no_objects_at_any_depth_but_faint_ones_in_it_are_found(noise, quality):
    grain = np.random.default_rng(0).normal(30.5, noise, TRUTH.shape)
    assert not ns.segment_objects(as_jpeg(grain, quality)).any()
    assert not ns.segment_objects(as_jpeg(grain, quality) * np.uint16(257)).any()
    assert f1(ns.segment_objects(as_jpeg(grain + 8 * (TRUTH > 0), quality)), TRUTH) > 0.8


@pytest.mark.parametrize("seed", range(4))
def test_the_disc_of_a_vignette_is_no_object(seed):
    light = 300 - 25 * (np.linspace(-1, 1, 256) ** 2 + np.linspace(-1, 1, 256)[:, None] ** 2)
    assert not ns.segment_objects(np.random.default_rng(seed).poisson(light).astype("u2")).any()
