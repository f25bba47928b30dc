"""`differences` beside aligned SSIM and an aligned difference: quality, false alarms and speed."""

import io
from itertools import pairwise

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.metrics import structural_similarity
from skimage.registration import phase_cross_correlation
from sklearn.metrics import average_precision_score

import napari_nearsets as ns

from .support import protocol
from .support.data import photograph
from .support.report import beside_peer, main

PAIRS = 20


def moved(image, rng, turn=0.0, scale=0.0, warp=0.0):
    """Shifted by up to 8 px, with up to that turn in degrees and change of scale, and a warp."""
    shape, angle = image.shape[:2], np.radians(rng.uniform(-turn, turn))
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    centre = np.reshape(shape, (2, 1, 1)) / 2
    places = np.tensordot(linear * (1 + rng.uniform(-scale, scale)), np.indices(shape) - centre, 1)
    places += centre + rng.uniform(-8, 8, (2, 1, 1))
    if warp:
        field = ndimage.gaussian_filter(rng.normal(size=(2, *shape)), (0, 30, 30))
        places += field * warp / field.std()
    bands = np.moveaxis(np.atleast_3d(image).astype(np.float32), -1, 0)
    bands = [ndimage.map_coordinates(at, places, order=1, mode="reflect") for at in bands]
    return np.stack(bands, -1).reshape(image.shape)


