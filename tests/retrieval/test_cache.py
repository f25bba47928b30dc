import io
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, nullcontext, suppress

import pandas as pd
import psutil
import pytest
from PIL import Image

import napari_nearsets as ns
from napari_nearsets.retrieval import settings, store, workers

# Indexes a folder four files at a time. With a third argument it stops inside the transaction of
# its third batch, and waits to be killed; without, it waits for the word to start.
INDEXER = """
import sys
import napari_nearsets as ns
from napari_nearsets.retrieval import store, workers

ns.set_threads(1)
workers._FILES_PER_WRITE = 4
insert, written = store._insert, []

def stalling(db, entry):
    db.execute("PRAGMA cache_size = 1")  # so that half a batch reaches the file
    insert(db, entry)
    written.append(entry)
    if len(written) == 11:
        print(flush=True)
        input()

if sys.argv[3:]:
    store._insert = stalling
else:
    print(flush=True)
    input()
print(ns.FolderIndex(*sys.argv[1:3]).update().images)
"""


def indexer(*arguments):
    command = [sys.executable, "-c", INDEXER, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.fixture
def assert_sound(folder, tmp_path, samples):
    """That an index ranks as a new one does."""

    def check(index):
        fresh = ns.FolderIndex(folder, tmp_path / "fresh")
        ours, theirs = (at.query(samples["coffee"], None) for at in (index, fresh))
        pd.testing.assert_frame_equal(ours, theirs)
        assert index.thumbnails(ours["path"]) == fresh.thumbnails(ours["path"])

    return check


def test_an_update_reads_only_what_is_new_or_changed(index, folder, cache, reads, assert_sound):
    shutil.copy(folder / "brick-0.jpg", folder / "new.jpg")
    shutil.copy(folder / "brick-1.jpg", folder / "coffee-1.jpg")
    (folder / "grass-2.jpg").unlink()
    update = ns.FolderIndex(folder, cache).update()
    assert (update.images, update.read, update.dropped) == (24, 2, 1)
    assert sorted(reads) == ["coffee-1.jpg", "new.jpg"]
    assert_sound(index)
    (jpeg, none) = index.thumbnails([folder / "new.jpg", folder / "grass-2.jpg"])
    assert (Image.open(io.BytesIO(jpeg)).size, none) == ((112, 75), None)


def test_a_query_returns_nothing_stale(index, folder, samples, names, reads):
    query = samples["coffee"][:200, :300]
    assert "coffee-1.jpg" in names(index.query(query, 4))
    assert reads == []
    (folder / "coffee-0.jpg").unlink()
    swapped = folder / "coffee-1.jpg"
    before = swapped.stat()
    Image.new("L", (60, 40)).save(swapped)
    os.truncate(swapped, before.st_size)
    os.utime(swapped, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not {"coffee-0.jpg", "coffee-1.jpg"} & set(names(index.query(query, 4)))


def flip_a_signature(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE files SET vectors = zeroblob(length(vectors)) WHERE rowid = 3")


def drop_a_table(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("DROP TABLE files")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: path.unlink(),
        flip_a_signature,
        drop_a_table,
    ],
)
def test_a_damaged_cache_is_rebuilt(index, folder, cache, damage, assert_sound):
    damage(*store.index_files(folder, cache))
    assert_sound(index)


@pytest.mark.parametrize("failures", [1, 99])
def test_an_index_that_cannot_be_opened_is_left_alone(index, folder, cache, monkeypatch, failures):
    connect, tries = sqlite3.connect, iter(range(999))
    with monkeypatch.context() as patch:
        patch.setattr(
            sqlite3,
            "connect",
            lambda path, timeout: connect(cache / "no" / "x" if next(tries) < failures else path),
        )
        with pytest.raises(ValueError, match="Try again") if failures > 1 else nullcontext():
            assert len(index) == 24
    assert ns.FolderIndex(folder, cache).update().read == 0


def test_a_read_only_index_is_used_and_left_alone(index, folder, monkeypatch):
    connect = sqlite3.connect
    with monkeypatch.context() as patch:
        patch.setattr(
            sqlite3, "connect", lambda at, **_: connect(f"{at.as_uri()}?mode=ro", uri=True)
        )
        assert len(index.outliers()) == 24
        shutil.copy(folder / "brick-0.jpg", folder / "new.jpg")
        with pytest.raises(ValueError, match="readonly"):
            index.update()
    assert index.update().read == 1


def test_an_index_of_another_release_is_rebuilt(index, folder, cache, assert_sound):
    with closing(sqlite3.connect(*store.index_files(folder, cache))) as db, db:
        for (table,) in db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall():
            db.execute(f"DROP TABLE {table}")
        db.execute("CREATE TABLE state AS SELECT '0.2.0' AS key")
    assert_sound(index)


def test_a_cache_cleared_during_an_update_ends_whole(folder, cache, monkeypatch):
    monkeypatch.setattr(workers, "_FILES_PER_WRITE", 1)
    index, cleared = ns.FolderIndex(folder, cache), []

    def clear_once(done):
        if len(index) and not cleared:
            cleared.append(store.delete(*store.index_files(folder, cache)))

    assert index.update(progress=clear_once).images == 24
    assert cleared


def test_another_version_or_model_rebuilds(index, folder, cache, monkeypatch):
    from napari_nearsets.probes.colour import Colour

    assert ns.FolderIndex(folder, cache, probes="colour").update().read == 24
    assert ns.FolderIndex(folder, cache, probes="colour").update().read == 0
    assert ns.FolderIndex(folder, cache).update().read == 0
    monkeypatch.setattr(settings, "version", lambda name: "99")
    assert ns.FolderIndex(folder, cache).update().read == 24
    assert ns.FolderIndex(folder, cache, probes="colour").update().read == 24
    monkeypatch.setattr(Colour, "key", "another model")
    assert ns.FolderIndex(folder, cache, probes="colour").update().read == 24
    assert len(store.index_files(folder, cache)) == 2


def test_cancelling_keeps_what_is_done(folder, cache, monkeypatch, assert_sound):
    monkeypatch.setattr(workers, "thread_count", lambda: 1)

    def stop(done):
        if done >= 0.5:
            raise ns.Cancelled

    index = ns.FolderIndex(folder, cache)
    with pytest.raises(ns.Cancelled):
        index.update(progress=stop)
    assert 12 <= len(index) <= 13
    assert_sound(index)


def test_a_kill_loses_only_the_batch_in_hand(folder, cache, assert_sound):
    with indexer(folder, cache, "stall") as process:
        assert process.stdout.readline() == "\n"
        process.kill()
    index = ns.FolderIndex(folder, cache)
    assert 24 - 10 <= index.update().read <= 24 - 6
    assert_sound(index)


def test_processes_share_an_index(folder, cache, samples, assert_sound):
    index = ns.FolderIndex(folder, cache)
    with indexer(folder, cache) as first, indexer(folder, cache) as second:
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            print(file=process.stdin, flush=True)
        while first.poll() is None or second.poll() is None:
            assert len(index.query(samples["brick"], None)) == 24
        assert [first.stdout.read(), second.stdout.read()] == ["24\n"] * 2
    assert_sound(index)


def test_a_cache_that_cannot_be_made(folder):
    with pytest.raises(ValueError, match="choose another cache folder"):
        ns.FolderIndex(folder, folder / "brick-0.jpg" / "cache").update()


def test_a_cluster_that_loses_a_worker_builds_the_same_index(
    folder, cache, monkeypatch, assert_sound
):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_FILES_PER_TASK", 1)
    index, killed = ns.FolderIndex(folder, cache), []
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:

        def kill_one(done):
            if done > 0.2 and not killed:
                killed.append(done)
                cluster.workers[0].process.process._process.kill()

        update = index.update(scheduler=cluster.scheduler_address, progress=kill_one)
    assert killed[0] < 1
    assert update.images == 24
    assert_sound(index)


@pytest.mark.parametrize("killed", [False, True])
def test_a_helper_process_shares_the_work_and_may_die(
    folder, cache, monkeypatch, reads, assert_sound, killed
):
    monkeypatch.setattr(workers, "_FILES_PER_PROCESS", 10)
    monkeypatch.setattr(workers, "thread_count", lambda: 2)
    before = set(psutil.Process().children())

    def helpers():
        started = set(psutil.Process().children()) - before
        alive = []
        for process in started:
            with suppress(psutil.NoSuchProcess):
                alive += [process] * ("LokyProcess" in " ".join(process.cmdline()))
        return alive

    def progress(done):
        for helper in helpers() if killed and reads else ():
            with suppress(psutil.NoSuchProcess):
                helper.kill()

    index = ns.FolderIndex(folder, cache)
    assert index.update(progress=progress).images == 24
    assert len(set(reads)) == 24 if killed else 0 < len(reads) < 24
    assert not helpers()
    assert_sound(index)
