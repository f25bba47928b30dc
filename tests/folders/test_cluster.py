"""A folder run on a dask cluster gives what it gives without one, even if a worker is lost."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import skimage.data
import tifffile

import napari_nearsets as ns
from napari_nearsets.cli import main

distributed = pytest.importorskip("distributed")
COUNT = 8


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def _images(cluster, tmp_path, monkeypatch):
    """The workers started in another directory, so the relative paths mean nothing to them."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for k in range(COUNT):
        tifffile.imwrite(f"in/{k}.tif", skimage.data.coins()[:150, 25 * k :][:, :180])
    Path("in/broken.tif").write_bytes(b"no image")


def test_objects_survive_a_killed_worker(cluster):
    settings, killed = ns.Settings(result="objects"), []

    def kill_one(done):
        if done > 0.2 and not killed:
            killed.append(done)
            cluster.workers[0].process.process._process.kill()

    address = cluster.scheduler_address
    there = ns.label_folder("in", "there", settings, scheduler=address, progress=kill_one)
    here = ns.label_folder("in", "here", settings)
    assert killed[0] < 1
    assert (
        there.counts == here.counts == {"written": COUNT, "unchanged": 0, "kept": 0, "skipped": 1}
    )
    assert there.objects > 3 * COUNT
    pd.testing.assert_frame_equal(there.table("objects"), here.table("objects"))


@pytest.mark.parametrize(
    "line",
    [
        "objects in/0.tif -o o.tif --table t.csv",
        "measure in masks -o t.csv",
        "evaluate in masks -o t.csv",
        "diff in again --table t.csv",
    ],
)
def test_each_command_works_on_the_cluster(cluster, line, monkeypatch):
    Path("in/broken.tif").unlink()
    shutil.copytree("in", "again")
    Path("masks").mkdir()
    for path in sorted(Path("in").iterdir())[:2]:
        ns.write_labels(f"masks/{path.name}", ns.split_objects(tifffile.imread(path) > 140))
    tables, started = [], cluster.scheduler.n_tasks
    for options in (["--scheduler", cluster.scheduler_address], []):
        monkeypatch.setenv("NEARSETS_CACHE", f"cache{len(options)}")
        assert main([*line.split(), *options]) == 0
        tables.append(pd.read_csv("t.csv"))
    assert cluster.scheduler.n_tasks > started
    pd.testing.assert_frame_equal(*tables)
