"""Errors must come back whole from the workers of a cluster."""

import pickle

import pytest

from napari_nearsets.core.errors import DownloadNeeded, InputError
from napari_nearsets.io.failures import MissingReader


@pytest.mark.parametrize(
    "error",
    [InputError("No."), DownloadNeeded("No model.", "Fetch", print), MissingReader("heic", "heif")],
)
def test_an_error_pickles(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
