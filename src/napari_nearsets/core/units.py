"""The names that files give to units."""

# Each of our symbols has its size in µm, and OME-Zarr's name followed by other spellings.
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
_DURATIONS = {
    1e-6: "us µs usec microsecond",
    1e-3: "ms msec millisecond",
    1.0: "s sec second",
    60.0: "min minute",
    3600.0: "h hr hour",
    86_400.0: "d day",
}
_SECONDS = {name: factor for factor, names in _DURATIONS.items() for name in names.split()}


def length_unit(name: str | None) -> str | None:
    """Give our symbol for a unit of length, or None for pixels. An unknown name stays.

    >>> length_unit("microns"), length_unit("pixel"), length_unit("furlong")
    ('µm', None, 'furlong')
    """
    key = str(name or "").strip().lower().replace("metre", "meter").replace("mikro", "micro")
    if key in ("", "pixel", "pixels", "px", "unknown", "reference frame"):
        return None
    return _SYMBOLS.get(key) or _SYMBOLS.get(key.removesuffix("s")) or name


def microns_in(unit: str | None) -> float | None:
    return _LENGTHS.get(length_unit(unit) or "", (None,))[0]


def long_name(unit: str) -> str:
    return _LENGTHS.get(length_unit(unit) or "", (None, [unit]))[1][0]


def converted(length: float | None, unit: str | None, to: str | None) -> float | None:
    given, wanted = microns_in(unit), microns_in(to)
    return length * (given / wanted) if length and given and wanted else length


def seconds(duration: float | None, unit: str | None) -> float | None:
    name = (unit or "").lower()
    factor = _SECONDS.get(name) or _SECONDS.get(name.removesuffix("s"))
    return float(duration) * factor if duration and factor else None
