from dataclasses import dataclass

import dask.array
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import draw
from skimage.io import imread

import napari_nearsets as ns
from napari_nearsets.core.grid import tile_means
from napari_nearsets.objects.splitting import split_objects
from napari_nearsets.probes import registry

MODES = ["regions", "everywhere"]
both_modes = pytest.mark.parametrize("mode", MODES)


def iou(found, true):
    return (found & true).sum() / (found | true).sum()


def test_regions_fill_only_the_painted_disc_to_the_pixel(discs):
    image, numbers, scribbles = discs
    assert (ns.propagate(image, scribbles, window=6) != (numbers == 1) + 1).sum() < 10


def test_everywhere_fills_every_disc(discs):
    image, numbers, scribbles = discs
    assert iou(ns.propagate(image, scribbles, mode="everywhere") == 2, numbers > 0) > 0.98


def test_everywhere_finds_the_other_coins():
    coins = skimage.data.coins()
    scribbles = np.zeros(coins.shape, np.uint8)
    scribbles[52:55, 32:58] = scribbles[258:261, 228:262] = 2
    scribbles[88:91, 20:360] = 1
    sizes = np.bincount(split_objects(ns.propagate(coins, scribbles, mode="everywhere")).ravel())
    assert len(sizes) - 1 == 24
    assert 900 < sizes[1:].min() < sizes[1:].max() < 3500


@both_modes
def test_textures_of_one_brightness_are_told_apart(mode):
    brick, grass = (t[:256, :256] / 1.0 for t in (skimage.data.brick(), skimage.data.grass()))
    brick, grass = (0.5 + 0.1 * (t - t.mean()) / t.std() for t in (brick, grass))
    truth = np.broadcast_to(np.arange(256) >= 100, (256, 256))
    scribbles = np.zeros((256, 256), np.uint8)
    for x in range(20, 50):
        scribbles[20 + 7 * (x - 20) :, x][:8] = 1
    scribbles[20:230, 225:228] = 2
    labels = ns.propagate(np.where(truth, grass, brick).clip(0, 1), scribbles, mode=mode)
    assert iou(labels == 2, truth) > 0.85


@both_modes
def test_small_cells_survive_on_a_large_image(mode):
    random = np.random.default_rng(0)
    cells, scribbles = np.zeros((2, 2048, 2048), np.uint8)
    for y, x in np.mgrid[200:2000:300, 200:2000:300].reshape(2, -1).T + random.integers(
        8, size=(36, 2)
    ):
        cells[draw.disk((y, x), 10)] = 1
        scribbles[y, x - 3 : x + 4] = 2 * (mode == "regions" or y < 300)
    scribbles[50:53, 100:900] = 1
    image = (50 + 100 * cells + random.normal(0, 10, cells.shape)).clip(0).astype(np.uint8)
    assert iou(ns.propagate(image, scribbles, mode=mode) == 2, cells > 0) > 0.93


@given(st.integers(0, 9999), st.integers(1, 30), st.integers(1, 30), st.integers(1, 40))
def test_any_image_gets_only_painted_labels_and_keeps_its_strokes(seed, height, width, window):
    random = np.random.default_rng(seed)
    image = random.random((height, width, 3)) * (seed % 3 > 0)
    scribbles = random.choice([0, 5, 300, 2**40], (height, width), p=[0.85, 0.05, 0.05, 0.05])
    scribbles[0, 0] = 5
    before = scribbles.copy()
    labels = ns.propagate(image, scribbles, window=window, mode=MODES[seed % 2])
    np.testing.assert_array_equal(scribbles, before)
    np.testing.assert_array_equal(labels[before > 0], before[before > 0])
    assert set(labels.ravel()) == set(before.ravel()) - {0}


