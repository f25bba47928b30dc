"""Search for objects and cells, duplicates, outliers and picking, each beside its peer."""

import itertools
import shutil
import tempfile
from pathlib import Path

import numpy as np
import protocol
from common import parser, show
from PIL import Image, ImageOps
from scipy import ndimage
from skimage.feature import hog

import napari_nearsets as ns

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


def half(data, name, held_out):
    return sorted((data / "micrographs" / name / "images").iterdir())[held_out::2]


def filled(folder, paths):
    folder.mkdir()
    return [Path(shutil.copyfile(at, folder / f"{at.parts[-3]} {at.name}")) for at in paths]


def truth_of(path):
    return np.array(Image.open(path.parent.parent / "labels" / path.name), np.int32)


def things(data, scratch, held_out):
    kinds = sorted((data / "things").iterdir())
    for title, chosen in (("all", kinds), ("half", kinds[held_out::2])):
        paths = [path for kind in chosen for path in sorted(kind.iterdir())]
        others = [at for kind in set(kinds) - set(chosen) for at in kind.iterdir()]
        greys = (np.asarray(Image.open(at).convert("L").resize((128, 128))) for at in paths)
        rows = np.array([hog(at, 9, (16, 16), (2, 2)) for at in greys])
        rows -= rows.mean(axis=0)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        index, ours, theirs = ns.FolderIndex(data / "things", scratch / "cache"), [], []
        for k in range(0, len(paths), 2):
            kind = paths[k].parent.name
            found = index.query(paths[k], leave_out=[paths[k], *map(str, others)])["path"]
            ours += [Path(at).parent.name == kind for at in found]
            theirs += [paths[at].parent.name == kind for at in np.argsort(-rows @ rows[k])[1:21]]
        show(f"P@20, {title} of the kinds", [{"likeness": np.mean(ours), "HOG": np.mean(theirs)}])


def duplicates(data, scratch, held_out):
    import imagehash

    paths = filled(folder := scratch / "copies", half(data, "nuclei", held_out))
    planted = set()
    for path, (kind, make) in zip(paths[::3], itertools.cycle(COPIES.items())):
        copy = folder / f"{path.stem} {kind}"
        make(Image.open(path).convert("L")).save(copy, **{"quality": 75} if "jpg" in kind else {})
        planted.add(frozenset((path.name, copy.name)))
    groups = ns.FolderIndex(folder, scratch / "cache").duplicates().groupby("group")["path"]
    pairs = {
        "duplicates": {
            frozenset(Path(at).name for at in pair)
            for _, group in groups
            for pair in itertools.combinations(group, 2)
        }
    }
    hashes = {}
    for path in folder.iterdir():
        pixels = np.asarray(Image.open(path).convert("F"))
        hashes[path.name] = imagehash.phash(Image.fromarray(pixels * (255 / pixels.max())))
    gaps = {frozenset((a, b)): hashes[a] - hashes[b] for a, b in itertools.combinations(hashes, 2)}
    for bits in (4, 10):
        pairs[f"pHash within {bits} bits"] = {pair for pair, gap in gaps.items() if gap <= bits}
    rows = [
        {"method": name, "found": len(at & planted), "other pairs": len(at - planted)}
        for name, at in pairs.items()
    ]
    show(f"{len(planted)} copies planted among {len(paths)} fields", rows)
    print("Missed:", *map(sorted, planted - pairs["duplicates"]))
    print("Others:", *map(sorted, pairs["duplicates"] - planted))


def outliers(data, scratch, held_out):
    paths = filled(folder := scratch / "odd", half(data, "nuclei", held_out))
    random, planted = np.random.default_rng(0), {}
    for k, path in enumerate(paths[7::21]):
        blurred = ndimage.gaussian_filter(np.asarray(Image.open(path).convert("F")), 4)
        noise = k % 2 * random.normal(0, 1, blurred.shape)
        Image.fromarray((blurred + noise).clip(0, 255).round().astype(np.uint8)).save(path)
        planted[path.name] = "blurred, with noise" if k % 2 else "blurred"
    foreign = [half(data, at, held_out)[0] for at in ("histology", "membranes", "coatings")]
    for path in (*foreign, *(data / "wang" / f"{at + held_out}.jpg" for at in (100, 700))):
        shutil.copyfile(path, folder / f"foreign {path.name}")
        planted[f"foreign {path.name}"] = "foreign"
    table = ns.FolderIndex(folder, scratch / "cache").outliers()
    table["planted"] = [planted.get(Path(at).name) for at in table["path"]]
    table["rank"] = table.index + 1
    title = f"{len(planted)} planted among {len(table)}; {sum(table['score'] >= 2.5)} have a reason"
    show(title, table.dropna().drop(columns="path"))


def cells(data, scratch, held_out):
    """One true nucleus is painted. A result is right if it is from the same set."""
    sets = ("nuclei", "nuclei-stained", "histology", "membranes", "mitochondria", "coatings")
    sources = [path for name in sets for path in half(data, name, held_out)[:30]]
    paths = filled(folder := scratch / "mixed", sources)
    for k, path in enumerate(half(data, "nuclei", held_out)[30:40]):
        Image.open(path).convert("L").point(lambda at: 20 * at).save(folder / f"saturated {k}.png")
    index, rows = ns.FolderIndex(folder, scratch / "cache"), []
    for name in sets[:2]:
        hits = []
        for source, path in zip(sources, paths, strict=True):
            if source.parts[-3] == name:
                truth = truth_of(source)
                cell = truth == np.unique(truth)[1:][len(np.unique(truth)) // 2 - 1]
                found = index.query(path, 10, region=cell, leave_out=[path])["path"]
                hits += [Path(at).name.split()[0] == name for at in found]
        rows.append({"painted in": name, "queries": len(hits) // 10, "P@10": np.mean(hits)})
    show(f"A painted cell, among {len(index)} mixed images", rows)


def picking(data, scratch, held_out):
    for sets in (["nuclei"], ["nuclei-stained"], ["nuclei", "nuclei-stained"]):
        picked_and_random(data, scratch, held_out, sets)


def picked_and_random(data, scratch, held_out, sets, draws=4):
    """Strokes are simulated. The classifiers see grey, and are scored on the other half."""
    sources = [path for name in sets for path in half(data, name, held_out)]
    paths = filled(folder := scratch / " ".join(sets), sources)
    tests = [path for name in sets for path in half(data, name, not held_out)]
    tests = tests[:: len(tests) // 22]

    def read(path):
        return np.array(Image.open(path).convert("L"))[:256, :256], truth_of(path)[:256, :256]

    def score(rows):
        pairs = [at for at in (read(sources[row]) for row in rows) if at[1].any()]
        strokes = [protocol.first_strokes(truth) for _, truth in pairs]
        classifier = ns.learn([image for image, _ in pairs], strokes)
        return np.mean([protocol.iou(classifier.apply(a) == 2, b > 0) for a, b in map(read, tests)])

    picked = ns.FolderIndex(folder, scratch / "cache").pick(10)["path"]
    row = {"picked": score([paths.index(Path(at)) for at in picked])}
    for seed in range(draws):
        row[f"random {seed}"] = score(np.random.default_rng(seed).choice(len(paths), 10, False))
    show(f"IoU from ten images of {' and '.join(sets)}", [row])


def main() -> None:
    parts = {part.__name__: part for part in (things, duplicates, outliers, cells, picking)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument("--tuning", action="store_true", help="use the half not held out")
    chosen = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen.parts:
            parts[name](chosen.data.resolve(), Path(scratch).resolve(), not chosen.tuning)


if __name__ == "__main__":
    main()
