"""An output folder goes on rightly wherever it is, and never harms work that it did not make."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scenes
import tifffile

import napari_nearsets as ns
from napari_nearsets.cli import main
from napari_nearsets.core.errors import InputError
from napari_nearsets.folders import labelling
from napari_nearsets.folders.corrections import Corrections, read_for_correcting
from napari_nearsets.folders.pairing import pair_files
from napari_nearsets.folders.work import Saver, Work
from napari_nearsets.folders.workspace import Workspace

OBJECTS = ns.Settings(result="objects")
NAMES = ["a.tif", "b.tif", "day/c.tif"]


def images_in(folder, seed=0):
    for number, name in enumerate(NAMES):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, scenes.discs(side=3, seed=seed + number, pairs=False)[0])
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.tif")}


def opened(workspace, name="a.tif"):
    """An image's work and its saver, as a viewer has them."""
    picture = ns.read_image(workspace.files[name])
    stored = workspace.stored(name, picture)
    work = workspace.to_show(name, picture, ns.Settings(), stored)
    saver = Saver(picture.geometry, work)
    saver.attach(workspace, name, workspace.paths(name), stored)
    return work, saver


@pytest.fixture
def images(tmp_path):
    return images_in(tmp_path / "study" / "images")


@pytest.fixture
def output(images):
    assert ns.label_folder(images, images.parent / "out", OBJECTS).counts["written"] == 3
    return images.parent / "out"


@pytest.mark.parametrize("moved", ["out", "images", ""], ids=["output", "images", "both"])
def test_a_moved_project_goes_on_with_no_cache(images, output, moved, tmp_path, monkeypatch):
    table = pd.read_csv(output / "objects.csv")
    # Copying also gives every file a new time.
    shutil.copytree(images.parent / moved, tmp_path / "new", copy_function=shutil.copy)
    shutil.rmtree(images.parent / moved)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "no cache")
    images, output = (
        tmp_path / "new" / (path.name * (not moved)) if moved in ("", path.name) else path
        for path in (images, output)
    )
    assert ns.label_folder(images, output).counts["unchanged"] == 3
    pd.testing.assert_frame_equal(pd.read_csv(output / "objects.csv"), table)
    assert len(table) == 27
    larger = ns.Settings(result="objects", limits={"area": (1000, None)})
    assert ns.label_folder(images, output, larger).counts["written"] == 3
    assert pd.read_csv(output / "objects.csv").empty


def test_another_folder_s_images_are_refused(output, tmp_path):
    before = contents(output)
    with pytest.raises(InputError, match="work on other files"):
        ns.label_folder(images_in(tmp_path / "day 2", seed=9), output)
    assert contents(output) == before


@pytest.mark.parametrize("step", ["label_image", "write_table"])
def test_an_interrupted_run_goes_on(images, step, monkeypatch):
    output, calls, real = images.parent / "out", [], getattr(labelling, step)

    def stopping(*given, **options):
        result = real(*given, **options)
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(labelling, step, stopping)
    monkeypatch.setattr("napari_nearsets.folders.run.thread_count", lambda: 1)
    with pytest.raises(KeyboardInterrupt):
        ns.label_folder(images, output, OBJECTS)
    counts = ns.label_folder(images, output, OBJECTS).counts
    assert (counts["unchanged"], counts["kept"]) == (1 if step == "label_image" else 3, 0)
    assert sorted(path.name for path in output.glob("*.csv")) == ["images.csv", "objects.csv"]


def test_edited_outputs_and_tables_stay_and_are_counted(images, output):
    labels = ns.read_labels(path := output / "a.tif.objects.tif")
    ns.write_labels(path, edited := labels * (labels != 1))
    (output / "objects.csv").write_text("my notes")
    done = ns.label_folder(images, output, ns.Settings(result="objects", spacing=2))
    assert [item.name for item in done.kept] == ["a.tif"]
    np.testing.assert_array_equal(ns.read_labels(path), edited)
    assert (output / "objects.csv").read_text() == "my notes"
    assert pd.read_csv(output / "objects-2.csv").image.value_counts()["a.tif"] == 8


def test_results_are_never_inputs(images):
    for name in ("first", "second"):
        assert len(ns.label_folder(images, images / name, OBJECTS).records) == 3
    assert len(ns.measure_folder(images, images / "first").records) == 3


def test_a_second_run_waits_for_nobody_and_harms_nothing(images, output):
    with (
        Workspace(images, output).locked("running"),
        pytest.raises(InputError, match="another run"),
    ):
        ns.label_folder(images, output)


