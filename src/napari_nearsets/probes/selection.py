"""From a caller's choice of probes to the columns of a description."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError
from ..core.picture import Picture
from .family import Probe, ProbeFamily
from .registry import known_sets, look_up

ProbeChoice = str | Iterable[str] | Mapping[str, float] | None
"""Names of probes or sets, with or without weights. None is the default for the image."""

Parameters = Mapping[str, Mapping[str, Any]]
"""Parameters by family, such as `{"edge": {"scale": 2}}`."""


@dataclass(frozen=True)
class Column:
    """One axis of the description space."""

    name: str
    probe: Probe
    family: ProbeFamily
    weight: float
    channel: int | None = None


def default_set(picture: Picture) -> str:
    return "colour" if picture.kind == "colour" else "brightness"


def select(
    choice: ProbeChoice, picture: Picture, parameters: Parameters | None = None
) -> tuple[Column, ...]:
    """The columns in the order asked. Separate channels each get every probe, as `grey:0`."""
    separate = picture.kind == "channels"
    weights = weights_of(default_set(picture) if choice is None else choice, colour=not separate)
    found = [look_up(name) for name in weights]
    families = _configured([family for _, family in found], parameters or {})
    columns = [
        Column(probe.name, probe, family, weights[probe.name])
        for (probe, _), family in zip(found, families, strict=True)
    ]
    if not separate:
        return tuple(columns)
    return tuple(
        dataclasses.replace(column, name=f"{column.name}:{channel_name}", channel=channel)
        for channel, channel_name in enumerate(picture.channel_names)
        for column in columns
    )


def with_weights(choice: ProbeChoice) -> dict[str, float]:
    """Give each name of a choice its weight, and refuse unknown names. Sets stay whole."""
    names = [choice] if isinstance(choice, str) else choice or []
    asked = names if isinstance(names, Mapping) else dict.fromkeys(names, 1)
    weights_of(asked)
    return {name: float(weight) for name, weight in asked.items()}


def family_keys(choice: ProbeChoice) -> tuple[str, ...]:
    """List the keys of the families that a choice uses, as they are registered now."""
    families = {look_up(name)[1] for name in (weights_of(choice) if choice else ())}
    return tuple(sorted(family.key for family in families))


def weights_of(choice: ProbeChoice, *, colour: bool = True) -> dict[str, float]:
    """Each chosen probe's weight. Without `colour`, sets lose their colour probes."""
    names = [choice] if isinstance(choice, str) else choice or []
    asked = names if isinstance(names, Mapping) else dict.fromkeys(names, 1.0)
    weights: dict[str, float] = {}
    for name, factor in asked.items():
        if not (math.isfinite(factor) and factor >= 0):
            raise InputError(f"The weight of {name!r} must be 0 or more, not {factor}.")
        if name in known_sets():
            members = known_sets()[name].weights
            kept = {n: w for n, w in members.items() if colour or not look_up(n)[0].needs_colour}
            weights.update({n: w * factor for n, w in (kept or {"grey": 1.0}).items()})
        elif look_up(name)[0].needs_colour and not colour:
            raise InputError(
                f"The probe {name!r} needs colour, but the image has separate channels. "
                "Use grey-level probes, or leave out channel_axis if the image is RGB."
            )
        else:
            weights[name] = float(factor)
    if not any(weights.values()):
        raise InputError("Choose at least one probe, with a weight above 0.")
    return weights


def default_epsilon(columns: Iterable[Column]) -> float:
    """The distance at which tiles stop looking alike under these probes, on typical images."""
    return math.hypot(*(c.weight * c.probe.spread * c.probe.tolerance for c in columns))


def columns_key(columns: Sequence[Column]) -> str:
    """Text that changes whenever the weighted values would: for caches."""
    families = sorted({column.family.key for column in columns})
    return repr(([(column.name, column.weight) for column in columns], families))


def _configured(families: Sequence[ProbeFamily], parameters: Parameters) -> list[ProbeFamily]:
    if unused := set(parameters) - {family.name for family in families}:
        raise InputError(f"None of the chosen probes is of the family {min(unused)!r}.")
    for family in families:
        known = [field.name for field in dataclasses.fields(family)]
        if unknown := set(parameters.get(family.name, ())) - set(known):
            raise InputError(
                f"The family {family.name!r} has no parameter {min(unknown)!r}. "
                f"It has: {', '.join(known) or 'none'}."
            )
    return [
        dataclasses.replace(family, **parameters[family.name])
        if family.name in parameters
        else family
        for family in families
    ]