def test_thousands_of_labels_each_keep_their_own_object():
    y, x = np.indices((960, 960))
    numbers = 2 + y // 20 * 48 + x // 20
    from_centre = np.hypot(y % 20 - 10, x % 20 - 10)
    image = np.random.default_rng(0).normal(np.where(from_centre < 7, 180, 40), 5)
    scribbles = np.where(from_centre < 2, numbers, (y % 20 == 0).astype(int))
    labels = ns.propagate(image, scribbles, window=3)
    assert (labels == np.where(from_centre < 7, numbers, 1)).mean() > 0.95


def test_on_a_constant_image_each_label_takes_its_side():
    scribbles = np.zeros((60, 90), np.uint8)
    scribbles[30, 5], scribbles[30, 84] = 1, 2
    labels = ns.propagate(np.full((60, 90), 7, np.uint8), scribbles)
    assert (labels[:, :40] == 1).all()
    assert (labels[:, 50:] == 2).all()


@both_modes
def test_missing_pixels_get_no_label_and_stop_nothing(discs, mode):
    image, numbers, scribbles = discs
    image = image / 255
    image[120:131] = image[70:73, 40:45] = np.nan
    labels = ns.propagate(image, scribbles, mode=mode)
    np.testing.assert_array_equal(labels == 0, np.isnan(image))
    assert (labels[131:] == 1).all()
    assert (labels[numbers == 1] == 2).mean() > 0.97
    nothing = ns.propagate(np.full(image.shape, np.nan), scribbles, mode=mode)
    np.testing.assert_array_equal(nothing, scribbles)


@both_modes
@pytest.mark.parametrize("kind", ["dim", "12 bits", "channels", "colour"])
def test_kinds_of_image(discs, mode, kind):
    image, numbers, scribbles = discs
    random, options = np.random.default_rng(1), {}
    if kind == "dim":
        image = image // 16
    elif kind == "12 bits":
        image = image.astype(np.uint16) + 100
        image[140, 5] = 60_000
    elif kind == "channels":
        image = np.stack([*random.integers(99, size=(3, *image.shape)), image])
        options = {"channel_axis": 0}
    else:
        image = np.stack([image, 240 - image, np.full_like(image, 90)], axis=-1)
    labels = ns.propagate(image, scribbles, mode=mode, **options)
    assert iou(labels == 2, numbers == 1 if mode == "regions" else numbers > 0) > 0.93


@both_modes
@pytest.mark.parametrize("planes", [(12,), (3, 4)])
def test_strokes_on_one_plane_fill_a_stack(mode, planes):
    drift = np.indices(planes).sum(axis=0)[..., None, None]
    y, x = np.mgrid[:80, :120]
    moving, other = np.hypot(y - 40, x - 25 - 2 * drift) < 14, np.hypot(y - 40, x - 100) < 12
    image = 0.2 + 0.5 * (moving | other) + np.random.default_rng(0).normal(0, 0.02, moving.shape)
    scribbles = np.zeros(image.shape, np.uint8)
    first = scribbles[(0,) * len(planes)]
    first[39:42, 18:32], first[5:8, 10:110] = 2, 1
    if mode == "everywhere":  # a thing that moves is no volume
        image = ns.as_picture(image, axes="qtyx"[-image.ndim :])
    labels, expected = ns.propagate(image, scribbles, mode=mode), moving | other
    if mode == "regions":  # later time points have no strokes, and go by looks
        painted_volume = (0,) * (len(planes) - 1)
        expected[painted_volume] = moving[painted_volume]
    assert iou(labels == 2, expected) > 0.95


@both_modes
def test_lazy_images_are_read_in_blocks_and_give_the_same(discs, mode):
    image, scribbles = (np.tile(at[:100], (1, 20)) for at in discs[::2])
    sizes = []

    class Store:
        shape, dtype, ndim, chunks = image.shape, image.dtype, 2, (100, 500)

        def __getitem__(self, index):
            sizes.append(image[index].size)
            return image[index]

    fill = ns.Propagator(Store()).fill(dask.array.from_array(scribbles, 700), mode=mode)
    labels = fill.to_array()
    sizes.clear()
    labels[:, :50].compute()
    assert sum(sizes) < image.size * 0.6
    np.testing.assert_array_equal(labels, ns.propagate(image, scribbles, mode=mode))


