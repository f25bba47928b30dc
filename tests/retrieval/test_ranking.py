import colorsys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from scipy.spatial.distance import cdist

import napari_nearsets as ns
from napari_nearsets.retrieval import diffusion, signatures, store
from napari_nearsets.retrieval.report import summary, write_rankings
from napari_nearsets.retrieval.settings import IndexSettings


@pytest.mark.parametrize("probes", [None, "balanced"])
def test_crops_of_the_querys_photograph_come_first(folder, cache, samples, names, probes):
    index = ns.FolderIndex(folder, cache, probes=probes)
    for name, image in samples.items():
        ranking = index.query(image[30:230, 50:350], top=None)
        assert {at.split("-")[0] for at in names(ranking)[:4]} == {name}
        assert list(ranking) == ["path", "score"]
        assert len(ranking) == 24
        assert ranking["score"].is_monotonic_decreasing
        assert ranking["score"].between(0, 1).all()


def test_a_poor_half_size_copy_beats_close_crops(index, folder, names):
    original = folder / "coffee-1.jpg"
    Image.open(original).resize((150, 100)).save(folder / "copy.jpg", quality=20)
    index.update()
    assert names(index.query(original, 2)) == ["coffee-1.jpg", "copy.jpg"]
    assert names(index.query(original, 1, leave_out=[original])) == ["copy.jpg"]


def test_a_region_finds_the_image_that_contains_it(index, folder, samples, names):
    helmet = samples["astronaut"][360:460, 20:120]
    holder, scene = samples["rocket"][:200, :300].copy(), samples["chelsea"][:200, :300].copy()
    holder[50:150, 200:] = scene[100:, :100] = helmet
    Image.fromarray(holder).save(folder / "holder.png")
    index.update()
    region = np.zeros((200, 300), bool)
    region[100:, :100] = True
    assert names(index.query(scene, 1))[0].startswith("chelsea")
    assert names(index.query(scene, 1, region=region)) == ["holder.png"]
    own, heat = index.matches(scene, "holder.png", region=region)
    assert heat[4:12, 16:].mean() > 0.5 > 0.05 > heat[:, :15].mean()
    assert np.isnan(own[:7]).all()
    with pytest.raises(ValueError, match="region is empty"):
        index.query(scene, region=region & False)
    with pytest.raises(ValueError, match="of the image's shape"):
        index.query(scene, region=region[1:])


def test_marks_move_the_images_that_are_like_the_marked(index, folder, names):
    query = folder / "coffee-0.jpg"
    before = names(index.query(query, None))
    far, near = before[-1].split("-")[0], before[4].split("-")[0]
    after = names(index.query(query, None, right=[f"{far}-0.jpg"], wrong=[folder / before[4]]))
    assert {at.split("-")[0] for at in after[:8]} == {"coffee", far}
    assert after[-1] == before[4]
    assert {at.split("-")[0] for at in after[-4:]} == {near}
    with pytest.raises(ValueError, match="both right and wrong"):
        index.query(query, right=[query], wrong=[query])
    with pytest.raises(ValueError, match="is not in"):
        index.query(query, right=[folder.parent / "other.jpg"])


def test_diffusion_follows_a_chain_past_a_nearer_cluster(monkeypatch):
    angles = np.linspace(0.02, 1.0, 40)
    chain = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    aside = np.linspace(0.45, 0.5, 20)
    points = np.r_[chain, np.c_[np.cos(aside), 0 * aside, np.sin(aside)]].astype(np.float32)

    def products(rows, columns):
        return points[rows] @ (points if columns is None else points[columns]).T

    scores = diffusion.diffused_scores(points[:, 0], products, [], [], [])
    assert points[22, 0] < points[40:, 0].min()
    assert scores[22] > scores[40:].max()
    monkeypatch.setattr(diffusion, "POOL", 12)
    scores = diffusion.diffused_scores(points[:, 0], products, [], [], [])
    assert np.argsort(-scores)[12:].tolist() == np.argsort(-points[:, 0])[12:].tolist()


