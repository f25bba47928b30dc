"""Fit the axes and the vocabulary of the dinov2 probes, and write probes/learned/basis.npz.

No label is used. The images are those of bsds/, every tenth of wang/, and some of scikit-image's
samples, so that there are kinds for micrographs, textures and print too.
"""

import argparse
from pathlib import Path

import numpy as np
import skimage.data
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans

from napari_nearsets import as_picture
from napari_nearsets.probes.learned.basis import FILE, unit
from napari_nearsets.probes.learned.network import WIDTH, patch_tokens
from napari_nearsets.probes.learned.patches import network_input
from napari_nearsets.probes.learned.store import find_model

COMPONENTS, KINDS, POSITION_AXES = 64, 128, 32
SAMPLES = [
    *("brick", "grass", "gravel", "page", "text", "coins", "moon", "hubble_deep_field"),
    *("cell", "immunohistochemistry", "microaneurysms", "retina"),
]


def fitting_images(data: Path) -> list:
    wang = [data / "wang" / f"{number}.jpg" for number in range(0, 1000, 10)]
    samples = [getattr(skimage.data, name)() for name in SAMPLES]
    return [*sorted(data.glob("bsds/images/*.jpg")), *wang, *samples]


def unit_tokens(images: list, patches: int = 256) -> np.ndarray:
    folder = find_model()
    tokens = [patch_tokens(folder, network_input(as_picture(image), patches)) for image in images]
    return unit(np.concatenate([own.reshape(-1, WIDTH) for own in tokens]), axis=1)


def principal_axes(tokens: np.ndarray, count: int) -> np.ndarray:
    axes = np.linalg.eigh(np.cov(tokens.T))[1].T[::-1][:count]
    largest = axes[np.arange(count), np.abs(axes).argmax(axis=1)]
    return (axes * np.sign(largest)[:, None]).astype(np.float32)


def position_axes() -> np.ndarray:
    """A token also tells where its patch lies. In images of noise it tells little else."""
    rng = np.random.default_rng(0)
    tokens = []
    for patches, shapes in {256: [(182, 280), (224, 224)], 1024: [(364, 546)]}.items():
        noise = [rng.random((*shape[::turn], 3)) for shape in shapes * 2 for turn in (1, -1)]
        own = unit_tokens(noise, patches)
        tokens.append(own - own.mean(axis=0))
    return principal_axes(np.concatenate(tokens), POSITION_AXES)


def vocabulary(directions: np.ndarray) -> np.ndarray:
    """Typical directions in the order of their dendrogram, so that fewer levels merge like ones."""
    centres = unit(KMeans(KINDS, random_state=0).fit(directions).cluster_centers_, axis=1)
    tree = hierarchy.linkage(centres, "average", "cosine", optimal_ordering=True)
    return centres[hierarchy.leaves_list(tree)]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path)
    tokens = unit_tokens(fitting_images(arguments.parse_args().data))
    mean, places = tokens.mean(axis=0), position_axes()
    axes = principal_axes(tokens - tokens @ places.T @ places, COMPONENTS)
    directions = unit((tokens - mean) @ axes.T, axis=1)
    spreads = directions.std(axis=0)
    np.savez(FILE, mean=mean, axes=axes, spreads=spreads, kinds=vocabulary(directions))
    print(f"Fitted on {len(tokens):,} tokens: {FILE}")


if __name__ == "__main__":
    main()
