"""Training the object network on from its shipped weights, for some seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ...core.arrays import Floats, Singles
from ...core.progress import Progress, each, silent
from ...core.threads import one_blas_thread, run_each
from .inputs import INPUTS
from .muon import orthogonalised
from .network import Network
from .targets import MAPS, loss_gradient

CROP = 64
_PARTS, _CROPS_A_PART = 2, 3  # The parts of a batch are worked out on separate threads.
_RATE, _BIAS_RATE, _MOMENTUM = 0.016, 0.005, 0.8
_KEPT = 0.6


@dataclass(frozen=True, eq=False)
class Sheet:
    """A plane to train on, of at least `CROP` pixels a side."""

    layers: Singles
    """The inputs, the wanted maps and the weight of the pixel, along the last axis."""
    interest: Singles
    """How often a crop should be taken round each pixel."""

    @cached_property
    def _cumulated(self) -> Floats:
        return np.cumsum(self.interest, dtype=float)

    def crop(self, rng: np.random.Generator) -> Singles:
        """Cut a square at random, and turn it, flip it and change its gain."""
        place = self._cumulated.searchsorted(rng.random() * self._cumulated[-1])
        corner = np.unravel_index(place, self.interest.shape) - rng.integers(16, CROP - 16, 2)
        y, x = corner.clip(0, np.subtract(self.interest.shape, CROP))
        square: Singles = np.rot90(self.layers[y : y + CROP, x : x + CROP], int(rng.integers(4)))
        square = square[:: rng.choice([-1, 1])].copy()
        square[..., :3] = square[..., :3] * np.exp(rng.normal(0, 0.15)) + rng.normal(0, 0.1)
        return square


def tuned(
    start: Network, sheets: Sequence[Sheet], steps: int, progress: Progress = silent
) -> Network:
    """Take steps of Muon on all weights. The same sheets always give the same network."""
    rng = np.random.default_rng(0)
    shares = np.sqrt([float(sheet.interest.sum()) for sheet in sheets])
    network = Network(tuple(map(np.copy, start.kernels)), tuple(map(np.copy, start.biases)))
    weights, first = [*network.kernels, *network.biases], [*start.kernels, *start.biases]
    momenta = list(map(np.zeros_like, weights))
    # Each kernel moves by a share of its own size, since batch normalisation has left them unlike.
    rates = [_RATE * w.std() if w.ndim > 1 else _BIAS_RATE for w in weights]

    def gradient(crops: list[Singles]) -> list[Singles]:
        inputs, wanted, weight = np.split(np.stack(crops), [INPUTS, INPUTS + len(MAPS)], -1)
        slopes = network.gradient(inputs, lambda outputs: weight * loss_gradient(outputs, wanted))
        return [*slopes.kernels, *slopes.biases]

    def descend(number: int, slope: Singles, share: float) -> None:
        momenta[number] = _MOMENTUM * momenta[number] + slope
        direction = slope + _MOMENTUM * momenta[number]
        if direction.ndim > 1:
            matrix = direction.reshape(-1, direction.shape[-1]).T
            direction = orthogonalised(matrix).T.reshape(direction.shape)
        size = np.sqrt(np.mean(np.square(direction))) + 1e-12
        weights[number] -= np.float32(share * rates[number] / size) * direction

    with one_blas_thread():
        for step, _ in each(range(steps), progress):
            chosen = rng.choice(len(sheets), (_PARTS, _CROPS_A_PART), p=shares / shares.sum())
            parts = run_each(gradient, [[sheets[k].crop(rng) for k in part] for part in chosen])
            share = min((step + 1) / 4, 1 - step / steps)
            slopes = [
                (k, reduce(np.add, of), share) for k, of in enumerate(zip(*parts, strict=True))
            ]
            run_each(lambda arguments: descend(*arguments), slopes)
    # Going part of the way back keeps what it knew of other kinds (Wortsman et al., 2022).
    for learned, shipped in zip(weights, first, strict=True):
        learned += (1 - _KEPT) * (shipped - learned)
    # Half precision is what a saved classifier holds.
    return Network.from_arrays(network.to_arrays())
