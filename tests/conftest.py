import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

TESTS = Path(__file__).parent


@pytest.fixture(autouse=True)
def _own_cache_folder(tmp_path_factory, monkeypatch):
    """No test may touch the user's indexes."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: folder)


@pytest.fixture(scope="session")
def public_data():
    """The folder of the Wang and BSDS images, which are not part of the project."""
    folder = Path(os.environ.get("NEARSETS_DATA", TESTS.parents[1] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set NEARSETS_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def expected():
    return lambda name: json.loads((TESTS / "expected" / f"{name}.json").read_text())
