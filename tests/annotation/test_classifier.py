import json
import zipfile
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile
from scenes import balls, discs
from scipy import ndimage

import napari_nearsets as ns
from napari_nearsets.probes import registry

STORED = Path(__file__).with_name("version-1.nearsets")
IMAGE, TRUTH = discs(side=4)
OTHER, OTHER_TRUTH = discs(side=3, seed=1)


def strokes_on(truth, labels=(1, 3, 4, 7)):
    strokes = 2 * ndimage.binary_erosion(np.isin(truth, labels), iterations=3).astype(np.uint8)
    far = ndimage.distance_transform_edt(truth == 0) > 3
    strokes[..., 36:39, :][far[..., 36:39, :]] = 1
    return strokes


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


@pytest.fixture(scope="module")
def classifier():
    return ns.learn(IMAGE, strokes_on(TRUTH), names={1: "background", 2: "nucleus"})


def speckled(image):
    return np.where(np.random.default_rng(0).random(image.shape) < 0.001, 65535, image)


@pytest.mark.parametrize(
    "retake",
    [lambda at: at, lambda at: at * 5, lambda at: at // 4 + 900, lambda at: at / 7e3, speckled],
    ids=["same", "longer exposure", "bleached on a light ground", "floats", "hot pixels"],
)
def test_another_image_is_labelled_at_any_exposure(classifier, retake):
    assert iou(classifier.apply(retake(OTHER)) == 2, OTHER_TRUTH > 0) > 0.82


def test_an_empty_field_stays_empty(classifier):
    empty = np.random.default_rng(0).normal(600, 25, (90, 90)).astype(np.uint16)
    assert (classifier.apply(empty) == 1).all()
    assert not classifier.objects(empty).any()


def test_two_brightnesses_keep_their_scale():
    is_dim = (TRUTH > 0) & (TRUTH % 2 == 0)
    image, strokes = IMAGE + 700 * (TRUTH % 2), strokes_on(TRUTH, range(1, 10))
    strokes[(strokes == 2) & is_dim] = 3
    both = ns.learn(image, strokes)
    assert both.keeps_scale
    assert "keeps its own scale" in str(both)
    assert iou(both.apply(OTHER) == 3, OTHER_TRUTH > 0) > 0.75


def test_probabilities_sum_to_one_and_agree_with_the_labels(classifier):
    probabilities = classifier.probabilities(OTHER)
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, atol=1e-5)
    assert (
        np.mean(classifier.labels[probabilities.argmax(axis=0)] == classifier.apply(OTHER)) > 0.99
    )


def test_a_lazy_image_gives_the_same(classifier):
    lazy = classifier.apply(da.from_array(OTHER, 50))
    np.testing.assert_array_equal(lazy.compute(), classifier.apply(OTHER))


def test_a_stroke_in_the_wrong_label_is_pointed_out_and_does_little_harm():
    strokes = strokes_on(TRUTH, range(1, 12))
    clean = ns.Propagator(IMAGE).fill(strokes, mode="everywhere")
    assert not clean.contradictions
    strokes[(strokes == 2) & (TRUTH == 4)] = 1
    fill = ns.Propagator(IMAGE).fill(strokes, mode="everywhere")
    assert [(at.label, TRUTH[at.position]) for at in fill.contradictions] == [(1, 4)]
    assert iou(fill.to_array() == 2, clean.to_array() == 2) > 0.9


def test_the_strokes_choose_the_scale():
    rng, strokes = np.random.default_rng(0), np.zeros((160, 160), np.uint8)
    noise = rng.normal(size=strokes.shape)
    coarse = ndimage.gaussian_filter(noise, 3)
    textures = np.where(np.arange(160) < 80, ndimage.gaussian_filter(noise, 2) * 0.66, coarse)
    strokes[10::30, 10:60], strokes[10::30, 100:150] = 1, 2
    lines = np.zeros(strokes.shape)
    lines[:, 5::12] = 1
    thin = np.where(np.arange(160)[:, None] % 40 < 10, 1 + lines, 0).astype(np.uint8)
    assert ns.learn(textures, strokes).window > 2 * ns.learn(lines + 0.1 * noise, thin).window


def test_dabs_and_one_distant_stroke_do_not_swell_the_objects():
    image, truth = (np.pad(at, ((0, 60), (0, 0)), "median") for at in discs(noise=0.15))
    strokes = 2 * ndimage.binary_erosion(np.isin(truth, [3, 4, 9]), iterations=5).astype(np.uint8)
    image[-60:] += np.random.default_rng(0).integers(0, 20, image[-60:].shape, np.uint16)
    strokes[-20:-16, 50:110] = 1
    assert iou(ns.propagate(image, strokes, mode="everywhere") == 2, truth > 0) > 0.7


