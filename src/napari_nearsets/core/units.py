"""The names that files give to units."""

# By our symbol: its size in µm, and OME-Zarr's name followed by other spellings.
_LENGTHS = {
    "pm": (1e-6, ["picometer"]),
    "Å": (1e-4, ["angstrom", "\u212b", "\\u00c5", "\\u212b"]),
    "nm": (1e-3, ["nanometer"]),
    "µm": (1.0, ["micrometer", "micron", "um", "\u03bcm", "\\u00b5m", "\\u03bcm"]),
    "mm": (1e3, ["millimeter"]),
    "cm": (1e4, ["centimeter"]),
    "inch": (25_400.0, ["inch", "in", "inches"]),
    "m": (1e6, ["meter"]),
}
_SYMBOLS = {
    name.lower(): symbol for symbol, (_, names) in _LENGTHS.items() for name in (symbol, *names)
}
_SECONDS = {
    **dict.fromkeys(("us", "µs", "usec", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86_400.0),
}


def length_unit(name: str | None) -> str | None:
    """
    >>> length_unit("microns"), length_unit("pixel"), length_unit("furlong")
    ('µm', None, 'furlong')
    """
    key = str(name or "").strip().lower().replace("metre", "meter")
    if key in ("", "pixel", "pixels", "px", "unknown", "reference frame"):
        return None
    return _SYMBOLS.get(key) or _SYMBOLS.get(key.removesuffix("s")) or name


def microns_in(unit: str | None) -> float | None:
    known = _LENGTHS.get(length_unit(unit) or "")
    return known[0] if known else None


def long_name(unit: str) -> str:
    known = _LENGTHS.get(length_unit(unit) or "")
    return known[1][0] if known else unit


def converted(length: float | None, unit: str | None, to: str | None) -> float | None:
    given, wanted = microns_in(unit), microns_in(to)
    return length * (given / wanted) if length and given and wanted else length


def seconds(duration: float | None, unit: str | None) -> float | None:
    name = (unit or "").lower()
    factor = _SECONDS.get(name) or _SECONDS.get(name.removesuffix("s"))
    return float(duration) * factor if duration and factor else None
