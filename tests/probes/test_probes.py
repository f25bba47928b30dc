import numpy as np
import plain_probes
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

import napari_nearsets as ns
from napari_nearsets.probes import registry

PHOTO = skimage.data.astronaut()


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_probes", dict(registry._probes))


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 45), st.integers(0, 400))
def test_all_probes_equal_a_plain_loop_at_any_shape(height, width, window, corner):
    crop = PHOTO[corner : corner + height, corner : corner + width]
    values = ns.describe(crop, window=window, probes="all").values
    np.testing.assert_allclose(values, plain_probes.describe(crop, window), atol=1e-5)


def test_blocks_leave_no_seams():
    values = ns.describe(PHOTO, window=23, probes="all").values
    np.testing.assert_allclose(values, plain_probes.describe(PHOTO, 23), atol=1e-5)


def test_a_value_does_not_depend_on_its_company_and_order_is_kept():
    everything = ns.describe(PHOTO[:60, :70], probes="all")
    for k, name in enumerate(everything.probes):
        pair = ns.describe(PHOTO[:60, :70], probes={"pal": 3, name: 2})
        assert pair.probes[0] == "pal"
        assert np.array_equal(pair.values[..., -1], everything.values[..., k])


def test_named_sets():
    assert len(ns.describe(PHOTO[:9], probes="near18").probes) == 18
    assert ns.describe(PHOTO[:9], probes="near18").diameter == pytest.approx(18**0.5)
    assert ns.describe(PHOTO[:9], probes={"grey": 3, "luv_u": 4}).diameter == 5


def test_colour_probes_accept_a_grey_image():
    grey = skimage.data.camera()[:50, :50]
    found = ns.describe(grey, probes="all").values
    np.testing.assert_allclose(found, plain_probes.describe(np.dstack([grey] * 3), 10), atol=1e-5)


def test_edge_scale_is_a_parameter():
    grey = skimage.data.camera() / 255
    found = ns.describe(grey, window=1, probes="edge_count", parameters={"edge": {"scale": 2.5}})
    assert np.array_equal(found.values[..., 0], plain_probes.edges(grey, 2.5)[0])


@pytest.mark.parametrize(("angle", "contrast"), [(0, 1), (45, 0), (90, 1), (135, 0)])
def test_cooccurrence_angles_on_a_chessboard(angle, contrast):
    board = np.indices((6, 6)).sum(axis=0) % 2 == 0
    found = ns.describe(board, probes="glcm_contrast", parameters={"glcm": {"angle": angle}})
    assert found.values.item() == contrast


def test_a_registered_probe_gets_scaled_tiles_and_is_clipped(own_registry):
    ns.register_probe("twice_the_most", lambda tile: 2 * tile.max())
    image = np.array([[0, 51, 255]], np.uint8)
    assert ns.describe(image, window=2, probes="twice_the_most").values.ravel().tolist() == [0.4, 1]
    with pytest.raises(ValueError, match="taken"):
        ns.register_probe("grey", np.mean)
    ns.register_probe("broken", lambda tile: 1 / 0)
    with pytest.raises(ValueError, match="'broken' failed"):
        ns.describe(image, probes="broken")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probes": ["gray"]}, "no probe 'gray'. Did you mean 'grey'"),
        ({"probes": []}, "at least one"),
        ({"probes": {"grey": -1}}, "weight"),
        ({"window": 0}, "window"),
        ({"window": 2.5}, "window"),
        ({"probes": "edge_count", "parameters": {"edge": {"sigma": 2}}}, "scale, threshold"),
        ({"value_range": (5, 5)}, "value range"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ns.describe(PHOTO, **options)
