"""Outlines as GeoJSON, the way that QuPath writes it: in pixels, with a plane for each geometry."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .polygons import Outline, Polygon


def read_geojson(path: Path) -> list[Outline]:
    """Read each feature. Points and lines hold no pixels, so their outlines have no polygons."""
    content = json.loads(path.read_text(encoding="utf-8-sig"))
    features = content if isinstance(content, list) else content.get("features", [content])
    outlines = []
    for feature in features:
        geometry = feature.get("geometry", feature) or {"type": None}
        name, plane = (feature.get("properties") or {}).get("name", ""), geometry.get("plane", {})
        z, t = (int(plane.get(axis, 0)) for axis in "zt")
        outlines.append(Outline(str(name), _polygons(geometry), z, t))
    return outlines


def write_geojson(path: Path, outlines: Iterable[Outline]) -> None:
    """Write the outlines as detections, since QuPath is slow with thousands of annotations."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, outline in enumerate(outlines):
            closed = [[[*ring, ring[0]] for ring in polygon] for polygon in outline.polygons]
            geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": closed}
            if len(closed) == 1:
                geometry = {"type": "Polygon", "coordinates": closed[0]}
            if outline.z or outline.t:
                geometry["plane"] = {"c": -1, "z": outline.z or 0, "t": outline.t or 0}
            properties = {"objectType": "detection", "name": outline.name}
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write("," * bool(number) + "\n" + json.dumps(feature, separators=(",", ":")))
        file.write("\n]}\n")


def _polygons(geometry: dict[str, Any]) -> list[Polygon]:
    if geometry["type"] == "GeometryCollection":
        return [polygon for part in geometry["geometries"] for polygon in _polygons(part)]
    if geometry["type"] == "Polygon":
        return [geometry["coordinates"]] if geometry["coordinates"] else []
    return list(geometry["coordinates"]) if geometry["type"] == "MultiPolygon" else []
