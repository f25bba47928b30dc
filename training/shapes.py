"""Generated label images: the shapes of objects, and how they lie in a field."""

import numpy as np
from scipy import ndimage, spatial

SHAPES = {
    "round": 0.14,
    "ellipse": 0.2,
    "lobed": 0.14,
    "angular": 0.08,
    "spindle": 0.07,
    "rod": 0.13,
    "branched": 0.09,
    "sheet": 0.15,
}


def pick(rng, weights):
    """Draw a key of a dictionary, with a probability in proportion to its value."""
    shares = np.array(list(weights.values()), float)
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


def log_uniform(rng, low, high):
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng, side, sigma):
    """Make a square of noise of unit variance, smooth over `sigma` pixels along each axis."""
    sigma = np.broadcast_to(sigma, 2)
    step = max(1, int(sigma.min() / 1.5))
    coarse = rng.standard_normal((side // step + 2,) * 2, np.float32)
    noise = ndimage.gaussian_filter(coarse, sigma / step, mode="wrap", truncate=3)
    if step > 1:
        hats = np.maximum(0, 1 - np.abs(np.arange(side)[:, None] / step - np.arange(len(noise))))
        noise = (hats @ noise @ hats.T).astype(np.float32)
    noise = noise[:side, :side]
    return (noise - noise.mean()) / (noise.std() + 1e-9)


def warped(rng, array, sigma, amount, order=0):
    """Move the pixels of a square array by a smooth random field."""
    shifts = np.stack([smooth_noise(rng, len(array), sigma) for _ in range(2)])
    places = np.indices(array.shape, np.float32) + amount * shifts
    return ndimage.map_coordinates(array, places, order=order, mode="mirror")


def generate_labels(rng, side, radius, shape, most_overlap=None):
    """Fill a square with numbered objects of one of `SHAPES`, of about the inscribed `radius`."""
    if shape == "sheet":
        labels = _sheet(rng, side, radius)
    else:
        labels = _scattered(rng, side, radius, shape, most_overlap or 1)
    if shape not in ("round", "angular") or rng.random() < 0.3:
        amount = rng.uniform(0, 0.2 if shape == "rod" else 0.4) * radius
        labels = warped(rng, labels, 2 * radius, amount)
    if shape in ("branched", "lobed", "sheet") and rng.random() < 0.4:
        labels = warped(rng, labels, 0.4 * radius, rng.uniform(0.03, 0.16) * radius)
    return labels * (np.bincount(labels.ravel())[labels] >= 5)


def _sheet(rng, side, radius):
    """Tile the field with cells, which may have rounded corners and leave open ground."""
    stretch = 1 if rng.random() < 0.6 else rng.uniform(1, 3)
    angle, pitch = rng.uniform(0, np.pi), 2.2 * radius
    reach = np.arange(-0.75 * side - pitch, 0.75 * side + pitch, pitch)
    centres = np.stack(np.meshgrid(reach, reach), -1)
    centres[::2, :, 0] += pitch / 2
    centres = centres.reshape(-1, 2) + rng.normal(0, rng.uniform(0.1, 0.4) * pitch, (1, 2))
    centres += rng.normal(0, rng.uniform(0.1, 0.4) * pitch, centres.shape)
    centres = centres[rng.random(len(centres)) > rng.choice([0, 0.1, 0.4])]
    pixels = np.indices((side, side)).reshape(2, -1).T - side / 2
    distance, nearest = spatial.cKDTree(centres).query(pixels @ _turn(angle) / (1, stretch))
    labels = nearest + 1
    if rng.random() < 0.4:
        labels[distance > rng.uniform(0.55, 0.85) * pitch] = 0
    labels = labels.reshape(side, side)
    if rng.random() < 0.4:
        ground = smooth_noise(rng, side, 4 * radius).ravel()
        mean = np.bincount(labels.ravel(), ground) / np.bincount(labels.ravel()).clip(1)
        labels[mean[labels] < rng.uniform(-1, 0.5)] = 0
    return labels.astype(np.int32)


def _scattered(rng, side, radius, shape, most_overlap):
    """Drop objects one by one, so that they lie apart, press on each other or overlap."""
    labels = np.zeros((side, side), np.int32)
    nearest = np.full((side, side), np.inf, np.float32)
    spread = pick(rng, {0.08: 3, 0.2: 4, 0.4: 2, 0.65: 1}) * (0.3 if shape == "rod" else 1)
    aspect = {"round": 1.1, "spindle": 5, "rod": rng.uniform(2, 8)}.get(
        shape, rng.uniform(1.2, 2.4)
    )
    overlap = rng.uniform(0.05, 0.25) if shape == "rod" else rng.choice([0.02, 0.15, 0.3, 0.45])
    piled = rng.random() < (0.5 if shape in ("round", "angular") else 0.15)
    clustered, aligned = rng.random() < 0.55, rng.random() < (0.8 if shape == "rod" else 0.3)
    heading = smooth_noise(rng, side, 10 * radius) * 0.6 + rng.uniform(0, np.pi)
    crowding = log_uniform(rng, 0.15, 5) * (2 if shape == "rod" else 1)
    tries = int(np.clip(crowding * side**2 / (3 * aspect * radius**2), 3, 700))
    sizes = radius * np.exp(rng.normal(0, spread, tries).clip(-1.2, 1.4))
    placed = []
    for size in np.maximum(np.sort(sizes)[::-1] if spread > 0.3 else sizes, 1.4):
        centre = rng.uniform(0, side, 2)
        if clustered and placed and rng.random() < 0.85:
            other, other_size = placed[rng.integers(len(placed))]
            direction = _turn(rng.uniform(0, 2 * np.pi))[0]
            centre = other + direction * (size + other_size) * rng.uniform(0.85, 0.6 + 0.5 * aspect)
        if centre.min() < 0 or centre.max() >= side or labels[tuple(centre.astype(int))]:
            continue
        angle = heading[tuple(centre.astype(int))] + rng.normal(0, 0.08 if aligned else 9)
        length = 1 + (aspect - 1) * rng.uniform(0.4, 1.2)
        reach = size * (6 if shape == "branched" else 1.3 * length) + 2
        box = tuple(slice(max(0, int(c - reach)), min(side, int(c + reach) + 1)) for c in centre)
        y, x = ((axis - c) / size for axis, c in zip(np.ogrid[box], centre, strict=True))
        cos, sin = np.cos(angle), np.sin(angle)
        level = _level(rng, shape, x * cos + y * sin, y * cos - x * sin, length)
        inside = level < 1
        if np.count_nonzero(labels[box][inside]) > min(overlap, most_overlap) * inside.sum():
            continue
        taken = inside if piled else inside & (level < nearest[box])
        placed.append((centre, size))
        labels[box][taken], nearest[box][taken] = len(placed), level[taken]
    return labels


def _level(rng, shape, along, across, length):
    """Compute a function that is 0 in the middle of one object and 1 on its outline."""
    if shape == "rod":
        across = across + rng.normal(0, 0.015) * along**2
        return np.hypot(np.maximum(np.abs(along) - length + 1, 0), across)
    if shape == "spindle":
        return np.abs(across + rng.normal(0, 0.03) * along**2) + (along / length) ** 2
    distance, angle = np.hypot(along / length, across), np.arctan2(across, along / length)
    if shape == "angular":
        count = rng.integers(3, 8)
        faces = (np.arange(count) + rng.uniform(-0.25, 0.25, count)) * 2 * np.pi / count
        sides = np.cos(angle[..., None] - faces).clip(0) * rng.uniform(0.85, 1.15, count)
        return distance * np.maximum((sides**10).sum(-1) ** 0.1, 0.75)
    roughness = {"round": 0.01, "ellipse": 0.035}.get(shape, 0.13)
    outline = 1 + sum(
        rng.normal(0, 2 * roughness / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 5)
    )
    level = distance / np.maximum(outline, 0.5)
    for _ in range(rng.integers(2, 5) if shape == "branched" else 0):
        (cos, sin), reach = _turn(rng.uniform(0, 2 * np.pi))[0], rng.uniform(2.5, 6)
        out = along * cos + across * sin
        aside = across * cos - along * sin + rng.normal(0, 0.05) * out**2
        width = 0.15 + 0.9 * np.exp(-np.abs(out) / rng.uniform(1, 2.5))
        arm = np.maximum(np.abs(aside) / width, out / reach)
        level = np.where(out > 0, np.minimum(level, 0.4 + 0.6 * arm), level)
    return level


def _turn(angle):
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
