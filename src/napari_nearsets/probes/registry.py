"""Every known probe and named set of probes."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..core.errors import InputError
from .colour import Colour
from .derivatives import Ridges, Roughness
from .edges import Edges
from .family import Probe, ProbeFamily
from .histograms import Cooccurrence, Entropy
from .learned.dinov2 import Dinov2
from .luv import Luv
from .of_objects import Profile, Shape
from .unet.family import ObjectMaps
from .zernike import Zernike


@dataclass(frozen=True)
class ProbeSet:
    help: str
    weights: Mapping[str, float]


_probes: dict[str, tuple[Probe, ProbeFamily]] = {}
_sets: dict[str, ProbeSet] = {}
watchers: list[Callable[[], None]] = []
"""Called after each registration, so that open widgets can offer what is new."""


def register_family(family: ProbeFamily, *, sets: Mapping[str, ProbeSet] | None = None) -> None:
    """Add a family's probes, for every function, command and widget.

    Parameters
    ----------
    family
        It replaces any probes of the same names that a family of its name has registered.
    sets
        Named sets of probes to add with it.

    Examples
    --------
    >>> register_family(Edges(scale=1.0))
    """
    for probe in family.probes:
        if not probe.name or set(probe.name) & set(",=:"):
            raise InputError(f"A probe needs a name without , = or : but got {probe.name!r}.")
        rival = _probes.get(probe.name)
        if probe.name in _sets or (rival and rival[1].name != family.name):
            raise InputError(f"The name {probe.name!r} is taken. Give the probe another.")
        if probe.part_of is not None and probe.part_of not in {*_sets, *(sets or {})}:
            raise InputError(
                f"The probe {probe.name!r} is part of {probe.part_of!r}, which is no set. "
                "Pass that set in `sets`."
            )
    _probes.update({probe.name: (probe, family) for probe in family.probes})
    _sets.update(sets or {})
    for watcher in list(watchers):
        watcher()


def listed_probes(*, colour: bool = True, objects: bool = True) -> dict[str, str]:
    """Give the help of each probe that means something alone, and of each set for the others."""
    listed = {}
    for probe, _ in _probes.values():
        if (colour or not probe.needs_colour) and (objects or not probe.needs_objects):
            whole = probe.part_of
            listed[whole or probe.name] = _sets[whole].help if whole else probe.help
    return listed


def known_sets() -> Mapping[str, ProbeSet]:
    return _sets


def look_up(name: str) -> tuple[Probe, ProbeFamily]:
    if name not in _probes:
        close = difflib.get_close_matches(str(name).lower(), [*_probes, *_sets], n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise InputError(f"There is no probe {name!r}. {hint}`nearsets probes` lists them all.")
    return _probes[name]


def balanced(*names: str) -> dict[str, float]:
    """Weigh probes so that they count equally. Unweighted, their spreads differ thirtyfold."""
    return {name: round(0.25 / look_up(name)[0].spread, 2) for name in names}


def _names_of(family: ProbeFamily) -> list[str]:
    return [probe.name for probe in family.probes]


def _register_built_ins() -> None:
    for family in (Colour(), Luv(), Entropy(), Edges(), Cooccurrence(), Zernike()):
        register_family(family)

    def plain(*starts: str) -> dict[str, float]:
        return {name: 1.0 for start in starts for name in _probes if name.startswith(start)}

    texture = ("edge_count", "shannon", "edge_orientation", "glcm_contrast")
    _sets.update(
        colour=ProbeSet("Mean red, green and blue", plain("red", "green", "blue")),
        brightness=ProbeSet("Mean brightness", plain("grey")),
        balanced=ProbeSet(
            "Colour and texture, with equal weight",
            balanced("luv_l", "luv_u", "luv_v", "norm_g", "norm_b", *texture),
        ),
        texture=ProbeSet(
            "Roughness and edges, whatever the colour",
            balanced(*texture, "glcm_homogeneity", "zernike_1_1", "zernike_2_2"),
        ),
        shape=ProbeSet("Spots, bars and other shapes within a tile", balanced(*plain("zernike"))),
        paper=ProbeSet("The two probes of Henry and Peters' paper", plain("shannon", "norm_g")),
        near18=ProbeSet(
            "The NEAR system's 18 probes",
            plain("norm", "luv_u", "luv_v", "edge_count", "glcm", "zernike"),
        ),
        all=ProbeSet("The 27 probes of the sources", plain("")),
    )
    # These come after the sets, which hold only the probes of the sources.
    register_family(Roughness())
    register_family(Ridges())
    register_family(ObjectMaps())
    register_family(Shape())
    register_family(Profile())
    # Objects of one kind differ far less in tone than the tiles of a scene do.
    tones = {"grey": 3.0, "norm_r": 4.0, "norm_g": 6.0}
    # Size and shape are what the eye goes by, and the many probes of texture must not drown them.
    inside = {
        name: round(weight / 3, 2) for name, weight in balanced(*_names_of(Profile())).items()
    }
    _sets["appearance"] = ProbeSet(
        "An object's brightness, size, shape and texture",
        tones | balanced(*_names_of(Shape())) | inside,
    )
    help = "Where cells, grains or other objects lie, as a small network estimates it"
    _sets[ObjectMaps.name] = ProbeSet(help, plain("object_"))
    help = "What a tile shows, such as fur, sky or a wheel, as a pretrained network sees it"
    register_family(Dinov2(), sets={Dinov2.name: ProbeSet(help, Dinov2().weights)})


_register_built_ins()