def test_two_viewers_keep_both_sets_of_strokes(images, tmp_path):
    viewers = [opened(Workspace(images, tmp_path / "out")) for _ in range(2)]
    for label, (work, _) in enumerate(viewers, 1):
        work.arrays["strokes"][0] = label
    savings = [saver.save(work, {}) for work, saver in viewers]
    savings[0].result()
    with pytest.raises(InputError, match="yours goes to"):
        savings[1].result()
    saved = (tmp_path / "out" / top / "annotations/a.tif.strokes.tif" for top in ("", "conflict"))
    assert [ns.read_labels(path).max() for path in saved] == [1, 2]


def test_strokes_are_not_laid_on_an_image_that_was_replaced(images, tmp_path):
    work, saver = opened(Workspace(images, tmp_path / "out"))
    work.arrays["strokes"][0] = 1
    saver.save(work, {}).result()
    shutil.copy(images / "b.tif", images / "a.tif")
    with pytest.raises(InputError, match="has changed since it was annotated"):
        opened(Workspace(images, tmp_path / "out"))


def test_a_folder_of_0_2_0_opens_with_all_its_annotations(tmp_path):
    shutil.copytree(Path(__file__).parent / "made-by-0.2.0", tmp_path, dirs_exist_ok=True)
    images, output, before = tmp_path / "images", tmp_path / "output", contents(tmp_path)
    workspace = Workspace(images, output)
    assert workspace.names() == {1: "background", 2: "nucleus"}
    annotations = sorted((output / "annotations").rglob("*.tif"))
    assert len(annotations) == 4
    for path in annotations:
        name, role, _ = path.relative_to(output / "annotations").as_posix().rsplit(".", 2)
        np.testing.assert_array_equal(
            opened(workspace, name)[0].arrays[role], tifffile.imread(path)
        )
    old = pd.read_csv(output / "objects.csv")
    new = ns.label_folder(images, output, OBJECTS).table("objects")
    pd.testing.assert_frame_equal(*(t[["image", "label", "pixels"]] for t in (new, old)))
    assert {path: path.read_bytes() for path in before} == before
    with pytest.raises(InputError, match="work on other files"):
        Workspace(images_in(tmp_path / "other"), output)


def test_a_newer_project_is_refused(images, output):
    (output / "nearsets-project.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="newer"):
        ns.label_folder(images, output)


def test_a_classifier_picks_its_channel_and_all_are_measured(tmp_path):
    image, truth = scenes.discs(side=3, pairs=False)
    (folder := tmp_path / "in").mkdir()
    other = scenes.discs(side=3, seed=5)[0]
    metadata = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI"]}}
    tifffile.imwrite(folder / "a.ome.tif", np.array([other, image]), metadata=metadata)
    strokes = np.where(truth == 5, 2, 0)
    strokes[:2] = 1
    ns.learn(folder / "a.ome.tif", strokes, channels="DAPI").save(tmp_path / "c.nearsets")
    command = ["apply", tmp_path / "c.nearsets", folder, "--objects", "-o", tmp_path / "out"]
    assert main(list(map(str, command))) == 0
    labels = ns.read_labels(tmp_path / "out/a.ome.tif.objects.tif")
    assert scenes.f1(labels, truth) == 1
    table = pd.read_csv(tmp_path / "out/objects.csv")
    assert table.intensity_mean_GFP[0] == pytest.approx(other[labels == 1].mean())


def test_blank_work_writes_nothing(images, tmp_path):
    work, saver = opened(Workspace(images, tmp_path / "out"))
    saver.save(Work(work.arrays), {}).result()
    assert not (tmp_path / "out" / "annotations").exists()


def test_deleting_every_object_is_saved(images, output):
    work, saver = opened(Workspace(images, output))
    work.arrays["objects"][:] = 0
    saver.save(work, {}).result()
    assert ns.label_folder(images, output).table("images")["count"].tolist() == [0, 9, 9]
    assert not opened(Workspace(images, output))[0].arrays["objects"].any()


def painted(workspace, name="a.tif"):
    work, saver = opened(workspace, name)
    work.arrays["strokes"][0] = 1
    saver.save(work, {}).result()
    work.arrays["strokes"][1] = 1
    return lambda: saver.save(work, {}).result()


def test_images_may_be_moved_while_they_are_open(images, tmp_path):
    save_more = painted(Workspace(images, tmp_path / "out"))
    images = images.rename(tmp_path / "moved")
    save_more()
    assert opened(Workspace(images, tmp_path / "out"))[0].arrays["strokes"][:2].all()


def test_an_image_that_is_replaced_while_open_does_not_get_its_strokes(images, tmp_path):
    save_more = painted(Workspace(images, tmp_path / "out"))
    shutil.copy(images / "b.tif", images / "a.tif")
    save_more()
    with pytest.raises(InputError, match="has changed since it was annotated"):
        opened(Workspace(images, tmp_path / "out"))


def test_a_project_that_is_moved_while_open_says_so_and_loses_nothing(images, tmp_path):
    save_more = painted(Workspace(images, tmp_path / "out"))
    (tmp_path / "out").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="moved or deleted"):
        save_more()
    assert ns.read_labels(tmp_path / "out/annotations/a.tif.strokes.tif")[:2].all()


