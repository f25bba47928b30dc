from pathlib import Path

import pandas as pd
import skimage.data
import tifffile
from PIL import Image


def test_diff_writes_its_results_and_tells_by_its_status(nearsets):
    before = skimage.data.camera()[::3, ::3]
    after = before[3:, 2:].copy()
    after[20:30, 120:130] = 0
    for name, image in (("a", before), ("b", after), ("c", skimage.data.coins()[::2, ::2])):
        Image.fromarray(image).save(f"{name}.png")
    outputs = "-o", "labels.tif", "--map", "map.tif", "--table", "t.csv", "--figure", "f.png"
    assert nearsets("diff", "a.png", "b.png", *outputs, "--exit-code").status == 3
    assert tifffile.imread("labels.tif")[28, 127] == 1
    assert tifffile.imread("map.tif").squeeze()[28, 127] > 5
    assert pd.read_csv("t.csv")["change"].tolist() == ["darker"]
    assert "1: darker" in Image.open("f.png").text["Description"]
    assert nearsets("diff", "a.png", "a.png", "--exit-code", "--json").json["regions"] == 0
    assert "do not align" in nearsets("diff", "a.png", "c.png").error
    assert "is an input" in nearsets("diff", "a.png", "b.png", "--figure", "b.png").error
    assert "one name" in nearsets("diff", "a.png", "b.png", "-o", "x.tif", "--map", "x.tif").error
    assert "two folders" in nearsets("diff", "a.png", "b.png", "--scheduler", "tcp://x:1").error
    score = nearsets("compare", "a.png", "c.png", "--figure", "f.png", "--json").json["score"]
    assert f"nNM: {score:.3f}" in Image.open("f.png").text["Description"]


def test_two_folders_are_paired_by_name_with_the_most_changed_first(nearsets):
    scene = skimage.data.camera()[::3, ::3]
    small, large = scene.copy(), scene.copy()
    small[10:20, 10:20], large[10:40, 100:160] = 0, 0
    after = {
        "same": scene,
        "small": small,
        "large": large,
        "dim": scene // 2,
        "other": skimage.data.coins(),
    }
    for folder in ("before", "after"):
        Path(folder).mkdir()
    for name, image in after.items():
        Image.fromarray(scene).save(f"before/{name}.png")
        Image.fromarray(image).save(f"after/{name.upper()}.tif")
    Image.fromarray(scene).save("before/alone.png")
    outcome = nearsets("diff", "before", "after", "--table", "pairs.csv", "--exit-code")
    pairs = pd.read_csv("pairs.csv")
    assert [Path(it).stem for it in pairs["first"]] == ["other", "large", "small", "dim", "same"]
    assert pairs["is_unchanged"].tolist() == [False] * 4 + [True]
    assert (outcome.status, "alone.png" in outcome.err) == (3, True)
    for name, status in (("same", 0), ("dim", 3)):
        files = f"before/{name}.png", f"after/{name.upper()}.tif"
        assert nearsets("diff", *files, "--exit-code").status == status
    assert nearsets("diff", *files, "--no-gain", "--no-offset", "--json").json["gain"] == 1