def test_measures_equal_those_of_each_pair(index, folder):
    settings, query = IndexSettings.of(None, None), folder / "rocket-0.jpg"
    rankings = index.rankings(query, ["tnm", "thd", "thm", "nnm"], top=None, epsilon=0.05)
    own = settings.query(query).tiles
    for path in sorted(folder.iterdir())[::5]:
        pair = ns.nearness(own, settings.query(path).tiles, epsilon=0.05, exact=True)
        for name, ranking in rankings.items():
            row = ranking.set_index("path").loc[str(path)]
            assert row["exact"]
            assert row["score"] == pytest.approx(getattr(pair, name))
            assert ranking["score"].is_monotonic_decreasing
    assert summary(rankings["tnm"]) == "24 images ranked by tNM."


@pytest.mark.parametrize("room", [2**28, 1])
def test_measures_by_chosen_probes_read_only_files_whose_tiles_were_not_kept(
    folder, cache, reads, monkeypatch, room
):
    monkeypatch.setattr(store, "_ROOM_FOR_TILES", room)
    index, query = ns.FolderIndex(folder, cache, probes="colour", window=32), folder / "brick-1.jpg"
    index.update()
    reads.clear()
    ranking = index.query(query, None, measure="tnm", shortlist=None, epsilon=0.03)
    assert len(reads) == (24 if room == 1 else 1)
    settings = IndexSettings.of("colour", 32)
    own, *others = (settings.query(at).tiles for at in (query, *ranking["path"]))
    expected = [ns.nearness(own, at, epsilon=0.03, measures="tnm").tnm for at in others]
    assert ranking["score"].tolist() == expected


def test_a_shortlist_and_an_estimate_say_so(index, folder, names, reads):
    query = folder / "grass-0.jpg"
    ranking = index.query(query, None, measure="tNM", shortlist=3, budget=300)
    assert set(names(ranking)) == set(names(index.query(query, 3))) == set(reads)
    assert ranking["shortlist"].all()
    estimates = ranking[~ranking["exact"]]
    assert len(estimates) > 0
    assert (estimates["low"] <= estimates["high"]).all()
    assert summary(ranking) == (
        "A shortlist of 3 of the 24 images, ranked by tNM. ≈ marks an estimate."
    )


def test_a_pair_has_the_same_measures_as_from_compare(index, folder):
    query = folder / "grass-0.jpg"
    for name, ranking in index.rankings(
        query, ["tnm", "thd", "thm", "nnm"], shortlist=3, top=3
    ).items():
        known = [ns.compare(query, path).figures[name].value for path in ranking["path"]]
        assert ranking["score"].tolist() == known


def test_csv_keeps_names_as_text(index, folder, tmp_path):
    (folder / "coffee-0.jpg").rename(folder / "=1+1.jpg")
    (folder / "coffee-1.jpg").rename(folder / "café.jpg")
    index.update()
    rankings = index.rankings(folder / "=1+1.jpg", ["likeness", "nnm"], top=4)
    saved = write_rankings(tmp_path / "out.csv", rankings)
    assert [path.name for path in saved] == ["out-likeness.csv", "out-nnm.csv"]
    assert saved[0].read_bytes().startswith(b"\xef\xbb\xbfrank,file,likeness")
    table = pd.read_csv(saved[1])
    assert table["file"][0] == "'=1+1.jpg"
    assert "café.jpg" in set(table["file"])
    assert table["nnm"].tolist() == pytest.approx(rankings["nnm"]["score"].tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"measure": "best"}, "Choose a measure"), ({"top": 0}, "1 or more results")],
)
def test_bad_options(index, samples, options, message):
    with pytest.raises(ValueError, match=message):
        index.query(samples["brick"], **options)


def test_counts_equal_plain_loops():
    pixels = np.random.default_rng(0).integers(0, 256, (12, 14, 3), np.uint8)
    hsv = np.array([colorsys.rgb_to_hsv(*at) for at in pixels.reshape(-1, 3).tolist()])
    hue, saturation, value = np.minimum(hsv * (16, 4, 1 / 64) + 1e-9, (15, 3, 3)).astype(int).T
    expected = np.bincount(16 * hue + 4 * saturation + value, minlength=256)
    assert (signatures.colour_counts(pixels, np.ones((12, 14), bool))[0] == expected).all()
    grey = pixels[..., 0].astype(float)
    bits = np.array([[128, 64, 32], [1, 0, 16], [2, 4, 8]])
    windows = np.lib.stride_tricks.sliding_window_view(grey, (3, 3)).reshape(-1, 3, 3)
    codes = [bits[window > window[1, 1] + 10].sum() for window in windows]
    assert (signatures.pattern_counts(grey, 10.0) == np.bincount(codes, minlength=256)).all()


