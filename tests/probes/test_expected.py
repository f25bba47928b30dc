import numpy as np
import pytest
import skimage.data

import napari_nearsets as ns


@pytest.mark.parametrize("case", range(3))
def test_all_probes_match_the_reference_values(expected, case):
    known = expected("probes")[case]
    image = getattr(skimage.data, known["image"].rpartition(".")[2])()
    description = ns.describe(image, window=known["window"], probes="all")
    assert list(description.values.shape) == [*known["grid"], 27]
    found = {
        "mean": description.table.mean(axis=0),
        "tile_5_9": description.values[5, 9],
        "last_tile": description.table[-1],
    }
    for where, values in found.items():
        for name, value in zip(description.probes, values, strict=True):
            slack = 0.01 if name.startswith("edge_") else 1e-4
            assert np.isclose(value, known[where][name], rtol=0, atol=slack), (where, name)
