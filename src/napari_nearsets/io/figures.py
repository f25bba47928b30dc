"""Drawn images, among them two figures of Henry and Peters, "Perceptual image analysis" (2010)."""

import numpy as np
from numpy.typing import NDArray


def octagon() -> NDArray[np.uint8]:
    """Draw their Figure 1: a black octagon on white. At window 10 its tiles are of three kinds."""
    y, x = np.abs(np.mgrid[:400, :400] - 199.5)
    return np.where((x <= 100) & (y <= 100) & (x + y <= 140), 0, 255).astype(np.uint8)


def five_discs() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Draw their Figure 3: five discs that shade from white to black, and the middle one's core."""
    y, x = np.mgrid[:420, :420] + 0.5
    centres = [(210, 210), (90, 90), (90, 330), (330, 90), (330, 330)]
    distances = [np.hypot(y - row, x - column) for row, column in centres]
    image = 255 * np.clip(1 - np.min(distances, axis=0) / 70, 0, 1)
    return image.round().astype(np.uint8), (distances[0] <= 30).astype(np.uint8)


def swatch() -> NDArray[np.uint8]:
    """Make a tiny colour image with many kinds of tile, so that every kernel gets compiled."""
    return np.random.default_rng(0).integers(256, size=(48, 48, 3), dtype=np.uint8)
