import sys

import pytest


def pytest_runtest_setup(item):
    if "czi" in item.name and sys.version_info >= (3, 14):
        pytest.importorskip("pylibCZIrw", reason="Zeiss's reader has no wheels for this Python")
