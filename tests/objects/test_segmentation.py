import dask.array as da
import numpy as np
import pytest
from PIL import Image
from scenes import balls, discs, f1
from scipy import ndimage

import napari_nearsets as ns
from napari_nearsets.objects import segmentation
from napari_nearsets.objects.field import Field
from napari_nearsets.objects.fragments import fragments_of

IMAGE, TRUTH = discs(side=4)
NOISE = np.random.default_rng(0)
EMPTY = {
    "blank": np.zeros((60, 60)),
    "one pixel": np.ones((1, 1)),
    "read noise": NOISE.normal(100, 3, (200, 200)).astype(np.uint16),
    "few photons": NOISE.poisson(0.2, (200, 200)).astype(np.uint16),
    "uneven light": NOISE.normal(np.linspace(100, 160, 200), 3, (200, 200)),
}


@pytest.mark.parametrize("radius", [1.6, 7, 70])
@pytest.mark.parametrize("sign", [1, -1], ids=["bright", "dark"])
def test_objects_of_any_size_are_found_with_no_strokes(radius, sign):
    image, truth = discs(radius, side=2 if radius > 10 else 5, pairs=radius > 2)
    found = ns.segment_objects(sign * image.astype(float))
    assert f1(found, truth) == 1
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
    for share in (0.2, 0.5, 0.7) * (name != "uneven light"):  # a click takes the slope's top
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


@pytest.mark.parametrize("lazy", [False, True])
def test_no_object_is_cut_or_doubled_at_a_seam(monkeypatch, lazy):
    monkeypatch.setattr(segmentation, "_BLOCK_SIDE", 100)
    image, truth = discs(radius=5, side=11)
    found = ns.segment_objects(da.from_array(image, 64) if lazy else image)
    assert isinstance(found, da.Array) == lazy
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


def test_heights_that_round_alike_make_one_fragment():
    """In double precision they once made pixels climb to each other for ever."""
    field = Field(np.full((30, 30), 0.7, np.float32), (1.0, 1.0), np.float64(3.3))
    assert len(fragments_of(field, np.pad(np.ones((28, 28), bool), 1))[1].sizes) == 1


def test_real_nuclei_that_nothing_was_fitted_on(public_data):
    folder, scores = public_data / "micrographs/nuclei", []
    for path in sorted((folder / "images").iterdir())[1::108]:
        truth = np.array(Image.open(folder / "labels" / path.name))
        scores.append(f1(ns.segment_objects(path), truth))
        assert (
            ns.evaluate(path, truth).expected_f1 > ns.evaluate(path, truth % 2 * truth).expected_f1
        )
    assert np.mean(scores) > 0.85
