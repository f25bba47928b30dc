"""The estimated probability that a candidate is a true object, from small networks on its probes.

`benchmarks/objects_fit.py` fits the networks, which ship as plain arrays.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from ...core.arrays import Floats, Singles

IOUS = (0.5, 0.65, 0.8)
"""A network's first outputs are the probabilities of matching a true object above these."""
MATCHES, MATCHES_CLOSELY, MERGED, PART, SPURIOUS = 0, 1, 3, 4, 5
"""The others are those of holding two true objects, being part of one, and lying on none."""

_SUREST = 12  # in log-odds; only the user's word gives a probability of 1
_EXAMPLE_REACH, _EXAMPLE_PULL = 0.7, 4.0  # in standard deviations a probe, and in log-odds


@dataclass(frozen=True, eq=False)
class Network:
    """Several multilayer perceptrons with rectified units, whose mean is steadier than any one."""

    mean: Singles
    spread: Singles
    layers: tuple[tuple[Singles, Singles], ...]
    """The weights and biases of each layer, with a first axis for the perceptrons."""

    @classmethod
    def of(cls, arrays: Mapping[str, Singles], name: str) -> "Network":
        """Take one network out of the arrays of a file."""
        count = sum(key.startswith(f"{name}/weights") for key in arrays)
        layers = ((arrays[f"{name}/weights{k}"], arrays[f"{name}/biases{k}"]) for k in range(count))
        return cls(arrays[f"{name}/mean"], arrays[f"{name}/spread"], tuple(layers))

    def standardised(self, inputs: Singles) -> Singles:
        return np.asarray(((inputs - self.mean) / self.spread).clip(-5, 5), np.float32)

    def __call__(self, inputs: Singles) -> Singles:
        """(rows, outputs) log-odds."""
        values = self.standardised(inputs)
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        return np.asarray((values @ self.layers[-1][0] + self.layers[-1][1]).mean(axis=0))


@cache
def network(name: str) -> Network:
    """ "alone" scores a candidate by itself, and "among" beside the rest."""
    with files(__package__).joinpath("confidence.npz").open("rb") as file, np.load(file) as arrays:
        return Network.of(arrays, name)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores candidates by how like true objects they are, and how like the rest of their field."""

    typical: Singles
    """The probes of the field's typical object."""
    examples: Singles | None = None
    """The probes of objects that the user has said are right."""

    @classmethod
    def of(cls, rows: Singles) -> "Scorer":
        """For the field of these candidates."""
        weights = expit(network("alone")(rows)[:, MATCHES]) ** 2 + 1e-9
        if not len(rows):
            return cls(network("alone").mean)
        step = 1 + len(rows) // 20_000
        typical = np.quantile(
            rows[::step], 0.5, axis=0, weights=weights[::step], method="inverted_cdf"
        )
        return cls(typical.astype(np.float32))

    def with_examples(self, examples: Singles | None) -> "Scorer":
        return replace(self, examples=examples if examples is not None and len(examples) else None)

    def inputs(self, probes: Singles) -> Singles:
        return np.hstack([probes, probes - self.typical])

    def probabilities(self, probes: Singles) -> Floats:
        """(candidates, outputs). Those that are like the user's examples gain what these lacked."""
        odds = network("among")(self.inputs(probes))
        if self.examples is not None and len(probes):
            lacking = 1 - expit(network("among")(self.inputs(self.examples))[:, : len(IOUS)])
            ours, theirs = map(network("alone").standardised, (probes, self.examples[-500:]))
            squares = cdist(ours, theirs, "sqeuclidean") / (probes.shape[1] * _EXAMPLE_REACH**2)
            near = np.exp(-squares / 2)
            odds[:, : len(IOUS)] += (
                _EXAMPLE_PULL * near @ lacking[-500:] / (1 + near.sum(axis=1))[:, None]
            )
        return np.asarray(expit(odds.clip(max=_SUREST)), float)


def quality(probabilities: Floats) -> Floats:
    """Higher for a likelier object, and for a closer outline."""
    return np.asarray(probabilities[:, : len(IOUS)].mean(axis=1))
