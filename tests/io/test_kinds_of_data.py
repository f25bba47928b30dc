import dask.array
import numpy as np
import pytest
import skimage.data
import xarray
import zarr

import napari_nearsets as ns
from napari_nearsets.core.sampling import inspected
from napari_nearsets.io.sources import looks_like_labels
from napari_nearsets.probes import description as describing

PHOTO = skimage.data.chelsea()[:90, :130]
GREY = skimage.data.coins()[:90, :130]


def values(image, **options):
    return ns.describe(image, probes=options.pop("probes", "all"), **options).values


@pytest.mark.parametrize(
    "same",
    [
        PHOTO / 255,
        (PHOTO / 255).astype(np.float32),
        PHOTO.astype(np.uint16) * 257,
        (PHOTO.astype(np.uint16) * 257).astype(">u2"),
        np.dstack([PHOTO, np.full(PHOTO.shape[:2], 255, np.uint8)]),
        np.asfortranarray(PHOTO),
        xarray.DataArray(PHOTO),
    ],
)
def test_the_same_picture_in_another_type(same):
    np.testing.assert_allclose(values(same), values(PHOTO), atol=1e-6)


@pytest.mark.parametrize(
    "image", [GREY.astype(np.uint16) * 16, GREY.astype(np.int16) - 200, GREY * -3.5]
)
def test_other_data_is_scaled_by_percentiles(image):
    assert ns.as_picture(image).ranges[0] == pytest.approx(
        np.percentile(image, [0.1, 99.9]), abs=0.01 * np.ptp(image)
    )


def test_one_bright_pixel_in_a_large_flat_image_is_not_lost_by_sampling():
    image = np.zeros((2000, 2000), np.int32)
    image[1001, 1001] = 7
    assert ns.as_picture(image).ranges == ((0, 7),)


def test_a_dim_image_with_hot_pixels_gives_useful_classes():
    random = np.random.default_rng(0)
    cells = np.kron(random.random((10, 10)) < 0.3, np.ones((20, 20), bool))
    image = random.poisson(100 + 80 * cells).astype(np.uint16)
    image.flat[random.integers(image.size, size=10)] = 65535
    labels = ns.quotient_set(ns.describe(image)).labels
    assert not set(labels[cells]) & set(labels[~cells])


def test_missing_pixels_get_label_0_and_the_rest_of_their_tile_counts():
    image = GREY / 255
    image[:10, :15], image[50, 50] = np.nan, np.inf
    description = ns.describe(image, probes="all")
    assert np.isnan(description.values[0, 0]).all()
    assert np.isfinite(description.table[1:]).all()
    assert description.values[0, 1, 0] == pytest.approx(image[:10, 15:20].mean())
    assert np.array_equal(ns.quotient_set(description).labels == 0, ~np.isfinite(image))
    transparent = np.dstack([*[GREY] * 3, np.isfinite(image) * np.uint8(255)])
    np.testing.assert_allclose(values(transparent), description.values, atol=1e-9)


def test_a_gap_makes_no_edge_or_shape():
    image = np.full((40, 40), 0.8)
    image[12:25, 12:25] = np.nan
    assert np.nanmax(values(image, probes=["edge_count", "shape", "glcm_contrast"])) == 0


def test_channels_each_get_the_grey_probes_and_their_own_range():
    channels = np.stack([GREY * 2.0, GREY[::-1] * 50.0, GREY + 3.0, GREY * 7.0, GREY * 9.0])
    description = ns.describe(channels, channel_axis=0, probes=["grey", "shannon"])
    assert description.probes[:3] == ("grey:0", "shannon:0", "grey:1")
    alone = values(channels[1], probes=["grey", "shannon"])
    np.testing.assert_array_equal(description.values[..., 2:4], alone)
    with pytest.raises(ValueError, match="needs colour"):
        ns.describe(channels, channel_axis=0, probes="luv_u")