def test_waves_give_the_soft_share_of_tolerant_pairs(samples):
    x, y = (
        ns.describe(samples[name], window=32, probes="colour") for name in ("chelsea", "coffee")
    )

    def share(a, b):
        return np.exp(-cdist(a.points, b.points, "sqeuclidean") / (2 * x.epsilon**2)).mean()

    product = signatures.wave_signature(x) @ signatures.wave_signature(y)
    assert product == pytest.approx(share(x, y) / np.sqrt(share(x, x) * share(y, y)), abs=0.05)


def test_wang_precision_on_queries_that_were_not_tuned_on(public_data, cache):
    index, hits = ns.FolderIndex(public_data / "wang", cache), []
    for number in range(5, 1000, 10):
        path = public_data / "wang" / f"{number}.jpg"
        found = index.query(path, leave_out=[path])["path"]
        hits += [int(Path(at).stem) // 100 == number // 100 for at in found]
    assert np.mean(hits) > 0.76


def test_an_exact_copy_ranks_first_among_flat_colours(tmp_path, cache, names):
    (folder := tmp_path / "flat").mkdir()
    colours = np.random.default_rng(0).integers(0, 256, (40, 3), np.uint8)
    images = {f"{n}.png": np.tile(colour, (16, 16, 1)) for n, colour in enumerate(colours)}
    for name, image in images.items():
        Image.fromarray(image).save(folder / name)
    index = ns.FolderIndex(folder, cache)
    assert [names(index.query(image, 1))[0] for image in images.values()] == list(images)


def test_shape_tells_apart_images_of_one_make_up(tmp_path, cache, names):
    (folder := tmp_path / "shapes").mkdir()

    def bars(down, across):
        image = np.zeros((96, 96), np.uint8)
        image[down : down + 12, 10:86] = image[10:86, across : across + 12] = 200
        return image

    for name, place in {
        "high left": (22, 22),
        "low right": (62, 62),
        "high right": (22, 62),
    }.items():
        Image.fromarray(bars(*place)).save(folder / f"{name}.png")
    query = bars(59, 65) // 2 + 90  # of another make-up than any
    found = names(ns.FolderIndex(folder, cache).query(query))
    assert found == ["low right.png", "high right.png", "high left.png"]


def test_channels_are_matched_by_name(tmp_path, cache, samples, names):
    (folder := tmp_path / "stains").mkdir()
    bricks, grass = samples["brick"], samples["grass"]
    files = {
        "same": ([grass, bricks], ["gfp", "DAPI"]),
        "other": ([bricks, grass], ["GFP", "DAPI"]),
    }
    for name, (bands, stains) in files.items():
        metadata = {"axes": "CYX", "Channel": {"Name": stains}}
        tifffile.imwrite(
            folder / f"{name}.ome.tif", np.stack(bands)[:, :99, :99], metadata=metadata
        )
    index, query = ns.FolderIndex(folder, cache), np.stack([bricks, grass])[:, 200:299, 200:299]
    named = ns.as_picture(query, channel_axis=0, channel_names=["DAPI", "GFP"])
    assert names(index.query(named)) == ["same.ome.tif", "other.ome.tif"]
    assert names(index.query(query, channel_axis=0)) == ["other.ome.tif", "same.ome.tif"]


def test_a_crop_finds_its_source_before_images_of_its_shape(tmp_path, cache, samples, names):
    (folder := tmp_path / "photos").mkdir()
    source = samples["astronaut"]
    crop = source[100:400, 50:350]
    Image.fromarray(source).save(folder / "source.png")
    grey = np.asarray(Image.fromarray(crop).convert("L"))
    for k in range(5):  # the same outlines, in other intensities
        Image.fromarray(255 - grey[k:, k:]).save(folder / f"negative {k}.png")
    assert names(ns.FolderIndex(folder, cache).query(crop, 1)) == ["source.png"]
