"""“No change” is a claim. A planted change is found, or the pair is refused."""

import os

import dask.array
import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageFont
from scenes import discs
from scipy import ndimage

import napari_nearsets as ns

CUP = skimage.data.coffee()[::3, ::3]
SCENES = {
    "photograph": CUP,
    "grey": skimage.data.camera()[::3, ::3],
    "cells": discs(side=4, noise=0)[0] // 5,
    "blank": np.full((120, 150, 3), 200),
}


def shot(scene, random, noise=2):
    return (scene + random.normal(0, noise, scene.shape)).round().clip(0, 255).astype(np.uint8)


def planted(scene, random):
    """A patch of one colour, or one moved in colour, by at least ten times the noise everywhere."""
    sides = np.exp(random.uniform(np.log(5), np.log(0.9 * np.array(scene.shape[:2])))).astype(int)
    corner = random.integers(scene.shape[:2] - sides)
    box, after = tuple(map(slice, corner, corner + sides)), scene.astype(float)
    step = random.normal(size=scene.shape[2:])
    step *= random.choice([20, 30, 80]) / np.abs(step).max()
    is_flat = random.random() < 0.5
    if is_flat:
        after[box] = random.uniform(0, 255, scene.shape[2:])
    is_slight = (np.abs(after[box] - scene[box]) < 20).reshape(*sides, -1).all(axis=-1)
    if is_slight.mean() > 0.2:
        moved = scene[box] + step
        after[box] = np.where((moved < 0) | (moved > 255), scene[box] - step, moved)
    return after, box


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize("name", SCENES)
def test_a_planted_change_is_never_passed(name, align):
    missed = []
    for seed in range(int(os.environ.get("NEARSETS_MOVES", 12))):
        random = np.random.default_rng(seed)
        after, box = planted(SCENES[name], random)
        try:
            found = ns.differences(shot(SCENES[name], random), shot(after, random), align=align)
        except ns.NotAligned:
            continue
        missed += [seed] * (not found.labels[box].any())
    assert not missed


def page(ink):
    image, font = Image.new("RGB", (300, 200), "white"), ImageFont.load_default(14)
    draw = ImageDraw.Draw(image)
    for line in range(6):
        draw.text((10, 10 + 22 * line), f"Line {line} of an order, number {37 * line}", ink, font)
    draw.rectangle((10, 160, 110, 190), (0, 120, 255))
    return np.array(image)


@pytest.mark.parametrize("ink", [(200, 0, 0), (150, 150, 150), (50, 50, 50)])
def test_text_in_another_ink_has_changed_and_the_button_has_not(ink):
    labels = ns.differences(page((0, 0, 0)), page(ink)).labels
    assert (labels[:150].any(), labels[150:].any()) == (True, False)


@pytest.mark.parametrize("align", [True, False])
def test_a_black_frame_and_another_hue_are_changes(align):
    assert ns.differences(0 * CUP, CUP, align=align).summary()["changed_share"] > 0.8
    assert ns.differences(0 * CUP, 0 * CUP + 255, align=align).summary()["changed_share"] == 1
    red, green = np.full((2, 80, 80, 3), 255, np.uint8)
    red[20:60, 20:60], green[20:60, 20:60] = (255, 0, 0), (0, 255, 0)
    assert ns.differences(red, green, align=align).labels[20:60, 20:60].all()


def test_unrelated_fields_as_they_lie_have_changed():
    first, second = (discs(side=4, seed=seed) for seed in range(2))
    found = ns.differences(first[0], second[0], align=False)
    assert (found.labels > 0)[(first[1] > 0) ^ (second[1] > 0)].mean() > 0.7


@pytest.mark.parametrize("seed", range(4))
def test_one_of_two_cells_is_gone_and_nothing_has_moved(seed):
    random, cells = np.random.default_rng(seed), np.zeros((2, 200, 200))
    for cell, corner in zip(cells, random.integers(20, 70, (2, 2)) + np.c_[[0, 90]], strict=True):
        cell[skimage.draw.disk(corner, 10)] = 150
    cells = 20 + ndimage.gaussian_filter(cells, (0, 1, 1)) / 2
    found = ns.differences(shot(cells.sum(axis=0), random), shot(cells[seed % 2] + 20, random))
    assert (found.regions["change"].tolist(), found.summary()["shift"]) == (["darker"], [0, 0])


def test_what_was_allowed_for_is_told_and_can_be_switched_off():
    random, scene = np.random.default_rng(0), SCENES["grey"]
    first, dimmer = shot(scene, random), shot(0.5 * scene + 10, random)
    found = ns.differences(first, dimmer)
    assert (found.gain, found.offset) == pytest.approx((0.5, 10), rel=0.1)
    assert found.regions.empty
    assert found.texts()["changed"].startswith("No region but the second has 0.5")
    assert found.aligned()[1].mean() < 0.7 * found.aligned()[0].mean()
    raw = ns.differences(first, dimmer, exposure=False)
    assert (raw.gain, raw.offset, raw.summary()["changed_share"] > 0.5) == (1, 0, True)
    assert ns.differences(first, dimmer, exposure="offset").gain == pytest.approx(1)
    assert ns.differences(first, dimmer, exposure="gain").offset == pytest.approx(0, abs=1e-3)
    same = ns.differences(first, shot(scene, random))
    assert (same.is_unchanged, same.gain, same.transform.tolist()) == (True, 1, np.eye(3).tolist())
    turned = ndimage.rotate(scene, 2, reshape=False, mode="reflect")
    turns = [ns.differences(scene, turned, align=it).summary()["turn"] for it in (True, "shift")]
    assert np.abs(turns) == pytest.approx([2, 0], abs=0.1)


def test_a_loss_of_colour_is_said_and_a_coloured_spot_on_grey_is_found():
    grey = np.asarray(Image.fromarray(CUP).convert("L").convert("RGB"))
    found = ns.differences(CUP, grey)
    assert (found.remarks, found.is_unchanged) == (["the second has no colour"], False)
    assert np.ptp(found.aligned()[0], axis=0).max() > 0.3
    spotted = np.full((60, 60, 3), 100, np.uint8)
    spotted[20:30, 20:30] = (180, 66, 66)
    assert len(ns.differences(np.full((60, 60, 3), 100, np.uint8), spotted).regions) == 1


def test_a_least_size_and_an_area_to_leave_out():
    after, corner = CUP.copy(), np.zeros(CUP.shape[:2], bool)
    after[10:14, 10:14], after[90:110, 150:170], corner[80:, 140:] = (0, 255, 0), (0, 0, 255), True
    assert len(ns.differences(CUP, after).regions) == 2
    assert ns.differences(CUP, after, smallest=150).regions["centroid_y"].round(-1).tolist() == [
        100
    ]
    assert ns.differences(CUP, after, ignore=corner).regions["centroid_y"].round(-1).tolist() == [
        10
    ]


def test_by_texture_another_grain_is_no_change_but_a_smooth_patch_is():
    random = np.random.default_rng(0)
    first, second = (shot(np.full((120, 120), 120), random, 30) for _ in range(2))
    second[40:80, 40:80] = 120
    found = ns.differences(first, second, align=False, probes="rough_spots", epsilon=0.15)
    assert (found.labels > 0).sum() == (found.labels[40:80, 40:80] > 0).sum() >= 900


def test_a_huge_pair_is_refused_at_once():
    huge = dask.array.zeros((60_000, 60_000), dtype=np.uint8)
    with pytest.raises(ns.InputError, match="map of changes"):
        ns.differences(huge, huge)
