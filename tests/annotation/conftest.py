import numpy as np
import pytest
from skimage import draw


@pytest.fixture
def discs():
    """Three bright, noisy discs; their numbers; and strokes on the first (2) and beside it (1)."""
    numbers = np.zeros((150, 251), np.uint8)
    for number, x in enumerate((45, 125, 205), 1):
        numbers[draw.disk((80, x), 27.5)] = number
    noise = np.random.default_rng(0).normal(0, 5, numbers.shape)
    image = (np.where(numbers, 180, 60) + noise).astype(np.uint8)
    scribbles = np.zeros_like(numbers)
    scribbles[14:17, 20:200] = 1
    scribbles[79:82, 30:60] = 2
    return image, numbers, scribbles
