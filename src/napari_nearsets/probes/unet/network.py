"""The U-Net's layers and their gradients, on arrays of (batch, height, width, channels)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...core.arrays import Singles, shipped_arrays
from .convolution import convolved, kernel_gradient

LEVELS = 4
STRIDE = 2 ** (LEVELS - 1)
"""The sides of an input are multiples of this."""


@dataclass(frozen=True, eq=False)
class Network:
    """The weights of a U-Net of 3 × 3 convolutions, in the order of their use.

    Each level has two on the way down and one on the way up, where its skip is added. Two more
    give the outputs.
    """

    kernels: tuple[Singles, ...]
    """Each is (3, 3, inputs, outputs)."""
    biases: tuple[Singles, ...]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Singles], prefix: str = "") -> "Network":
        """Read the arrays that `to_arrays` gives."""
        numbers = range(3 * LEVELS + 1)
        kernels, biases = (
            tuple(np.ascontiguousarray(arrays[f"{prefix}{name}_{k}"], np.float32) for k in numbers)
            for name in ("kernel", "bias")
        )
        return cls(kernels, biases)

    def to_arrays(self, prefix: str = "") -> dict[str, Singles]:
        """Name the weights, in half precision."""
        return {
            f"{prefix}{name}_{k}": array.astype("f2")
            for name, arrays in (("kernel", self.kernels), ("bias", self.biases))
            for k, array in enumerate(arrays)
        }

    def mirrored(self) -> "Network":
        """Give the network that sees each image flipped about a diagonal, and so errs elsewhere."""
        kernels = (kernel[::-1, ::-1].swapaxes(0, 1).copy() for kernel in self.kernels)
        return Network(tuple(kernels), self.biases)

    def __call__(
        self, inputs: Singles, tape: list[tuple[Singles, Singles]] | None = None
    ) -> Singles:
        """Compute the outputs. A `tape` gets the input and the output of each convolution."""
        layers = iter(zip(self.kernels, self.biases, strict=True))

        def layer(features: Singles, floor: float = 0) -> Singles:
            result = convolved(features, *next(layers), floor)
            if tape is not None:
                tape.append((features, result))
            return result

        skips = [layer(layer(inputs))]
        for _ in range(LEVELS - 1):
            skips.append(layer(layer(_pooled(skips[-1], np.maximum))))
        features = skips.pop()
        while skips:
            skip = skips.pop()
            features = (_cells(skip) + layer(features)[:, :, None, :, None]).reshape(skip.shape)
        return layer(layer(features), -np.inf)

    def gradient(self, inputs: Singles, of_outputs: Callable[[Singles], Singles]) -> "Network":
        """Differentiate a loss by every weight, given its gradient as a function of the outputs."""
        tape: list[tuple[Singles, Singles]] = []
        slope = of_outputs(self(inputs, tape))
        kernels: list[Singles] = []
        biases: list[Singles] = []

        def back(slope: Singles) -> Singles:
            features, result = tape.pop()
            slope = slope * (result > 0) if kernels else slope
            pixels = slope.reshape(-1, slope.shape[-1])
            biases.append(np.ones(len(pixels), np.float32) @ pixels)
            kernels.append(kernel_gradient(features, slope))
            return convolved(slope, self.kernels[len(tape)][::-1, ::-1].swapaxes(2, 3))

        slope, skips = back(back(slope)), []
        for _ in range(LEVELS - 1):
            skips.append(slope)
            slope = back(_pooled(slope, np.add))
        while skips:
            pooled = tape[-2][0][:, :, None, :, None]
            slope, skip = back(back(slope)), skips.pop()
            spread = (_cells(tape[-1][1]) == pooled) * slope[:, :, None, :, None]
            slope = skip + spread.reshape(skip.shape)
        back(back(slope))
        return Network(tuple(kernels[::-1]), tuple(biases[::-1]))


@cache
def shipped_network() -> Network:
    """Read the weights that `training/` makes."""
    return Network.from_arrays(shipped_arrays(__name__, "weights.npz"))


def _cells(features: Singles) -> Singles:
    """View the pixels in cells of 2 × 2."""
    count, height, width, channels = features.shape
    return features.reshape(count, height // 2, 2, width // 2, 2, channels)


def _pooled(features: Singles, combine: np.ufunc) -> Singles:
    rows = combine(features[:, ::2], features[:, 1::2])
    return np.asarray(combine(rows[:, :, ::2], rows[:, :, 1::2]))
