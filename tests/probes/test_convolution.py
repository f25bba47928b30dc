"""The network's convolutions, against sums over each pixel's whole patch."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from napari_nearsets.probes.unet.convolution import convolved, kernel_gradient

# They leave each remainder of a band and of a triple, and the last two need several strips.
SHAPES = [(1, 1, 1), (3, 2, 5), (2, 7, 3), (1, 4, 4), (5, 37, 50), (1, 10, 700)]


@pytest.mark.parametrize("shape", SHAPES)
def test_outputs_and_gradients_are_the_plain_sums(shape):
    rng = np.random.default_rng(0)
    features, slope, kernel, bias = (
        rng.standard_normal(size, np.float32)
        for size in ((*shape, 16), (*shape, 5), (3, 3, 16, 5), 5)
    )
    padded = np.pad(features.astype(float), [(0, 0), (1, 1), (1, 1), (0, 0)])
    patches = sliding_window_view(padded, (3, 3), (1, 2))
    sums = np.einsum("nyxcij,ijco->nyxo", patches, kernel)
    gradient = np.einsum("nyxcij,nyxo->ijco", patches, slope)

    np.testing.assert_allclose(convolved(features, kernel), sums, atol=2e-4)
    np.testing.assert_allclose(convolved(features, kernel, bias, 0), (sums + bias).clip(0), 0, 2e-4)
    np.testing.assert_allclose(kernel_gradient(features, slope), gradient, atol=2e-3)