@pytest.mark.parametrize("third_label", [False, True])
def test_dim_and_bright_objects_are_outlined_at_half_their_height(third_label):
    y, x = np.indices((80, 240))
    numbers = (np.hypot(y - 40, x % 80 - 40) < 12) * (1 + x // 80)
    image = ndimage.gaussian_filter(np.array([0, 350, 700, 1000.0])[numbers], 2.5)
    image += np.random.default_rng(0).normal(100, 5, image.shape)
    strokes = np.zeros(image.shape, np.uint8)
    strokes[8:11, 10:230], strokes[39:42, 34:47], strokes[39:42, 194:207] = 1, 2, 2
    if third_label:
        image[70:], strokes[74:77, 10:230] = -300, 3
    found = ns.propagate(image, strokes, mode="everywhere") == 2
    areas = [found[:, start : start + 80].sum() / (numbers == 1).sum() for start in (0, 80, 160)]
    assert areas == pytest.approx([1, 1, 1], abs=0.15)


def test_strokes_on_one_plane_fill_a_volume():
    volume, truth = balls()
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[6, 14:16, 10:20], strokes[6, 27:30, 3:-3] = 2, 1
    found = ns.learn(volume, strokes, spacing=(2.5, 1, 1)).apply(volume, spacing=(2.5, 1, 1))
    assert iou(found == 2, truth > 0) > 0.7


def test_a_saved_classifier_gives_the_same_and_learns_on(classifier, tmp_path):
    classifier.save(tmp_path / "a.nearsets")
    loaded = ns.load_classifier(tmp_path / "a.nearsets")
    assert (loaded.names, loaded.fingerprint) == (classifier.names, classifier.fingerprint)
    np.testing.assert_array_equal(loaded.probabilities(OTHER), classifier.probabilities(OTHER))
    more = [at.updated(OTHER, strokes_on(OTHER_TRUTH)) for at in (classifier, loaded)]
    assert len(more[1].examples) == 2
    assert more[0].fingerprint == more[1].fingerprint != classifier.fingerprint
    assert classifier.named({1: "other"}).fingerprint != classifier.fingerprint
    np.testing.assert_array_equal(*(at.probabilities(IMAGE) for at in more))


def test_a_file_of_version_1_opens():
    """It was saved from `classifier`. Never write it again: it stands for users' files."""
    stored = ns.load_classifier(STORED)
    assert stored.names == {1: "background", 2: "nucleus"}
    for own in (stored, stored.with_examples("none", None)):
        assert iou(own.apply(OTHER) == 2, OTHER_TRUTH > 0) > 0.82


def newer(path):
    arrays = dict(np.load(STORED))
    arrays["header"] = json.dumps(json.loads(str(arrays["header"])) | {"version": 3})
    with path.open("wb") as file:
        np.savez(file, **arrays)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (newer, "newer"),
        (lambda path: path.write_bytes(STORED.read_bytes()[:-200]), "damaged"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "no classifier"),
        (lambda path: None, "No such file"),
    ],
)
def test_a_bad_file_names_the_cause(write, message, tmp_path):
    write(tmp_path / "a.nearsets")
    with pytest.raises(ns.InputError, match=message):
        ns.load_classifier(tmp_path / "a.nearsets")


def test_channels_go_by_name_and_another_kind_of_image_is_refused():
    def picture(bands, names, spacing=0.3):
        stack = np.stack(bands)
        return ns.as_picture(
            stack, axes="cyx", channel_names=names, spacing=(spacing,) * 2, unit="µm"
        )

    noise = discs(side=4, seed=5)[0].T
    own = ns.learn(picture([IMAGE, noise], ["DAPI", "GFP"]), strokes_on(TRUTH, range(12)))
    np.testing.assert_array_equal(
        own.apply(picture([noise, IMAGE], ["gfp", "dapi"])),
        own.apply(picture([IMAGE, noise], ["DAPI", "GFP"])),
    )
    for image, message in (
        (IMAGE, "2 channels"),
        (picture([IMAGE, noise], ["DAPI", "RFP"]), "RFP"),
        (picture([IMAGE, noise], ["DAPI", "GFP"], 0.65), "pixel size"),
    ):
        with pytest.raises(ns.InputError, match=message):
            own.apply(image)


NOISE = np.random.default_rng(0).integers(1, 2000, (2, *IMAGE.shape)).astype(IMAGE.dtype)
NAMED = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI", "RFP"]}}
IN_CHANNELS = np.stack([NOISE[0], IMAGE, NOISE[1]])


