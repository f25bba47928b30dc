"""Fit the networks of the expected F1, and write evaluation/cuts/confidence.npz.

Only CC0 images (BBBC038's nuclei, less those that are held out) and generated ones are used.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import protocol
from common import parser
from generated_objects import clean_field, micrograph, tissue
from micrograph_data import load
from scipy import ndimage, sparse
from sklearn.neural_network import MLPClassifier

import napari_nearsets as ns
from napari_nearsets.core.resampling import nearest
from napari_nearsets.evaluation.cuts import confidence
from napari_nearsets.evaluation.cuts.candidates import of_labels, propose
from napari_nearsets.evaluation.cuts.field import Field, typical_radius
from napari_nearsets.evaluation.cuts.likeness import foreground_score, intensities_of
from napari_nearsets.evaluation.cuts.probes import describe_objects
from napari_nearsets.evaluation.cuts.signals import Signal

TARGET = Path(confidence.__file__).with_name("confidence.npz")
PER_FIELD, PER_SEGMENTATION = 260, 45


def answers(candidates, truth):
    """What each output of a network should be, for true objects in the field's shape."""
    owners = np.repeat(np.arange(len(candidates)), candidates.sizes)
    pairs = (np.ones(len(owners)), (owners, truth.take(candidates.pixels)))
    shared = sparse.coo_array(pairs, (len(candidates), truth.max() + 2)).toarray()[:, 1:]
    areas, sizes = (
        np.bincount(truth.ravel(), minlength=truth.max() + 2)[1:],
        candidates.sizes[:, None],
    )
    best = (shared / (sizes + areas - shared)).max(axis=1)
    merged = (shared > 0.5 * areas).sum(axis=1) > 1
    part = ((shared > 0.6 * sizes) & (shared < 0.6 * areas)).any(axis=1)
    spurious = shared.sum(axis=1) < 0.3 * candidates.sizes
    return np.column_stack([*(best > iou for iou in confidence.IOUS), merged, part, spurious])


