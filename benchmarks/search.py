"""Searching a folder, and its copies, outliers and picks, each beside a peer."""

import itertools
import shutil
import tempfile
from functools import partial
from pathlib import Path

import imagehash
import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from scipy import ndimage
from skimage.feature import hog

import napari_nearsets as ns

from .support import protocol
from .support.data import truth_of
from .support.peers import histograms
from .support.report import main, race

COPIES = {
    "jpeg.jpg": lambda image: image,
    "half.png": lambda image: image.resize((image.width // 2, image.height // 2)),
    "turned.png": lambda image: image.rotate(90, expand=True),
    "mirrored.png": ImageOps.mirror,
    "12 bits.tif": lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 16),
    "all.jpg": lambda image: ImageOps.flip(
        image.resize((image.width * 3 // 4, image.height * 3 // 4))
    ).rotate(270, expand=True),
}
SCRATCH = tempfile.TemporaryDirectory()


def new_folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def index_of(folder, **options):
    return ns.FolderIndex(folder, Path(SCRATCH.name, "cache"), **options)


def copied(paths):
    """Copy images of several sets into a new folder, and give their new paths."""
    folder = new_folder()
    return [Path(shutil.copyfile(it, folder / f"{it.parts[-3]} {it.name}")) for it in paths]


def ranked(index, paths, queries, **options):
    """Give the other files' places in `paths` for each query, the best first."""
    places = {str(path.resolve()): k for k, path in enumerate(paths)}
    return {
        k: index.query(paths[k], None, leave_out=[paths[k]], **options)["path"].map(places).values
        for k in queries
    }


def by_products(rows, queries):
    orders = {query: np.argsort(-rows @ rows[query]) for query in queries}
    return {query: order[order != query] for query, order in orders.items()}


def scored(orders, group):
    """Give P@20 and mAP, where file N is in group N // `group`."""
    at_20, precisions = [], []
    for query, order in orders.items():
        hits = order // group == query // group
        at_20.append(hits[:20].mean())
        precisions.append((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].sum() / (group - 1))
    return {"P@20": np.mean(at_20), "mAP": np.mean(precisions)}


def quartered(data):
    folder, paths = new_folder(), []
    for image in map(Image.open, sorted((data / "bsds/images").glob("*.jpg"))):
        width, height = image.width // 2, image.height // 2
        for left, top in ((0, 0), (width, 0), (0, height), (width, height)):
            paths.append(folder / f"{len(paths)}.png")
            image.crop((left, top, left + width, top + height)).save(paths[-1], compress_level=1)
    return paths


def gradients(paths):
    greys = (np.asarray(Image.open(path).convert("L").resize((128, 128))) for path in paths)
    rows = np.array([hog(grey, 9, (16, 16), (2, 2)) for grey in greys])
    rows -= rows.mean(axis=0)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def ranking(data):
    things, quarters = sorted((data / "things").glob("*/*")), quartered(data)
    histogram = "HSV histogram", histograms
    for title, folder, paths, group, figure, (peer, describe) in (
        ("Wang's photographs", data / "wang", data.wang, 100, "P@20", histogram),
        ("18 kinds of thing", data / "things", things, 30, "P@20", ("HOG", gradients)),
        ("quarters of photographs", quarters[0].parent, quarters, 4, "mAP", histogram),
    ):
        queries = range(len(paths))[not data.is_tuning :: 2] if group > 4 else range(len(paths))
        ours, theirs = (
            scored(orders, group)[figure]
            for orders in (
                ranked(index_of(folder), paths, queries),
                by_products(describe(paths), queries),
            )
        )
        yield {"folder": title, "figure": figure, "ours": ours, "peer": peer, "its figure": theirs}


def cells(data):
    """A true nucleus of middling size is painted, in a folder of five sets.

    A result is right if it is from the same set, and its median nucleus is within twice that size.
    """
    sets = ("nuclei", "nuclei-stained", "membranes", "mitochondria", "coatings")
    sources = [path for name in sets for path in data.paths(name)]
    paths, truths = copied(sources), {}
    index = index_of(paths[0].parent)
    for path, source in zip(paths, sources, strict=True):
        truth = truth_of(source)
        labels, areas = (values[1:] for values in np.unique(truth, return_counts=True))
        middling = np.argsort(areas)[len(areas) // 2]
        truths[str(path)] = source.parts[-3], areas[middling], truth == labels[middling]

    def right(query, paths):
        name, area, _ = truths[query]
        return np.mean([truths[it][0] == name and 0.5 < truths[it][1] / area < 2 for it in paths])

    for name, step in zip(sets, (4, 2), strict=False):
        scores = []
        for path in [path for path in truths if truths[path][0] == name][::step]:
            found = index.query(path, 10, region=truths[path][2], leave_out=[path])["path"]
            scores.append({"P@10": right(path, found), "at random": right(path, truths)})
        yield {"painted in": name, **pd.DataFrame(scores).mean()}


def copies(data):
    paths, planted = copied(data.paths("nuclei")), set()
    folder = paths[0].parent
    for path, (kind, make) in zip(paths[::3], itertools.cycle(COPIES.items())):
        copy = folder / f"{path.stem} {kind}"
        make(Image.open(path).convert("L")).save(copy, **{"quality": 75} if "jpg" in kind else {})
        planted.add(frozenset((path.name, copy.name)))
    ours = {
        frozenset(Path(path).name for path in pair)
        for _, group in index_of(folder).duplicates().groupby("group")["path"]
        for pair in itertools.combinations(group, 2)
    }
    hashes = {}
    for path in folder.iterdir():
        pixels = np.asarray(Image.open(path).convert("F"))
        hashes[path.name] = imagehash.phash(Image.fromarray(pixels * (255 / pixels.max())))
    every = itertools.combinations(hashes, 2)
    theirs = {frozenset((a, b)) for a, b in every if hashes[a] - hashes[b] <= 10}
    for name, pairs in {"`duplicates`": ours, "pHash within 10 bits": theirs}.items():
        found = f"{len(pairs & planted)} of {len(planted)}"
        yield {"method": name, "copies found": found, "false pairs": len(pairs - planted)}


def outliers(data):
    paths, random, planted = copied(data.paths("nuclei")), np.random.default_rng(0), {}
    for k, path in enumerate(paths[7::21]):
        blurred = ndimage.gaussian_filter(np.asarray(Image.open(path).convert("F")), 4)
        noise = k % 2 * random.normal(0, 1, blurred.shape)
        Image.fromarray((blurred + noise).clip(0, 255).round().astype(np.uint8)).save(path)
        planted[path.name] = "blurred fields"
    foreign = [data.paths(name)[0] for name in ("histology", "membranes", "coatings")]
    for path in (*foreign, *data.wang[101 - data.is_tuning :: 600]):
        shutil.copyfile(path, paths[0].parent / f"foreign {path.name}")
        planted[f"foreign {path.name}"] = "foreign images"
    kinds = pd.Series(
        planted.get(Path(path).name) for path in index_of(paths[0].parent).outliers()["path"]
    )
    for kind, rows in kinds.groupby(kinds):
        last = f"{rows.index.max() + 1} of {len(kinds)}"
        yield {"planted": kind, "number": len(rows), "rank of the last": last}


def picking(data, folders=6):
    """Each folder is a random two thirds of the nuclei, stained or not, in grey.

    A classifier learns from ten of its images, and is scored on 40 from which none has learned.
    """
    sources = [*data.paths("nuclei"), *data.paths("nuclei-stained")]
    images = [np.array(Image.open(path).convert("L")) for path in sources]
    truths, scores = list(map(truth_of, sources)), []
    for seed in range(folders):
        random, folder = np.random.default_rng(seed), new_folder()
        rows = random.permutation(len(sources))[: 2 * len(sources) // 3]
        for row in rows:
            Image.fromarray(images[row]).save(folder / f"{row}.tif")
        choices = [[int(Path(path).stem) for path in index_of(folder).pick(10)["path"]]]
        choices += [random.choice(rows, 10, False) for _ in range(2)]
        order = random.permutation(len(sources))
        tests = order[~np.isin(order, choices)][:40]
        for number, chosen in enumerate(choices):
            strokes = [protocol.first_strokes(truths[row], seed=seed) for row in chosen]
            classifier = ns.learn([images[row] for row in chosen], strokes)
            ious = sorted(protocol.iou(classifier.apply(images[k]) == 2, truths[k]) for k in tests)
            way = "at random" if number else "picked"
            scores.append((way, np.mean(ious), np.mean(ious[: len(ious) // 5])))
    table = pd.DataFrame(scores, columns=["ten images", "IoU", "on the hardest fifth"])
    return table.groupby("ten images").mean().reset_index()


def speed(data):
    near18 = partial(index_of, data / "wang", probes="near18", window=20)
    near18().update()
    options = {"measure": "tnm", "epsilon": 0.2, "shortlist": None}
    jobs = {
        "indexing": lambda: ns.FolderIndex(data / "wang", new_folder()).update(),
        "a search": lambda: index_of(data / "wang").query(data.wang[7]),
        "a search by exact tNM": lambda: near18().query(data.wang[7], **options),
        "decoding": lambda: all(Image.open(path).load() for path in data.wang),
    }
    seconds = race(jobs, 2)
    decoding = seconds.pop("decoding")
    for job, took in seconds.items():
        yield {"1,000 photographs": job, "seconds": took, "over their decoding": took / decoding}


if __name__ == "__main__":
    main(__file__, __doc__, ranking, cells, copies, outliers, picking, speed)
