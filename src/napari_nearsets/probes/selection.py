"""From a caller's choice of probes to the columns of a description."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from ..core.errors import InputError
from ..core.picture import Picture
from .family import Probe, ProbeFamily
from .of_objects import Shape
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


def default_set(has_colour: bool, objects: bool = False) -> str:
    return "appearance" if objects else "colour" if has_colour else "brightness"


def select(
    choice: ProbeChoice,
    picture: Picture,
    parameters: Parameters | None = None,
    objects: bool = False,
) -> tuple[Column, ...]:
    """Give the columns in the order asked. Separate channels each get every probe, as `grey:0`."""
    separate, parameters, columns = picture.kind == "channels", parameters or {}, []
    choice = default_set(picture.kind == "colour", objects) if choice is None else choice
    for name, weight in weights_of(choice, colour=not separate).items():
        probe, family = look_up(name)
        if probe.needs_objects and not objects:
            raise InputError(f"The probe {name!r} describes objects, not tiles. Give `objects`.")
        columns.append(
            Column(name, probe, _configured(family, parameters.get(family.name)), weight)
        )
    if unused := set(parameters) - {column.family.name for column in columns}:
        raise InputError(f"None of the chosen probes is of the family {min(unused)!r}.")
    if not separate:
        return tuple(columns)
    shapes = [column for column in columns if isinstance(column.family, Shape)]
    return (
        *(
            replace(column, name=f"{column.name}:{channel_name}", channel=channel)
            for channel, channel_name in enumerate(picture.channel_names)
            for column in columns
            if column not in shapes
        ),
        *shapes,
    )


def with_weights(choice: ProbeChoice) -> dict[str, float]:
    """Give each name of a choice its weight. Sets stay whole."""
    names = [choice] if isinstance(choice, str) else choice or []
    return {name: float(names[name] if isinstance(names, Mapping) else 1) for name in names}


def family_keys(choice: ProbeChoice) -> tuple[str, ...]:
    """List the keys of the families that a choice uses, as they are registered now."""
    families = {look_up(name)[1] for name in (weights_of(choice) if choice else ())}
    return tuple(sorted(family.key for family in families))


def weights_of(choice: ProbeChoice, *, colour: bool = True) -> dict[str, float]:
    """Give each chosen probe its weight. Without `colour`, sets lose their colour probes."""
    weights: dict[str, float] = {}
    for name, factor in with_weights(choice).items():
        if not 0 <= factor < math.inf:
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
            weights[name] = factor
    if not any(weights.values()):
        raise InputError("Choose at least one probe, with a weight above 0.")
    return weights


def default_epsilon(columns: Iterable[Column]) -> float:
    """Give the distance at which typical tiles stop looking alike under these probes."""
    return math.hypot(*(c.weight * c.probe.spread * c.probe.tolerance for c in columns))


def columns_key(columns: Sequence[Column]) -> str:
    """Make a key for caches, which changes whenever the weighted values would."""
    families = sorted({column.family.key for column in columns})
    return repr(([(column.name, column.weight) for column in columns], families))


def _configured(family: ProbeFamily, values: Mapping[str, Any] | None) -> ProbeFamily:
    if not values:
        return family
    known = [field.name for field in fields(family)]
    if unknown := set(values) - set(known):
        raise InputError(
            f"The family {family.name!r} has no parameter {min(unknown)!r}. "
            f"It has: {', '.join(known) or 'none'}."
        )
    return replace(family, **values)
