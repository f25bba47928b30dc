"""What holds with no torch and no model. The hub is a stand-in that keeps files in a folder."""

import io
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from qtpy.QtCore import Qt

import napari_nearsets as ns
from napari_nearsets._widgets.controls.probes import ProbePicker
from napari_nearsets.cli import main
from napari_nearsets.core.errors import DownloadNeeded
from napari_nearsets.probes import registry
from napari_nearsets.probes.learned import store
from napari_nearsets.probes.learned.dinov2 import Dinov2
from napari_nearsets.probes.selection import weights_of

IMAGE = np.zeros((20, 20), np.uint8)


@pytest.fixture
def hub(tmp_path, monkeypatch, offline):
    def look(repository, name, revision):
        return str(tmp_path / name) if (tmp_path / name).exists() else None

    def fetch(repository, name, revision, tqdm_class):
        if not hub.online:
            raise ConnectionError
        hub.fetched.append((repository, name))
        with tqdm_class(total=store.WEIGHTS_BYTES, initial=0) as bar:
            bar.update(store.WEIGHTS_BYTES / 4)
        (tmp_path / name).write_text(name)

    hub = SimpleNamespace(try_to_load_from_cache=look, hf_hub_download=fetch)
    hub.online, hub.fetched = True, []
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    monkeypatch.setattr(store, "find_spec", lambda package: hub)
    return hub


def test_listing_the_probes_is_short_and_loads_no_torch():
    code = (
        "import sys; from napari_nearsets.cli import main; main(['probes']);"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    listing = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"dinov2 " in listing
    assert b"dinov2_" not in listing
    assert len(weights_of("all")) == 27


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r'pip install "\.\[learned\]"'):
        ns.describe(IMAGE, probes="dinov2")
    assert ns.describe(IMAGE, probes="all").values.shape == (2, 2, 27)


def test_the_model_is_fetched_only_once_its_size_has_been_told(hub, tmp_path):
    with pytest.raises(DownloadNeeded, match=r"88 MB.*nearsets download.*offline") as raised:
        ns.describe(IMAGE, probes="dinov2")
    assert not hub.fetched
    shares = []
    raised.value.download(shares.append)
    assert max(shares) == 0.25
    assert store.find_model() == store.download_model() == tmp_path
    assert [name for _, name in hub.fetched] == ["config.json", "model.safetensors"]


def test_a_download_may_be_cancelled_or_fail(hub):
    def cancel(done):
        if done:
            raise ns.Cancelled

    with pytest.raises(ns.Cancelled):
        store.download_model(cancel)
    hub.online = False
    with pytest.raises(ValueError, match="Check that you are online"):
        store.download_model()
    assert store.downloaded() is None


def test_the_command_asks_first(hub, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    assert main(["download"]) != 0
    assert "88 MB" in capsys.readouterr().err
    assert not hub.fetched
    assert main(["download", "--yes"]) == 0
    assert hub.fetched


def test_keys_follow_the_content_of_the_model_and_not_its_place(hub, tmp_path, monkeypatch):
    for name, weights in {"a": "one", "b": "one", "c": "other"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / store.CONFIG).write_text("{}")
        (tmp_path / name / store.WEIGHTS).write_text(weights)
    a, b, c = (Dinov2(tmp_path / name).key for name in "abc")
    assert a == b != c
    assert Dinov2(tmp_path / "a", patches=100).key != a
    monkeypatch.setenv(store.FOLDER_VARIABLE, str(tmp_path / "a"))
    assert Dinov2().key == a
    (tmp_path / "a" / store.WEIGHTS).write_text("other")
    assert Dinov2().key == c


def test_pickled_weights_are_refused(hub, tmp_path):
    (tmp_path / store.CONFIG).write_text("{}")
    (tmp_path / "pytorch_model.bin").write_text("")
    with pytest.raises(ValueError, match=r"has no model\.safetensors"):
        ns.describe(IMAGE, probes="dinov2", parameters={"dinov2": {"model": tmp_path}})


@pytest.mark.parametrize("patches", [0, 2.5, 10**6, "many"])
def test_a_bad_number_of_patches(patches):
    with pytest.raises(ValueError, match="whole number from 1 to 4096"):
        ns.describe(IMAGE, probes="dinov2", parameters={"dinov2": {"patches": patches}})


def test_a_part_needs_the_set_that_stands_for_it(monkeypatch):
    monkeypatch.setattr(registry, "_sets", {})
    with pytest.raises(ValueError, match="'dinov2', which is no set"):
        ns.register_family(Dinov2())


def test_the_picker_has_one_row_for_the_set(qtbot):
    qtbot.addWidget(picker := ProbePicker())
    picker.value = "dinov2"
    rows = picker._items()
    assert [name for name in rows if name.startswith("dinov2")] == ["dinov2"]
    assert picker.value == "dinov2"
    rows["grey"].setCheckState(0, Qt.CheckState.Checked)
    assert picker.value == {"grey": 1, "dinov2": 1}