def field_rows(picture, truth, mask, probability, random, segmentations=()):
    """The probes of a field's candidates, and (probes, answers) of some of them and of segments."""
    steps, intensities = picture.geometry.steps, intensities_of(picture)[0]
    radius = typical_radius(mask, steps) * np.exp(random.normal(0, 0.1))
    field = Field.of(foreground_score(intensities, mask, steps, radius, probability), steps, radius)
    truth, candidates = nearest(truth, field.likeness.shape), propose(field)
    every = describe_objects(candidates)
    some = random.permutation(len(candidates))[: PER_FIELD // (1 + bool(segmentations))]
    rows = [(every[some], answers(candidates[some], truth))]
    for labels in segmentations:
        own = of_labels(field, nearest(labels, field.likeness.shape))[0]
        own = own[random.permutation(len(own))[:PER_SEGMENTATION]]
        rows.append((describe_objects(own), answers(own, truth)))
    return every[:: 1 + len(every) // 1500], *map(np.vstack, zip(*rows, strict=True))


def spoiled(truth, random):
    """True objects with smooth outlines, but some merged, cut, moved, grown or shrunk."""
    labels = truth.copy()
    for label, box in enumerate(ndimage.find_objects(truth), 1):
        if box is None or random.random() < 0.4:
            continue
        box = tuple(slice(max(0, span.start - 3), span.stop + 3) for span in box)
        own, view = truth[box] == label, labels[box]
        beside = view[ndimage.binary_dilation(own, iterations=2) & (view != label) & (view > 0)]
        places, kind = np.argwhere(own), random.integers(4)
        if len(beside) and kind < 2:
            view[own] = beside[0]
        elif kind == 2:
            along = (places - places.mean(axis=0)) @ random.normal(size=truth.ndim)
            view[*places[along > np.quantile(along, random.uniform(0.3, 0.7))].T] = labels.max() + 1
        elif kind == 3:
            there = (
                places + [at.start for at in box] + random.integers(-40, 41, truth.ndim)
            ) % truth.shape
            labels[*there[labels[*there.T] == 0].T] = labels.max() + 1
    return labels


def altered(image, truth, random):
    """At another size, sharpness and noise."""
    zoom = np.exp(random.uniform(-0.8, 0.3))
    image = ndimage.gaussian_filter(
        image.astype(np.float32), random.uniform(0, 1) + 0.3 / zoom, axes=(0, 1)
    )
    image = ndimage.zoom(
        image, (zoom, zoom, 1)[: image.ndim], order=1, grid_mode=True, mode="nearest"
    )
    image += random.normal(0, random.uniform(0, 0.25) * image.std(), image.shape)
    return image, nearest(truth, image.shape[:2])


def in_tissue(image, truth, random):
    """Real fluorescent nuclei, among generated clutter."""
    inside = truth > 0
    background, radius = np.median(image[~inside]), typical_radius(inside, (1, 1), truth)
    between = ndimage.gaussian_filter(tissue(random, truth.shape, max(radius, 4)) * ~inside, 0.8)
    return (image + (np.median(image[inside]) - background) * between).astype(np.float32), truth


def all_cases(data, generated):
    random = np.random.default_rng(0)
    real = load(data, "nuclei", held_out=False) + load(data, "nuclei-stained", held_out=False)
    crowded = [(image, truth) for image, truth in real if image.ndim == 2 and truth.max() > 25]
    real += [altered(*pair, random) for pair in real[::2]]
    cases = [(*pair, None) for pair in real + [in_tissue(*pair, random) for pair in crowded[::2]]]
    cases += [micrograph(seed, volume=seed % 8 == 0) for seed in range(generated)]
    return cases + [clean_field(seed) for seed in range(2 * generated // 3)]


def gather(numbered_cases):
    fields = []
    for number, (image, truth, spacing) in numbered_cases:
        random = np.random.default_rng(number)
        if not truth.any():
            continue
        picture = ns.as_picture(image, spacing=spacing).stretched()
        intensities, segmentations = intensities_of(picture)[0], [truth, spoiled(truth, random)]
        sign = np.sign(intensities[:, truth > 0].mean() - intensities[:, truth == 0].mean())
        if truth.ndim == 2:
            rough = list(
                protocol.rough_segmentations(image if image.ndim == 3 else sign * image).values()
            )
            segmentations += [rough[k] for k in random.permutation(12)[:4]]
        mask = Signal(np.full(len(intensities), sign / len(intensities), np.float32)).mask(
            picture, intensities
        )
        if mask.any():
            fields.append(field_rows(picture, truth, mask, None, random))
        chosen = segmentations[random.integers(len(segmentations))] > 0
        chosen = chosen if chosen.any() else truth > 0
        fields.append(field_rows(picture, truth, chosen, None, random, segmentations))
        if truth.ndim == 2:
            strokes = protocol.first_strokes(truth, seed=number)
            if len(np.unique(strokes)) == 3:
                probability = ns.learn(image, strokes).probabilities(image)[1]
                fields.append(field_rows(picture, truth, probability > 0.5, probability, random))
    return fields


def perceptron(inputs, outputs, hidden, epochs, seed):
    model = MLPClassifier(
        hidden, alpha=0.04, batch_size=512, learning_rate_init=3e-3, random_state=seed
    )
    for epoch in range(epochs):
        if epoch:
            model._optimizer.learning_rate_init = 3e-3 * (1 - epoch / epochs)
        model.partial_fit(inputs, outputs, classes=np.arange(outputs.shape[1]))
    return model


def fitted(name, inputs, outputs, hidden, epochs, count=3):
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    inputs = confidence.Network(mean, spread, ()).standardised(inputs)
    models = [perceptron(inputs, outputs, hidden, epochs, seed) for seed in range(count)]
    print(f"{name}: {len(inputs):,} rows, loss {models[0].loss_:.3f}", flush=True)
    arrays = {f"{name}/mean": mean, f"{name}/spread": spread}
    for k in range(len(hidden) + 1):
        arrays[f"{name}/weights{k}"] = np.array([model.coefs_[k] for model in models])
        arrays[f"{name}/biases{k}"] = np.array([model.intercepts_[k][None] for model in models])
    return {key: array.astype(np.float32) for key, array in arrays.items()}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--generated", type=int, default=300, help="micrographs to generate")
    arguments.add_argument("--rows", type=Path, help="keep the gathered rows here, for another fit")
    options = arguments.parse_args()
    if options.rows and options.rows.exists():
        fields = pickle.loads(options.rows.read_bytes())
    else:
        with warnings.catch_warnings(action="ignore"):
            fields = gather(enumerate(all_cases(options.data, options.generated)))
        if options.rows:
            options.rows.write_bytes(pickle.dumps(fields))
    probes, outputs = (np.vstack([field[k] for field in fields]) for k in (1, 2))
    arrays = fitted("alone", probes, outputs[:, :1].repeat(2, axis=1), (48,), 8, count=1)
    # The scorer needs this network to find each field's typical object. The file stays whole.
    confidence.network = lambda name: confidence.Network.of(arrays, name)
    among = np.vstack([confidence.Scorer.of(every).inputs(own) for every, own, _ in fields])
    arrays |= fitted("among", among, outputs, (96, 64), 14)
    np.savez_compressed(TARGET, **arrays)


if __name__ == "__main__":
    main()
