"""What must not change a result: type, gain, offset and saturated specks."""

import numpy as np
import pytest
import skimage
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_nearsets as ns

Y, X = np.indices((96, 96))
NUMBERS = np.where(np.hypot(Y % 32 - 16, X % 32 - 16) < 9, 1 + Y // 32 * 3 + X // 32, 0)
CELLS = NUMBERS > 0
STROKES = np.zeros(CELLS.shape, np.uint8)
STROKES[31:34, 5:90], STROKES[15:18, 10:23] = 1, 2
SPECK = np.s_[60:68, 60:68]

JOBS = {
    "regions": lambda image: ns.propagate(image, STROKES),
    "everywhere": lambda image: ns.propagate(image, STROKES, mode="everywhere"),
    "wand": lambda image: ns.Wand(image).select(16, 16, connected=False),
    "mean shift": lambda image: (found := ns.mean_shift(image)) == found[0, 0],
}


def field(ground=100, contrast=400, noise=10, seed=0, cells=CELLS):
    clean = ground + contrast * ndimage.gaussian_filter(cells * 1.0, 1)
    return np.random.default_rng(seed).normal(clean, noise).round().clip(0).astype(np.uint16)


def score(x, y):
    return ns.compare(x, y, measures="nnm").score


@st.composite
def retyped(draw):
    """A dim field, and the same in another type, gain and offset, perhaps with a speck."""
    image = field(seed=draw(st.integers(0, 999)))
    gain, offset, dtype = draw(
        st.sampled_from(
            [
                (1 / 65535, 0, "f8"),
                (1e-9, 0, "f4"),
                (40, 9000, "u2"),
                (3, -2000, "i2"),
                (7, 1e6, "i4"),
            ]
        )
    )
    other = image * float(gain) + offset
    if draw(st.booleans()):
        other[SPECK] = np.iinfo(dtype).max if dtype[0] != "f" else 1
    return image, other.astype(dtype)


@pytest.mark.parametrize("job", JOBS)
@settings(max_examples=10)
@given(retyped())
def test_labels_follow_what_the_image_shows(job, pair):
    differs = np.not_equal(*map(JOBS[job], pair))
    differs[56:72, 56:72] = False
    assert differs.mean() < 0.01


@settings(max_examples=10)
@given(retyped())
def test_scores_follow_what_the_image_shows(pair):
    plain, other = (ns.evaluate(image, NUMBERS).segments.nsi[1:] for image in pair)
    np.testing.assert_allclose(other, plain, atol=0.15)


def test_scattered_specks_leave_the_range_alone():
    image, specked = field(), field()
    specked.flat[np.random.default_rng(0).choice(image.size, image.size // 100)] = 65535
    plain, other = (ns.as_picture(at).stretched().ranges[0] for at in (image, specked))
    assert other == pytest.approx(plain, abs=2)


def test_objects_as_sparse_as_specks_are_not_clipped():
    cells = np.pad(NUMBERS == 1, 100)
    assert cells.mean() < 0.005
    assert ns.as_picture(field(cells=cells)).stretched().ranges[0][1] > 490


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_no_range_jumps_as_the_gain_or_a_speck_grows(dtype):
    def span(image):
        return np.ptp(ns.as_picture(image.astype(dtype)).ranges[0])

    unit = 1 if dtype == "u2" else 1 / 65535
    by_gain = [span(field() * gain * unit) for gain in np.geomspace(1, 110, 200)]
    sizes = np.arange(0, 600, 2)
    by_speck = [span(np.where(size > Y * 96 + X, 65535, field()) * unit) for size in sizes]
    for spans in (by_gain, by_speck):
        assert np.abs(np.diff(np.log(spans))).max() < 0.25


@pytest.mark.parametrize(
    "change",
    [skimage.img_as_float, skimage.img_as_uint, np.float32, np.uint16, np.int32],
)
@pytest.mark.parametrize("image", [skimage.data.coins(), field(4, 16, 1.5).astype(np.uint8)])
def test_an_image_is_the_same_as_its_copy_in_another_type(image, change):
    assert score(image, change(image)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("offset", [0, 30_000])
def test_unlike_dim_images_stay_unlike_in_any_type(offset):
    cells = field(offset + 100, 1000)
    gravel = offset + 100 + 4 * skimage.data.gravel()[:96, :96].astype(np.uint16)
    assert score(cells, gravel) < 0.6
    assert score(cells / 65535, gravel / 65535) == pytest.approx(score(cells, gravel), abs=0.01)


def test_images_that_were_read_compare_as_their_arrays_do(tmp_path):
    images = {tmp_path / "dim.tif": field(), tmp_path / "bright.tif": field() * 3}
    for path, image in images.items():
        tifffile.imwrite(path, image)
    assert score(*map(ns.read_image, images)) == score(*images.values()) < 0.7