def test_annotations_follow_a_renamed_image_and_a_missing_one_is_named(images, output):
    for name in ("a.tif", "b.tif"):
        work, saver = opened(Workspace(images, output), name)
        work.arrays["objects"][work.arrays["objects"] == 1] = 0
        saver.save(work, {}).result()
    (images / "a.tif").rename(images / "day/new.tif")
    (images / "b.tif").unlink()
    done = ns.label_folder(images, output)
    assert done.table("images").set_index("image")["count"].to_dict() == {
        "day/c.tif": 9,
        "day/new.tif": 8,
    }
    assert [path.name for path in done.unmatched] == ["b.tif"]


@pytest.mark.parametrize("hidden", [".0123abcd.tif", "._a.tif.strokes.tif"])
def test_a_draft_left_by_a_crash_or_a_file_of_macos_is_no_annotation(images, tmp_path, hidden):
    (annotations := tmp_path / "new" / "annotations").mkdir(parents=True)
    (annotations / hidden).write_bytes(b"II*")
    assert Workspace(images, annotations.parent).orphans == []


def test_a_replaced_image_does_not_open_with_the_old_one_s_objects(images, output):
    assert opened(Workspace(images, output))[0].arrays["objects"].any()
    shutil.copy(images / "b.tif", images / "a.tif")
    assert not opened(Workspace(images, output))[0].arrays["objects"].any()


def test_corrected_objects_hold_however_their_axes_are_said(images, output):
    work, saver = opened(Workspace(images, output))
    work.arrays["objects"][work.arrays["objects"] == 1] = 0
    saver.save(work, {}).result()
    done = ns.label_folder(images, output, ns.Settings(result="objects", axes="yx"))
    assert done.table("images")["count"].tolist() == [8, 9, 9]


def test_a_correction_is_not_taken_for_labels_that_were_replaced(images, output, tmp_path):
    items = pair_files(images, output)[0]
    corrections = Corrections(items, [images, output], tmp_path / "corrected", ns.Settings())
    picture = ns.read_image(items[0].image)
    work = read_for_correcting(items[0], picture, corrections)[0]
    corrections.attach(saver := Saver(picture.geometry, work), items[0], work)
    work.arrays["labels"][0] = 99
    saver.save(work, {}).result()
    assert ns.read_labels(corrections.latest(items[0]).labels).max() == 99
    shutil.copy(items[1].labels, items[0].labels)
    with pytest.raises(InputError, match="has changed since it was corrected"):
        corrections.latest(items[0])


@pytest.mark.parametrize("limits", ["unit=1,2", "area=400,20", "area=nan,3", "none=1,2"])
def test_limits_that_make_no_sense_are_refused(images, limits, tmp_path):
    assert main(["objects", str(images / "a.tif"), "-o", f"{tmp_path}/a.tif", "--keep", limits])


def test_labels_that_were_there_before_are_copied_before_they_are_corrected(
    images, output, tmp_path
):
    items, picture = pair_files(images, output)[0], ns.read_image(images / "a.tif")
    (corrected := tmp_path / "corrected").mkdir()
    before = Path(shutil.copy(items[1].labels, corrected / items[0].labels.name)).read_bytes()
    for label in (98, 99):
        corrections = Corrections(items, [images, output], corrected, ns.Settings())
        work = read_for_correcting(items[0], picture, corrections)[0]
        corrections.attach(saver := Saver(picture.geometry, work), items[0], work)
        work.arrays["labels"][0] = label
        saver.save(work, {}).result()
    assert ns.read_labels(corrected / items[0].labels.name).max() == 99
    assert (corrected / "record/before" / items[0].labels.name).read_bytes() == before
