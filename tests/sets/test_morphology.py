import numpy as np
import pytest
import scipy.io
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import napari_nearsets as ns
from napari_nearsets.io import figures


def random_case(seed):
    random = np.random.default_rng(seed)
    image = random.random((*random.integers(1, 30, 2), 3))
    description = ns.describe(image, window=int(random.integers(1, 5)))
    mask = random.random(image.shape[:2]) < 0.1
    mask[0, 0] = True
    return ns.quotient_set(description, levels=int(random.integers(1, 6))), mask


def test_figure_1_of_the_paper():
    quotient = ns.quotient_set(ns.describe(figures.octagon(), window=10, probes=["grey"]))
    assert quotient.table().tiles.tolist() == [0, 316, 24, 1260]


def test_figure_3_of_the_paper():
    image, core = figures.five_discs()
    quotient = ns.quotient_set(ns.describe(image, window=5, probes=["grey"]))
    other_centres = [90, 90, 330, 330], [90, 330, 90, 330]
    assert ns.dilate(quotient, core)[other_centres].all()
    assert not ns.dilate(quotient, core)[0, 0]
    assert np.array_equal(ns.erode(quotient, core) > 0, core)


@pytest.fixture(scope="module")
def horses(public_data):
    truth = scipy.io.loadmat(public_data / "horses" / "113044.mat")["groundTruth"]
    return public_data / "horses" / "113044.jpg", truth[0, 0]["Segmentation"][0, 0] == 3


@pytest.mark.parametrize("case", range(3))
def test_table_2_of_the_paper(horses, expected, case):
    known, (image, foal) = expected("horses")["cases"][case], horses
    description = ns.describe(image, window=known["window"], probes=known["probes"])
    quotient = ns.quotient_set(description, levels=known["levels"])
    segment = np.pad(foal, ((0, 0), (known["shift_right"], 0)))[:, : foal.shape[1]]
    assert quotient.count == known["classes"]
    assert np.count_nonzero(ns.dilate(quotient, segment)) == known["dilation_pixels"]
    assert ns.nsi(quotient, segment) == pytest.approx(known["nsi"], abs=0.005)


def test_over_represented_classes_do_not_flood_the_photograph(horses):
    quotient = ns.quotient_set(ns.describe(horses[0], window=2))
    assert 0.25 < np.mean(ns.dilate(quotient, horses[1], enrichment=1) > 0) < 0.35


@given(st.integers(0, 10**6))
def test_the_laws_of_morphology(seed):
    quotient, mask = random_case(seed)
    eroded, dilated = ns.erode(quotient, mask), ns.dilate(quotient, mask)
    assert np.array_equal(eroded, np.where(mask, dilated, 0))
    assert np.array_equal(dilated > 0, np.isin(quotient.labels, quotient.labels[mask]))
    assert np.array_equal(ns.dilate(quotient, dilated), dilated)
    shares = np.unique(eroded[mask], return_counts=True)[1] / mask.sum()
    assert ns.nsi(quotient, mask) == pytest.approx(scipy.stats.entropy(shares, base=2))
    assert ns.nsi(quotient, mask, entropy="pal") == pytest.approx(shares @ np.exp(1 - shares))


@pytest.mark.parametrize("levels", [3, 1000, None])
def test_classes_are_numbered_in_lexicographic_order(levels):
    image = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8)
    description = ns.describe(np.tile(image, (2, 1, 1)), window=3, probes="all")
    cut = description.table
    if levels:
        cut = np.minimum(np.floor(cut * levels + 1e-6), levels - 1)
    numbers = np.unique(cut, axis=0, return_inverse=True)[1].ravel() + 1
    assert np.array_equal(ns.quotient_set(description, levels=levels).tile_labels.ravel(), numbers)


@pytest.mark.parametrize("operation", [ns.dilate, ns.erode, ns.nsi])
def test_an_empty_or_misfit_segment_is_an_error(operation):
    quotient = ns.quotient_set(ns.describe(np.zeros((6, 8))))
    with pytest.raises(ValueError, match="segment is empty"):
        operation(quotient, np.zeros((6, 8), bool))
    with pytest.raises(ValueError, match="6 × 8 but the labels 8 × 6"):
        operation(quotient, np.ones((8, 6), bool))