def test_a_stack_has_one_range_and_one_set_of_classes():
    stack = np.stack([GREY, GREY // 2, GREY]).astype(np.int16)
    quotient = ns.quotient_set(ns.describe(stack))
    assert quotient.labels.shape == stack.shape
    assert np.array_equal(quotient.labels[0], quotient.labels[2])
    assert quotient.labels[1].max() < quotient.labels[0].max()


@pytest.mark.parametrize("kind", ["dask", "zarr", "xarray"])
def test_lazy_data_gives_equal_values_and_lazy_labels(kind, monkeypatch):
    monkeypatch.setattr(describing, "_BLOCK_SIDE", 20)
    monkeypatch.setattr(describing, "READ_SIDE", 25)
    image = PHOTO * 3.0
    image[30:50, 35:45] = np.nan
    lazy = dask.array.from_array(image, chunks=(32, 32, 3))
    lazy = {"dask": lazy, "xarray": xarray.DataArray(lazy), "zarr": zarr.array(image)}[kind]
    ours, loaded = (ns.describe(at, window=7, probes="all") for at in (lazy, image))
    np.testing.assert_array_equal(ours.values, loaded.values)
    mask = np.tri(90, 130, dtype=bool)
    dilated = ns.dilate(ns.quotient_set(ours), mask)
    assert isinstance(dilated, dask.array.Array)
    np.testing.assert_array_equal(dilated, ns.dilate(ns.quotient_set(loaded), mask))


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (1, 1, 3), (7, 9)])
@pytest.mark.parametrize("value", [np.uint8(0), np.uint16(900), np.float32(-4), True])
def test_tiny_and_constant_images_are_one_class_and_like_themselves(shape, value):
    image = np.full(shape, value)
    description = ns.describe(image, window=100, probes="all")
    assert np.isfinite(description.values).all()
    assert (ns.quotient_set(description).labels == 1).all()
    assert ns.compare(image, image).score == 1


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((0, 5)), "empty"),
        ([GREY, GREY[::2]], "pass the level"),
        (np.zeros(5), "height and a width"),
        (np.zeros((5, 5), complex), "real numbers"),
        (np.broadcast_to(np.uint8(1), (300_000, 300_000)), "limit is .* window .* of 15"),
    ],
)
def test_what_is_no_image_is_refused(image, message):
    with pytest.raises(ValueError, match=message):
        ns.describe(image)


def test_lazy_grey_in_three_equal_bands_is_grey():
    lazy = zarr.array(np.dstack([GREY] * 3), chunks=(32, 32, 3))
    np.testing.assert_array_equal(ns.describe(lazy).values, ns.describe(GREY).values)


def test_the_range_of_an_enormous_image_comes_from_patches_all_over_it():
    ramp = np.broadcast_to(np.arange(100_000, dtype=np.int32), (100_000, 100_000))
    assert ns.as_picture(ramp).ranges[0] == pytest.approx((0, 100_000), abs=7000)


def test_labels_are_told_from_images_even_from_a_nearly_black_one():
    photons = np.random.default_rng(0).poisson(0.02 + (GREY > 200))
    assert not any(
        map(looks_like_labels, (GREY, photons, np.zeros((9, 9), int), 1.0 * (GREY > 99)))
    )
    assert all(map(looks_like_labels, (GREY > 140, np.stack([GREY > 140] * 50) * 7)))


@pytest.mark.parametrize("start", [3, 10, 44])
def test_a_brief_event_in_a_long_stack_is_within_its_range(start):
    frames = np.random.default_rng(0).normal(0.2, 0.02, (60, 40, 40))
    frames[start : start + 3, 10:30, 10:30] += 6
    assert ns.as_picture(frames).ranges[0][1] > 6


def test_a_blank_stack_of_huge_planes_is_inspected_in_blocks():
    for _, rows, columns in inspected((40, 20_000, 20_000)):
        assert max(rows.stop - rows.start, columns.stop - columns.start) <= 2048
