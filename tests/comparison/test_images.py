import dataclasses
import pickle

import numpy as np
import pytest
import skimage.data
from PIL import Image

import napari_nearsets as ns

COFFEE, CAT, ROCKET = skimage.data.coffee(), skimage.data.chelsea(), skimage.data.rocket()


def score(*images, **options):
    return ns.compare(*images, measures="nnm", **options).score


def test_size_alone_is_no_difference():
    halves = [(at, np.asarray(Image.fromarray(at).reduce(2))) for at in (COFFEE, CAT, ROCKET)]
    assert np.mean([score(*pair) for pair in halves]) > 0.9
    assert score(COFFEE, ROCKET) == score(ROCKET, COFFEE) < 0.3


def test_the_smaller_image_is_never_enlarged():
    sizes = ns.compare(COFFEE, CAT[:50, :75], measures="nnm").settings["sizes"]
    assert sizes[0] == pytest.approx([50, 75], abs=2)
    assert np.less_equal(sizes[1], [50, 75]).all()


def test_a_pasted_patch_lights_up():
    forged = COFFEE.copy()
    forged[250:350, 60:160] = ROCKET[20:120, 100:200]
    comparison = ns.Comparison(COFFEE, forged)
    matches = ns.tile_matches(*comparison.descriptions, epsilon=comparison.epsilon)[1]
    assert matches[comparison.y.tile_at(300, 110)] < 0.1
    assert np.median(matches) > 0.9


def test_aspects_tell_why():
    aspects = ns.Comparison(COFFEE, COFFEE[..., [2, 1, 0]]).by_aspect()
    assert list(aspects) == ["colour", "texture", "edges", "shape"]
    assert aspects["colour"] < 0.4 < 0.8 < aspects["shape"]


def test_regions_of_one_image_compare_as_images_do():
    both = np.concatenate([COFFEE[:300, :300], CAT[:, :300]], axis=1)
    left = np.indices(both.shape[:2])[1] < 300
    as_regions = score(both, both, regions=(left, ~left))
    assert as_regions == pytest.approx(score(COFFEE[:300, :300], CAT[:, :300]))
    with pytest.raises(ValueError, match="region is empty"):
        ns.compare(both, both, regions=(left, left & ~left))


def test_the_reports_setting_is_a_preset():
    x, y = COFFEE[:100, :160], CAT[:120, :100]
    described = (ns.describe(at, window=20, probes="near18") for at in (x, y))
    assert ns.compare(x, y, preset="report").figures == ns.nearness(*described, epsilon=0.7).figures


def test_a_pair_has_one_scale():
    dim = skimage.data.coins().astype(np.uint16) * 4
    assert score(dim, dim * 3) < 0.5
    assert score(dim, (dim * 3).astype(np.int32)) == score(dim, dim * 3)


def test_the_sweep_rises_from_nothing_in_common():
    results = list(ns.Comparison(COFFEE[:60, :60], CAT[:60, :60], window=10).sweep())
    assert np.all(np.diff([result.settings["epsilon"] for result in results]) > 0)
    assert results[0].tnm == 0 < results[-1].tnm


def test_stacks_are_compared_by_the_tiles_of_all_their_planes():
    cups, cats = (np.stack([at[k : k + 90, :120] for k in (0, 40, 80)]) for at in (COFFEE, CAT))
    mixed = np.stack([cups[0], cats[1], cups[2]])
    assert ns.compare(cups, cups[::-1]).score == 1
    whole = ns.compare(cups, mixed, window=10, resize=False, probes="colour", epsilon=0.1)
    tiles = (ns.describe(at, window=10, probes="colour").table for at in (cups, mixed))
    assert whole.figures == ns.nearness(*tiles, epsilon=0.1).figures
    comparison = ns.Comparison(cups, mixed)
    headline, (_, matches) = comparison.match()
    assert headline.score == pytest.approx(comparison.nearness(measures="nnm").score)
    assert comparison.y.description.to_pixels(matches).mean(axis=(1, 2)).argmin() == 1
    regions = np.zeros((2, 3, 90, 120), bool)
    regions[:, 2, 10:70, 20:100] = True
    assert ns.compare(cups, mixed, regions=tuple(regions)).score == 1


def test_a_long_stack_stays_within_the_tiles_that_all_measures_take():
    stack = np.random.default_rng(0).integers(256, size=(300, 60, 50), dtype=np.uint8)
    assert 3000 < ns.Comparison(stack, stack[0]).x.description.grid.count <= 8000


def test_the_measures_over_classes_are_exact_and_tell_like_from_unlike():
    like, unlike = ns.compare(*skimage.data.stereo_motorcycle()[:2]), ns.compare(COFFEE, ROCKET)
    assert like.exact
    assert unlike.exact
    assert like.tnm - unlike.tnm > 0.3
    assert like.thm - unlike.thm > 0.3
    assert like.thd - unlike.thd > 2
    assert "below its top, 21.99" in like.texts()["thd"]


def test_grey_images_have_no_colour_among_their_aspects():
    assert list(ns.Comparison(COFFEE[..., 0], CAT[..., 0]).by_aspect())[:2] == [
        "brightness",
        "texture",
    ]


def test_a_score_alone_searches_no_classes(monkeypatch):
    pair = COFFEE[::4, ::4], CAT[::4, ::4]
    eager = ns.compare(*pair, progress=lambda done: None)
    with monkeypatch.context() as patch:
        patch.delattr("napari_nearsets.comparison.measures._over_classes")
        deferred = ns.compare(*pair)
        assert deferred.score == eager.score
    assert pickle.loads(pickle.dumps(deferred)).to_dict() == eager.to_dict()


def test_a_result_is_plain_data():
    first, second = COFFEE[:90, :90].copy(), CAT[:90, :90].copy()
    known = ns.compare(first, second, measures=["tnm", "thd", "thm"], resize=False)
    result = ns.compare(first, second, resize=False)
    first[:] = second
    assert dataclasses.replace(result) == known
    assert dataclasses.replace(result, settings={}).classes == known.classes


def test_channels_and_axes_can_be_given():
    stains = [np.moveaxis(image[:90, :90], -1, 0) for image in (COFFEE, CAT)]
    chosen = score(*stains, axes="cyx", channels=[1], spacing=0.5, unit="µm")
    assert (
        chosen
        == score(stains[0][1], stains[1][1])
        == score(*(image[:90, :90] for image in (COFFEE, CAT)), channels="green")
    )
