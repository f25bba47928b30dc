"""The fitted numbers of the *regions* fill, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """`benchmarks/annotation_tuning.py` fits these; `docs/methods/annotation.md` explains them."""

    # How alike two tiles look: weights beside a lightness of weight 1.
    chroma: float = 7.33
    roughness: float = 1.29
    direction: float = 6.19
    surround: float = 1.5
    surround_scale: float = 0.752
    epsilon: float = 0.111

    # Where the image has edges.
    edge_chroma: float = 0.445
    edge_roughness: float = 2.46
    outline_scale: float = 1.94
    outline_power: float = 0.514

    # What a step from tile to tile costs a label.
    edge_cost: float = 2.1
    foreign_cost: float = 4.67

    # From likeness and distance to probabilities.
    likeness_power: float = 0.398
    distance_power: float = 3.61
    distance_offset: float = 0.464
    stroke_weight: float = 21.9
    smoothing: float = 213.0
    smoothing_edge: float = 0.162

    # The weight of chosen probes, in units of their ε.
    probe_shrinkage: float = 0.01
    probe_epsilon: float = 2.0
    probe_power: float = 1.7
    probe_outline_power: float = 0.75
    probe_smoothing: float = 60.0
    probe_smoothing_edge: float = 0.18
    probe_final_power: float = 0.8


FITTED = Constants()
