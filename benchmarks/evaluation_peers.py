"""Three classic scores that need no reference, as the description length's peers. Lower wins."""

import numpy as np
from skimage.color import rgb2gray


def classic_scores(image: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Liu and Yang's F, Borsotti, Campadelli and Schettini's Q, and Zhang et al.'s E."""
    _, segment, areas = np.unique(labels.ravel(), return_inverse=True, return_counts=True)
    errors = sum(
        np.bincount(segment, band**2) - np.bincount(segment, band) ** 2 / areas
        for band in image.reshape(-1, 3).T.astype(float)
    )
    _, size_of, equally_large = np.unique(areas, return_inverse=True, return_counts=True)
    scale = np.sqrt(len(areas)) / labels.size
    levels = np.rint(255 * rgb2gray(image)).astype(int).ravel()
    # The entropy within regions plus that of their layout is the joint entropy.
    joint = np.bincount(segment * 256 + levels) / labels.size
    return {
        "F": scale * np.sum(errors / np.sqrt(areas)),
        "Q": scale * np.sum(errors / (1 + np.log(areas)) + (equally_large[size_of] / areas) ** 2),
        "E": -np.sum(joint[joint > 0] * np.log2(joint[joint > 0])),
    }