def test_any_part_of_a_fill_is_drawn_as_in_the_whole(discs):
    image, _, scribbles = discs
    fill = ns.Propagator(image, window=5).fill(scribbles)
    for region in np.s_[61:99, 17:58], np.s_[1::3, 2::7]:
        np.testing.assert_array_equal(fill.draw(region), fill.to_array()[region])


def test_uncertainty_is_where_no_stroke_has_told(discs):
    image, numbers, scribbles = discs
    scribbles[79:82, 190:220] = 2
    fill = ns.Propagator(image).fill(scribbles)
    assert numbers[*map(int, fill.least_sure())] == 2
    assert fill.uncertainty.flat[fill.grid.tile_at(80, 45)] < 0.05


def test_a_lesson_labels_another_image(discs):
    image, numbers, scribbles = discs
    classifier = ns.Propagator(image).learn(scribbles)
    assert iou(classifier.apply(image.T[60:]) == 2, numbers.T[60:] > 0) > 0.98
    with pytest.raises(ValueError, match="in grey, but this one is in colour"):
        classifier.apply(skimage.data.astronaut())
    with pytest.raises(ValueError, match="background"):
        ns.Propagator(image).learn(scribbles == 2)


@dataclass(frozen=True)
class Oracle(ns.ProbeFamily):
    """Knows of a border that does not show in the image, and describes whole planes."""

    name = "oracle"
    probes = tuple(ns.Probe(f"oracle_{k}", "", "meaning", 0.1, 1.0) for k in range(48))

    def overlap(self, window):
        return None

    def describe(self, block, names):
        beyond = np.indices(block.grey.shape)[1] >= 30
        side, random = tile_means(beyond.astype(float), block.window), np.random.default_rng(0)
        return {name: 0.4 + 0.15 * side + random.normal(0, 0.04, side.shape) for name in names}


@both_modes
@pytest.mark.parametrize("plain", [True, False])
def test_any_family_of_probes_can_help(monkeypatch, mode, plain):
    monkeypatch.setattr(registry, "_probes", dict(registry._probes))
    ns.register_family(Oracle())
    image = np.random.default_rng(0).random((90, 150))
    scribbles = np.zeros(image.shape, np.uint8)
    scribbles[10:80, 8:11], scribbles[10:80, 138:141] = 1, 2
    truth = np.indices(image.shape)[1] < 30
    probes = [probe.name for probe in Oracle.probes]
    assert iou(ns.propagate(image, scribbles, mode=mode) == 1, truth) < 0.7
    helped = ns.propagate(image, scribbles, mode=mode, probes=probes, plain=plain)
    assert iou(helped == 1, truth) > 0.93


def test_with_probes_a_background_goes_on_behind_what_cuts_it_in_two():
    image = np.random.default_rng(0).normal(0.8, 0.02, (90, 150))
    image[:, 50:100] -= 0.6
    image[35:55, 78:95] += 0.6  # as bright as the background, but enclosed
    scribbles = np.zeros(image.shape, np.uint8)
    scribbles[10:80, 20:23], scribbles[10:80, 60:63] = 1, 2
    assert (ns.propagate(image, scribbles)[:, 55:] == 2).all()
    labels = ns.propagate(image, scribbles, probes="grey")
    assert (labels[:, 105:] == 1).all()
    assert (labels[:, 55:98] == 2).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scribbles": np.zeros((150, 251), int)}, "Nothing is painted"),
        ({"scribbles": np.ones((5, 5), int)}, "shape"),
        ({"scribbles": -dask.array.ones((150, 251), dtype=int)}, "negative"),
        ({"image": np.zeros((0, 4))}, "empty"),
        ({"mode": "all"}, "'regions' or 'everywhere'"),
        ({"window": 0}, "window"),
        ({"plain": False}, "choose probes"),
        ({"probes": "gray"}, "Did you mean"),
    ],
)
def test_bad_input_says_what_to_do(discs, change, message):
    with pytest.raises(ValueError, match=message):
        ns.propagate(**{"image": discs[0], "scribbles": discs[2]} | change)


