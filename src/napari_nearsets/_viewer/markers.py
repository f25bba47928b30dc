"""Pointing at a place on the canvas."""

from typing import Any

from .frames import Frame, Placed

_YELLOW = "#ffe128"
_ON_SCREEN = {"x": (12, 24), "disc": (36, 400)}


def marker(
    point: tuple[float, ...], width: float, frame: Frame, symbol: str
) -> tuple[Placed, dict[str, Any]]:
    """A cross ("x") or a ring ("disc") at a point of the working array, for `Results.show`."""
    style: dict[str, Any] = {"symbol": symbol, "canvas_size_limits": _ON_SCREEN[symbol]}
    style |= {"face_color": _YELLOW, "border_color": "black", "border_width": 0.04}
    if symbol == "disc":
        style |= {"face_color": "transparent", "border_color": _YELLOW, "border_width": 0.06}
    placed = Placed(frame.in_layer(point)[None], frame.transform)
    return placed, {"kind": "points", "style": style, "size": width}
