"""Named classes of objects. The two kinds differ in nothing but their shape."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from scenes import rods_and_discs

import napari_nearsets as ns
from napari_nearsets.cli import main

IMAGE, LABELS, IS_ROD = rods_and_discs()
NAMES = np.array(["disc", "rod"])


def classes_at(table, labels):
    """The true class under each row's centroid."""
    return NAMES[
        IS_ROD[labels[*table[["centroid_y", "centroid_x"]].round().astype(int).T.values] - 1]
    ]


def test_one_example_of_each_is_enough_and_an_example_keeps_its_class():
    assert ns.classify_objects(IMAGE, LABELS, {1: "disc", 2: "rod"}).tolist() == [*NAMES[IS_ROD]]
    examples = dict.fromkeys((1, 3, 5, 4), "disc") | dict.fromkeys((2, 6, 8), "rod")
    assert ns.classify_objects(IMAGE, LABELS, examples)[4] == "disc"
    with pytest.raises(ns.InputError, match="No object has the label 99"):
        ns.classify_objects(IMAGE, LABELS, {99: "rod"})


def test_classes_are_saved_and_a_folder_counts_each(tmp_path):
    named = {1: "disc", 2: "rod"}
    ns.learn(IMAGE, accepted=LABELS * (LABELS < 3), classes=named).save(
        saved := tmp_path / "a.nearsets"
    )
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    image, labels, _ = rods_and_discs(seed=1)
    for name, kept in (("both", labels), ("rods", labels * (labels % 2 == 0))):
        tifffile.imwrite(tmp_path / f"images/{name}.tif", image + 300)
        tifffile.imwrite(tmp_path / f"masks/{name}.tif", kept)
    arguments = tmp_path / "images", tmp_path / "masks", "--classifier", saved
    assert not main(["measure", *map(str, arguments), "--images", str(tmp_path / "counts.csv")])
    counts = pd.read_csv(tmp_path / "counts.csv")
    assert counts[["count_disc", "count_rod"]].to_numpy().tolist() == [[8, 8], [0, 8]]


def test_named_strokes_are_examples_of_the_objects_under_them(tmp_path):
    strokes = np.zeros_like(LABELS)
    strokes[1:4, 5:170] = 1
    for label in (1, 2):
        y, x = np.mean(np.nonzero(label == LABELS), axis=1).astype(int)
        strokes[y - 2 : y + 3, x - 2 : x + 3] = label + 1
    classifier = ns.learn(IMAGE, strokes, names={1: "background", 2: "disc", 3: "rod"})
    (tmp_path / "images").mkdir()
    image, labels, _ = rods_and_discs(seed=2)
    tifffile.imwrite(tmp_path / "images/a.tif", image)
    settings = ns.Settings(classifier=classifier, result="objects")
    table = ns.label_folder(tmp_path / "images", tmp_path / "out", settings).table("objects")
    assert len(table) == 16
    assert table["class"].tolist() == classes_at(table, labels).tolist()