def test_too_many_tiles_are_refused_before_any_reading():
    with pytest.raises(ValueError, match="larger tiles"):
        ns.Propagator(dask.array.zeros((10**5, 10**5), dtype=np.uint8, chunks=10**4), window=4)


def test_progress_rises_and_cancels(discs):
    image, _, scribbles = discs
    seen = []
    ns.propagate(image, scribbles, progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)

    def cancel(done):
        raise ns.Cancelled

    with pytest.raises(ns.Cancelled):
        ns.propagate(image, scribbles, progress=cancel)


def test_photographs_reach_the_benchmarks_level(public_data):
    scores = []
    for path in sorted(public_data.glob("scribbles/*.truth.png")):
        name, truth = path.name.split(".")[0], imread(path)
        image = public_data / "bsds" / "images" / f"{name}.jpg"
        labels = ns.propagate(image, path.with_name(f"{name}.scribbles.png")) * (truth > 0)
        scores.append(np.mean([iou(labels == k, truth == k) for k in np.unique(truth[truth > 0])]))
    assert np.mean(scores) > 0.8


@both_modes
@pytest.mark.parametrize("extra_labels", [0, 30])
def test_a_label_s_probability_follows_the_fill(discs, mode, extra_labels):
    image, _, scribbles = discs
    image = image / 255
    image[70:73, 40:45] = np.nan
    scribbles[140, 5 : 5 + 8 * extra_labels : 8] = 3 + np.arange(extra_labels)
    fill, box = ns.Propagator(image).fill(scribbles, mode=mode), np.s_[40:110, 10:90]
    probability = fill.probability(2, box)
    np.testing.assert_array_equal(np.isnan(probability), np.isnan(image[box]))
    assert iou(probability > 0.5, fill.draw(box) == 2) > 0.85


def test_every_call_takes_channels_axes_and_spacing(discs):
    image, _, scribbles = discs
    both = np.stack([np.zeros_like(image), image])
    options = {"axes": "cyx", "channels": [1], "spacing": 0.5, "unit": "µm"}
    np.testing.assert_array_equal(
        ns.propagate(both, scribbles, **options), ns.propagate(image, scribbles)
    )
    np.testing.assert_array_equal(
        ns.Wand(both, **options).select(80, 45), ns.Wand(image).select(80, 45)
    )
    assert ns.describe(both, **options).geometry.spacing == (0.5, 0.5)
    assert ns.learn(both, scribbles, **options).kind.pixel_width == 0.5


def test_a_region_among_grainy_ones_is_one_piece_in_any_box():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:200, :250]
    centres = [(row, column) for row in (70, 130) for column in (65, 125, 185)]
    is_cell = np.min([np.hypot(y - row, x - column) for row, column in centres], 0) < 48
    image = rng.normal(120, 2, y.shape) + 40 * is_cell * ndimage.gaussian_filter(
        rng.normal(size=y.shape), 1.2
    )
    strokes = np.zeros(y.shape, np.uint8)
    strokes[5:9, 10:240] = strokes[191:195, 10:240] = 1
    for label, (row, column) in enumerate(centres, 2):
        strokes[row - 2 : row + 3, column - 18 : column + 18] = label
    fill = ns.Propagator(image).fill(strokes)
    labels, box = fill.to_array(), np.s_[40:111, 93:170]
    assert [ndimage.label(labels == k, np.ones((3, 3)))[1] for k in range(2, 8)] == [1] * 6
    np.testing.assert_array_equal(fill.draw(box), labels[box])
