"""The fitted numbers of the scribble method, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """`benchmarks/annotation_tuning.py` fits these; `docs/methods/annotation.md` explains them."""

    # How alike two tiles look: weights beside a lightness of weight 1.
    chroma: float = 7.59
    hue: float = 6.48
    roughness: float = 1.19
    grain: float = 10.0
    surround: float = 2.09
    surround_tone: float = 0.058
    surround_scale: float = 0.863
    position: float = 0.018
    epsilon: float = 0.157
    floor: float = 1.82e-11

    # Where the image has borders.
    border_chroma: float = 0.797
    border_hue: float = 0.227
    border_roughness: float = 2.72
    outline_scale: float = 1.65
    outline_power: float = 0.801
    clutter_scale: float = 2.06
    clutter_power: float = 0.374

    # What a step from tile to tile costs a label.
    step_cost: float = 0.0221
    border_cost: float = 2.95
    foreign_cost: float = 2.59
    change_cost: float = 9.75

    # From likeness and distance to votes.
    likeness_power: float = 0.427
    distance_power: float = 2.61
    distance_offset: float = 0.573
    stroke_weight: float = 9.16
    smoothing: float = 191.0
    smoothing_border: float = 0.224

    # From the votes of tiles to the labels of pixels.
    pixel_chroma: float = 2.9
    pixel_range: float = 0.0908
    pixel_noise: float = 1.37
    pixel_reach: float = 2.7

    # The say of chosen probes, in units of their ε.
    probe_shrinkage: float = 0.01
    probe_epsilon: float = 2.0
    probe_power: float = 1.7
    probe_outline_power: float = 0.75
    probe_smoothing: float = 60.0
    probe_smoothing_border: float = 0.18
    probe_vote_power: float = 0.8


FITTED = Constants()
