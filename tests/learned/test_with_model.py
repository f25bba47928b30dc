"""The real model, with the network out of reach."""

import shutil

import dask.array
import numpy as np
import pytest
import skimage.data
from PIL import Image

import napari_nearsets as ns
from napari_nearsets.probes.learned import store
from napari_nearsets.probes.learned.basis import fitted_basis

pytestmark = pytest.mark.usefixtures("model", "offline")


def describe(image, **family):
    return ns.describe(image, probes="dinov2", parameters={"dinov2": {"patches": 36} | family})


@pytest.fixture(scope="module")
def scene(cat):
    """A cat on a lawn, all in grey of one mean and contrast, and where the cat is."""
    face, lawn = cat[::2, 40:360:2].mean(axis=-1), skimage.data.grass()[:230, :400].astype(float)
    inside = np.zeros(lawn.shape, bool)
    inside[40:190, 30:190] = True
    lawn[inside] = ((face - face.mean()) * lawn.std() / face.std() + lawn.mean()).ravel()
    return lawn.clip(0, 255).astype(np.uint8), inside


def iou(found, truth):
    return (found & truth).sum() / (found | truth).sum()


def test_tiles_that_are_patches_hold_the_projected_tokens(model, cat):
    import torch
    from transformers import AutoModel

    image, basis = cat[50:218, 100:324], fitted_basis()
    pixels = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        batch = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
        tokens = AutoModel.from_pretrained(model)(batch).last_hidden_state[0, 1:].numpy()
    points = (tokens / np.linalg.norm(tokens, axis=1)[:, None] - basis.mean) @ basis.axes.T
    points /= np.linalg.norm(points, axis=1)[:, None]
    found = ns.describe(image, window=14, probes="dinov2", parameters={"dinov2": {"patches": 192}})
    np.testing.assert_allclose(2 * found.table[:, 1:] - 1, points, atol=1e-3)
    kinds = (found.table[:, 0] * len(basis.kinds)).astype(int)
    assert np.mean(kinds == (points @ basis.kinds.T).argmax(axis=1)) > 0.98
    assert found.epsilon == pytest.approx(0.5, abs=0.01)


def test_values_depend_on_nothing_but_the_plane(cat):
    alone = describe(cat).values
    stack = np.stack([cat[::-1], cat, 255 - cat, cat])
    for image in (stack, dask.array.from_array(stack, chunks=(1, 128, 128, 3))):
        np.testing.assert_allclose(describe(image).values[[1, 3]] - alone, 0, atol=1e-4)
    few = ns.describe(cat, probes=["grey", "dinov2_7"], parameters={"dinov2": {"patches": 36}})
    np.testing.assert_allclose(few.values[..., 1], alone[..., 7], atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (45, 31, 3)])
def test_any_shape_gets_the_usual_grid(shape):
    image = np.random.default_rng(0).random(shape)
    values = describe(image).values
    assert values.shape[:-1] == ns.describe(image).grid.shape
    assert 0 <= values.min() <= values.max() <= 1


def test_missing_tiles_and_separate_channels(cat):
    image = cat / 255
    image[:20, :30] = np.nan
    found = ns.describe(
        image[..., :2], channel_axis=2, probes="dinov2", parameters={"dinov2": {"patches": 36}}
    )
    assert np.isnan(found.values[:2, :3]).all()
    assert np.isnan(found.values).any(axis=-1).sum() == 6
    assert found.probes[-1] == "dinov2_64:1"


def test_a_stack_can_be_cancelled_part_way(cat):
    def cancel(done):
        shares.append(done)
        if done:
            raise ns.Cancelled

    shares = []
    with pytest.raises(ns.Cancelled):
        ns.describe(np.broadcast_to(cat, (200, *cat.shape)), probes="dinov2", progress=cancel)
    assert shares[-1] < 0.8


def test_classes_neighbourhoods_and_matches_tell_the_cat_from_the_lawn(scene, cat):
    image, inside = scene
    found = ns.describe(image, probes="dinov2")
    classes = ns.quotient_set(found)
    assert 2 <= classes.count <= 20
    mostly_cat = classes.count_pixels(inside) * 2 > classes.count_pixels()
    assert iou(mostly_cat[classes.labels], inside) > 0.8
    assert ns.nsi(classes, inside) < ns.nsi(classes, np.roll(inside, 80, axis=1))

    near = np.isin(np.arange(found.grid.count), ns.neighbourhood(found, found.tile_at(110, 110)))
    assert iou(found.to_pixels(near), inside) > 0.7
    heat = found.to_pixels(ns.tile_matches(found, ns.describe(cat, probes="dinov2"))[0])
    assert heat[inside].mean() > 5 * heat[~inside].mean()


def test_strokes_fill_the_cat(scene):
    image, inside = scene
    scribbles = np.zeros(image.shape, np.uint8)
    scribbles[110:113, 90:130], scribbles[100:140, 330:333] = 1, 2
    plain, helped = (
        iou(ns.propagate(image, scribbles, probes=probes, window=6) == 1, inside)
        for probes in (None, "dinov2")
    )
    assert helped > 0.75 > 0.5 > plain


def test_a_folder_is_ranked_by_content_and_read_again_for_another_model(
    model, scene, cat, tmp_path, monkeypatch
):
    (folder := tmp_path / "images").mkdir()
    images = {"cat": cat, "gravel": skimage.data.gravel(), "lawn": skimage.data.grass()}
    for name, image in images.items():
        Image.fromarray(image).save(folder / f"{name}.jpg")
    index = ns.FolderIndex(folder, tmp_path / "cache", probes="dinov2")
    image, inside = scene
    assert index.query(image, region=inside)["path"][0].endswith("cat.jpg")
    assert index.query(image, region=~inside)["path"][0].endswith("lawn.jpg")

    copy = shutil.copytree(model, tmp_path / "model")
    monkeypatch.setenv(store.FOLDER_VARIABLE, str(copy))
    assert ns.FolderIndex(folder, tmp_path / "cache", probes="dinov2").update().read == 0
    with (copy / store.WEIGHTS).open("r+b") as file:
        file.seek(-4, 2)
        file.write(np.float32(0.5).tobytes())
    assert ns.FolderIndex(folder, tmp_path / "cache", probes="dinov2").update().read == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (store.WEIGHTS, b"cut short"),
        (store.WEIGHTS, b"\x02\0\0\0\0\0\0\0{}"),
        (store.CONFIG, b"<html>"),
        (store.CONFIG, b'{"hidden_size": 768}'),
    ],
)
def test_a_broken_or_foreign_model_is_refused(model, cat, tmp_path, name, content):
    for good in {store.CONFIG, store.WEIGHTS} - {name}:
        shutil.copy(model / good, tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=r"cannot be used.*fresh copy"):
        describe(cat, model=tmp_path)