def as_jpeg(image, rng):
    """Dimmed, noisy and compressed."""
    noisy = image * rng.uniform(0.6, 0.9) + rng.normal(0, rng.uniform(2, 6), image.shape)
    file = io.BytesIO()
    quality = int(rng.integers(60, 91))
    Image.fromarray(noisy.clip(0, 255).round().astype(np.uint8)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def edited(photo, rng, recolour=False, **moves):
    """Three discs are pasted from elsewhere in it, or have their colours rotated."""
    y, x = np.indices(photo.shape[:2])
    changed = np.zeros(y.shape, bool)
    for row, column in rng.uniform(0.15, 0.85, (3, 2)) * y.shape:
        changed |= np.hypot(y - row, x - column) < rng.uniform(6, 16)
    other = np.roll(photo, 1, -1) if recolour else np.roll(photo, (90, 130), (0, 1))
    after = moved(np.where(changed[..., None], other, photo), rng, **moves)
    return photo, as_jpeg(after, rng), changed


def line_art(rng):
    """Tracks and pads with ragged edges, and six nicks, spurs or specks 5 to 9 px across."""
    drawing = Image.new("L", (320, 320))
    pen = ImageDraw.Draw(drawing)
    for _ in range(22):
        (x, y), (across, down) = rng.integers(10, 310, 2), rng.integers(-120, 120, 2)
        path = [(x, y), (x + across, y), (x + across + down, y + down)]
        pen.line(path, 255, int(rng.integers(4, 10)))
        pen.circle((x, y), 9, 255)
    master = np.asarray(drawing) > 0
    part, (y, x) = master.copy(), np.indices(master.shape)
    near = np.argwhere(ndimage.binary_dilation(master, iterations=3)[20:-20, 20:-20]) + 20
    for row, column in rng.permutation(near)[:6]:
        part[np.hypot(y - row, x - column) < rng.uniform(2.5, 4.5)] = not master[row, column]

    def scanned(image):
        rough = ndimage.gaussian_filter(image + rng.normal(0, 0.3, image.shape), 1)
        return (rough > rng.uniform(0.42, 0.58)).astype(np.uint8) * 255

    return scanned(master), scanned(moved(part, rng, turn=0.3, warp=0.5)), master != part


def peers(a, b):
    """Both after phase correlation, and with the mean and spread matched."""
    a, b = (np.atleast_3d(at).astype(np.float32) for at in (a, b))
    shift = phase_cross_correlation(a.mean(-1), b.mean(-1), upsample_factor=10)[0]
    b = ndimage.shift(b, (*shift, 0), order=1, mode="nearest")
    b = (b - b.mean((0, 1))) * a.std((0, 1)) / b.std((0, 1)) + a.mean((0, 1))
    ssim = structural_similarity(a, b, data_range=np.ptp(a), channel_axis=-1, full=True)[1]
    difference = np.linalg.norm(ndimage.gaussian_filter(a - b, (2, 2, 0)), axis=-1)
    return {"aligned SSIM": 1 - ssim.mean(-1), "aligned difference": difference}


def found(a, b):
    try:
        return ns.differences(a, b)
    except ns.NotAligned:
        return None


def precisions(a, b, changed):
    """Over all but a border of 12 px. A pair that is refused gets a blank map."""
    ours = found(a, b)
    maps = {"differences": np.nan_to_num(ours.map) if ours else changed * 0.0} | peers(a, b)
    inner = np.s_[12:-12, 12:-12]
    truth = changed[inner].ravel()
    return {name: average_precision_score(truth, at[inner].ravel()) for name, at in maps.items()}


def photographs(data):
    paths = data.wang[2 if data.is_tuning else 7 :: 1000 // PAIRS]
    return [np.asarray(Image.open(path).convert("RGB")) for path in paths]


def cases(data):
    rng, photos = np.random.default_rng(int(not data.is_tuning)), photographs(data)
    fields = data.fields("nuclei", 2 * PAIRS)
    fields = [at for at in fields if at[1].max() >= 8][:PAIRS]
    return {
        "retaken nuclei": [protocol.retaken(*at, seed) for seed, at in enumerate(fields)],
        "turned and scaled": [edited(at, rng, turn=8, scale=0.08) for at in photos],
        "warped": [edited(at, rng, warp=1.5) for at in photos],
        "recoloured": [edited(at, rng, recolour=True) for at in photos],
        "line art": [line_art(rng) for _ in photos],
    }


def real_pairs(data, name):
    """(name, a, b, the truth's path) for a folder of `pairs`. Transparency is laid on white."""

    def read(path):
        image = Image.open(path).convert("RGBA")
        white = Image.new("RGBA", image.size, "white")
        return np.asarray(Image.alpha_composite(white, image).convert("RGB"))

    for path in sorted((data / "pairs" / name).glob("*_a.[pj]*")):
        stem = path.stem.removesuffix("_a")
        yield stem, read(path), read(path.with_stem(f"{stem}_b")), path.with_stem(f"{stem}_truth")


def real_precisions(a, b, path):
    truth, ours = np.asarray(Image.open(path).convert("L")), found(a, b)
    maps = {"differences": np.nan_to_num(ours.map) if ours else truth * 0.0} | peers(a, b)
    is_judged = truth != 128
    if not (truth == 255).any():
        return {}
    return {
        name: average_precision_score(truth[is_judged] == 255, values[is_judged])
        for name, values in maps.items()
    }


def landmark_errors(data):
    """Yield the mean error of our affine map at the landmarks, over that of the best one."""
    for name, a, b, path in real_pairs(data, "stains"):
        first, second = (pd.read_csv(path.with_name(f"{name}_{k}.csv")).to_numpy() for k in "ab")
        first, second = first[: len(second)], second[: len(first)]
        points, ours = np.c_[first, np.ones(len(first))], found(a, b)
        maps = {"best": np.linalg.lstsq(points, second)[0], "ours": ours and ours.transform[:2].T}
        errors = {
            k: np.linalg.norm(points @ at - second, axis=1).mean() if at is not None else np.inf
            for k, at in maps.items()
        }
        yield name, errors["ours"] / errors["best"]


def false_regions(pairs):
    """Count the regions that touch no defect, and those that do."""
    true = false = 0
    for a, b, changed in pairs:
        labels = found(a, b).labels
        touching = np.count_nonzero(np.unique(labels[ndimage.binary_dilation(changed)]))
        true, false = true + touching, false + labels.max() - touching
    return f"{false} and {true}"


def precision(data):
    scores = {
        f"real: {name}": [real_precisions(*pair) for _, *pair in real_pairs(data, name)]
        for name in ("highway", "screenshots")
    }
    for name, pairs in cases(data).items():
        scores[name] = [precisions(*pair) for pair in pairs if pair[2][12:-12, 12:-12].any()]
    for name, rows in scores.items():
        yield {"pairs": name, **pd.DataFrame(rows).mean().map("{:.3f}".format)}


def verdicts(data):
    def count(answers):
        return f"{sum(answers)} of {len(answers)}"

    def quiet(pairs):
        return count([bool((changes := found(*pair)) and changes.regions.empty) for pair in pairs])

    def refused(images):
        return count([not found(*pair) for pair in pairwise(images)])

    rng, photos = np.random.default_rng(2), photographs(data)
    copies = [(photo, as_jpeg(moved(photo, rng), rng)) for photo in photos]
    rows = {
        "real noisy shots with no region": quiet(pair[1:3] for pair in real_pairs(data, "noise")),
        "photographs with no region against their shifted, noisy JPEG": quiet(copies),
        "unrelated photographs refused": refused(photos),
        "unrelated nuclei refused": refused(image for image, _ in data.fields("nuclei", PAIRS)),
        "false and true regions in the line art": false_regions(cases(data)["line art"]),
    }
    for name, ratio in landmark_errors(data):
        rows[f"stains of a {name}: error over that of the best affine map"] = ratio
    return pd.DataFrame(rows.items(), columns=["check", "result"])


def speed(data):
    scene = np.asarray(Image.fromarray(photograph(512, 512)).convert("L").resize((2060, 2060)))
    a, b = scene[:2048, :2048], as_jpeg(scene[5:2053, 9:2057], np.random.default_rng(0))

    def peer():
        phase_cross_correlation(a, b)
        structural_similarity(a, b, full=True)

    for threads, job in ((1, "2048², one thread"), (None, "2048², all threads")):
        ns.set_threads(threads)
        yield beside_peer(job, "phase correlation and SSIM", lambda: found(a, b).regions, peer)


if __name__ == "__main__":
    main(__file__, __doc__, precision, verdicts, speed)
