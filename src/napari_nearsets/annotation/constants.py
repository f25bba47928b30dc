"""The fitted numbers of the *regions* fill, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """`benchmarks/annotation_tuning.py` fits these; `docs/methods/annotation.md` explains them."""

    # How alike two tiles look: weights beside a lightness of weight 1.
    chroma: float = 7.59
    roughness: float = 1.19
    direction: float = 10.0
    surround: float = 2.09
    surround_scale: float = 0.863
    epsilon: float = 0.157

    # Where the image has edges.
    edge_chroma: float = 0.797
    edge_roughness: float = 2.72
    outline_scale: float = 1.65
    outline_power: float = 0.801

    # What a step from tile to tile costs a label.
    edge_cost: float = 2.95
    foreign_cost: float = 2.59

    # From likeness and distance to probabilities.
    likeness_power: float = 0.427
    distance_power: float = 2.61
    distance_offset: float = 0.573
    stroke_weight: float = 9.16
    smoothing: float = 191.0
    smoothing_edge: float = 0.224

    # The weight of chosen probes, in units of their ε.
    probe_shrinkage: float = 0.01
    probe_epsilon: float = 2.0
    probe_power: float = 1.7
    probe_outline_power: float = 0.75
    probe_smoothing: float = 60.0
    probe_smoothing_edge: float = 0.18
    probe_final_power: float = 0.8


FITTED = Constants()
