import os
import socket

import pytest
import skimage.data

from napari_nearsets.probes.learned import store


@pytest.fixture(autouse=True)
def _no_folder_chosen(monkeypatch):
    monkeypatch.delenv(store.FOLDER_VARIABLE, raising=False)


@pytest.fixture(scope="session")
def model():
    """The real model's folder. NEARSETS_REQUIRE_LEARNED=1 fetches it, and allows no skipping."""
    if os.environ.get("NEARSETS_REQUIRE_LEARNED") == "1":
        return store.download_model()
    try:
        folder = store.downloaded()
    except ValueError:
        pytest.skip("needs the extra `learned`")
    return folder or pytest.skip("needs the model: run `nearsets download`")


@pytest.fixture
def offline(monkeypatch):
    """Fails the test if anything tries to reach a network."""
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise OSError("offline")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not tried


@pytest.fixture(scope="session")
def cat():
    return skimage.data.chelsea()