@pytest.mark.parametrize(
    ("pixels", "tags", "channels"),
    [
        (IN_CHANNELS, {"ome": True, "metadata": NAMED}, ["DAPI"]),
        (IN_CHANNELS, {"ome": True, "metadata": NAMED}, [1]),
        (IN_CHANNELS, {"imagej": True, "metadata": {"axes": "CYX"}}, [1]),
        (IN_CHANNELS, {"imagej": True, "metadata": {"axes": "CYX"}}, [1, 2, 0]),
        (np.stack([IMAGE, *NOISE], -1), {"photometric": "rgb"}, ["red"]),
    ],
)
def test_chosen_channels_are_chosen_again_in_a_whole_file(pixels, tags, channels, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, **tags)
    learned = ns.learn(path, strokes_on(TRUTH), channels=channels)
    learned.save(tmp_path / "a.nearsets")
    expected = learned.apply(path, channels=channels)
    assert iou(expected == 2, TRUTH > 0) > 0.75
    for classifier in (learned, ns.load_classifier(tmp_path / "a.nearsets")):
        np.testing.assert_array_equal(classifier.apply(path), expected)


def test_another_version_of_a_probe_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "_probes", dict(registry._probes))
    ns.register_probe("mine", np.mean, version="1")
    learned = ns.learn(IMAGE, strokes_on(TRUTH), probes="mine")
    learned.save(path := tmp_path / "a.nearsets")
    ns.register_probe("mine", np.mean, help="Other words", version="1")
    assert ns.load_classifier(path).fingerprint == learned.fingerprint
    ns.register_probe("mine", np.std, version="2")
    for use in (lambda: ns.load_classifier(path), lambda: learned.apply(IMAGE)):
        with pytest.raises(ns.InputError, match=r"mine version 1.*mine version 2"):
            use()


def test_a_probe_without_a_version_may_be_registered_again(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "_probes", dict(registry._probes))
    ns.register_probe("mine", np.mean)
    learned = ns.learn(IMAGE, strokes_on(TRUTH), probes="mine")
    learned.save(tmp_path / "a.nearsets")
    labels, fingerprint = learned.apply(OTHER), learned.fingerprint
    ns.register_probe("mine", np.mean)
    loaded = ns.load_classifier(tmp_path / "a.nearsets")
    np.testing.assert_array_equal(loaded.apply(OTHER), labels)
    assert loaded.fingerprint != fingerprint


def test_strokes_replace_only_those_on_the_same_image(tmp_path):
    first, moved, second = (tmp_path / day / "a.tif" for day in ("day1", "moved", "day2"))
    for path, image in ((first, IMAGE), (moved, IMAGE), (second, IMAGE[::-1])):
        path.parent.mkdir()
        tifffile.imwrite(path, image)
    strokes = strokes_on(TRUTH)
    ns.learn(first, strokes).save(tmp_path / "a.nearsets")
    loaded = ns.load_classifier(tmp_path / "a.nearsets")
    both = loaded.updated(second, np.choose(strokes, [0, 1, 3])[::-1])
    assert (list(both.examples), both.labels.tolist()) == (["a.tif", "a.tif (2)"], [1, 2, 3])
    assert both.updated(second, strokes[::-1]).labels.tolist() == [1, 2]
    assert both.updated(moved, np.choose(strokes, [0, 1, 4])).labels.tolist() == [1, 3, 4]
    assert "day1" not in str(np.load(tmp_path / "a.nearsets")["header"])
    with pytest.raises(ns.InputError, match="two labels"):
        loaded.updated(first, strokes == 1)


def test_strokes_on_a_classifier_s_fill_keep_their_label_and_count_nearby(classifier):
    strokes = 1 * ndimage.binary_erosion(OTHER_TRUTH == 1, iterations=3)
    plain, fill = classifier.fill(OTHER), classifier.fill(OTHER, strokes)
    assert (fill.to_array()[strokes > 0] == 1).all()
    box = tuple(slice(0, length) for length in OTHER.shape)
    np.testing.assert_array_equal(plain.probability(2, box), classifier.probabilities(OTHER)[1])
    before, after = (one.probability(1, box)[OTHER_TRUTH == 1].mean() for one in (plain, fill))
    assert after > before
    with pytest.raises(ns.InputError, match="label 5"):
        fill.probability(5, box)


@pytest.mark.parametrize("gain", [3, 10])
def test_one_very_bright_object_does_not_make_the_others_background(gain):
    image, truth = discs(side=7, noise=0.025)
    strokes = np.where(ndimage.binary_erosion((truth > 0) & (truth < 4), iterations=3), 2, 0)
    strokes[36:39][ndimage.distance_transform_edt(truth == 0)[36:39] > 3] = 1
    brighter = image + 500 * (gain - 1) * ndimage.gaussian_filter(1.0 * (truth == 9), 0.8)
    labels = ns.learn(image, strokes).apply(brighter.astype(np.uint16))
    assert np.mean(labels[(truth > 0) & (truth != 9)] == 2) > 0.8
    assert np.mean(labels[truth == 0] == 2) < 0.02
