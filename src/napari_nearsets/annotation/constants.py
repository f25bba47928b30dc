"""The fitted numbers of the *regions* fill, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """`benchmarks/annotation_tuning.py` fits these; `docs/methods/annotation.md` explains them."""

    # How alike two tiles look: weights beside a lightness of weight 1.
    chroma: float = 4.7
    hue: float = 5.41
    roughness: float = 1.7
    direction: float = 6.8
    surround: float = 1.28
    surround_scale: float = 0.734
    epsilon: float = 0.139

    # Where the image has edges.
    edge_chroma: float = 0.412
    edge_roughness: float = 2.18
    outline_scale: float = 1.41
    outline_power: float = 0.856
    clutter_scale: float = 2.01
    clutter_power: float = 0.377

    # What a step from tile to tile costs a label.
    edge_cost: float = 2.01
    foreign_cost: float = 4.3

    # From likeness and distance to probabilities.
    likeness_power: float = 0.448
    distance_power: float = 2.75
    distance_offset: float = 0.535
    stroke_weight: float = 20.7
    smoothing: float = 304.0
    smoothing_edge: float = 0.15

    # The weight of chosen probes, in units of their ε.
    probe_shrinkage: float = 0.01
    probe_epsilon: float = 2.0
    probe_power: float = 1.7
    probe_outline_power: float = 0.75
    probe_smoothing: float = 60.0
    probe_smoothing_edge: float = 0.18
    probe_final_power: float = 0.8


FITTED = Constants()
