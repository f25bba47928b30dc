"""The object network in NumPy, beside the one that is trained in torch."""

import os
from pathlib import Path

import numpy as np
import pytest

from napari_nearsets.probes.unet.muon import orthogonalised
from napari_nearsets.probes.unet.network import Network
from napari_nearsets.probes.unet.targets import loss_gradient, targets

if os.environ.get("NEARSETS_REQUIRE_LEARNED") != "1":
    pytest.importorskip("torch")
import torch
from torch.nn import functional

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(size=(2, 24, 40, 4)).astype(np.float32)


@pytest.fixture
def networks(monkeypatch, tmp_path):
    """The same weights in torch and in NumPy, with batch normalisation folded in."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "training")
    from network import UNet, export

    torch.manual_seed(0)
    theirs = UNet()
    for _ in range(20):  # This gives the batch statistics values that matter.
        theirs(torch.randn(2, 4, 16, 16))
    export(theirs.eval(), tmp_path / "weights.npz")
    return theirs, Network.from_arrays(np.load(tmp_path / "weights.npz"))


def test_the_outputs_are_those_of_the_trained_network(networks):
    theirs, ours = networks
    expected = theirs(torch.from_numpy(INPUTS).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    expected = expected.detach().numpy()
    np.testing.assert_allclose(ours(INPUTS), expected, atol=0.01 * expected.std())


def test_the_gradients_are_autograd_s(networks):
    theirs, ours = networks
    layers = [*(layer for level in theirs.down for layer in level), *theirs.up, theirs.last]
    convolutions = [*(layer[0] for layer in layers), theirs.head]
    for layer in layers:
        layer[1] = torch.nn.Identity()
    for convolution, kernel, bias in zip(convolutions, ours.kernels, ours.biases, strict=True):
        convolution.weight = torch.nn.Parameter(torch.from_numpy(kernel).permute(3, 2, 0, 1))
        convolution.bias = torch.nn.Parameter(torch.from_numpy(bias))
    labels = np.kron(RANDOM.integers(0, 4, (2, 3, 5)), np.ones((8, 8), int))
    wanted = np.stack([targets(plane) for plane in labels])

    maps = theirs(torch.from_numpy(INPUTS).permute(0, 3, 1, 2)).permute(1, 0, 2, 3)
    inside, depth, border, size = torch.from_numpy(wanted).permute(3, 0, 1, 2)
    entropies = functional.binary_cross_entropy_with_logits(
        maps[:3], torch.stack([inside, depth, border]), reduction="none"
    )
    shape = entropies[1] + 6 * (maps[1].sigmoid() - depth) ** 2 + entropies[2]
    loss = (1 + 0.3 * inside) * entropies[0] + (1 + inside * (2**-size).clamp(0.3, 2)) * shape
    loss += 0.5 * inside * functional.smooth_l1_loss(maps[3], size, reduction="none", beta=0.3)
    loss.sum().backward()

    slopes = ours.gradient(INPUTS, lambda outputs: loss_gradient(outputs, wanted))
    for convolution, kernel, bias in zip(convolutions, slopes.kernels, slopes.biases, strict=True):
        pairs = (kernel, convolution.weight.grad.permute(2, 3, 1, 0)), (bias, convolution.bias.grad)
        for found, expected in pairs:
            np.testing.assert_allclose(found, expected, atol=2e-3 * float(expected.abs().max()))


def test_a_step_of_muon_keeps_the_singular_vectors_and_levels_their_values():
    matrix = (RANDOM.normal(size=(16, 90)) * np.geomspace(1, 0.05, 16)[:, None]).astype(np.float32)
    left, _, right = torch.linalg.svd(torch.from_numpy(matrix), full_matrices=False)
    values = left.numpy().T @ orthogonalised(matrix) @ right.numpy().T
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=0.01)
    assert 0.6 < np.diag(values).min() < np.diag(values).max() < 1.25
