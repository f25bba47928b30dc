"""Fit the landmark tiles of the default signature, and write them into the package."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans

import napari_nearsets as ns
from napari_nearsets.retrieval import signatures
from napari_nearsets.retrieval.settings import IndexSettings


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path)
    data = arguments.parse_args().data
    settings = IndexSettings.of()
    images = [
        settings.query(data / "wang" / f"{number}.jpg").pixels for number in range(0, 1000, 10)
    ]
    # Some go in as grey too, so that grey images have landmarks of their own.
    images += [np.asarray(Image.fromarray(image).convert("L")) for image in images[::5]]
    described = (
        ns.describe(at, window=signatures.WINDOW, probes=signatures.PROBES) for at in images
    )
    tiles = np.concatenate([description.points for description in described])
    means = KMeans(signatures.BINS, n_init=1, max_iter=20, random_state=0)
    landmarks = {
        view: means.fit(tiles[:, columns]).cluster_centers_.astype(np.float16)
        for view, columns in signatures.VIEWS.items()
    }
    np.savez(Path(signatures.__file__).with_name("landmarks.npz"), **landmarks)


if __name__ == "__main__":
    main()
