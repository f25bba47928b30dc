"""Search for objects and cells, duplicates, outliers and picking, each beside its peer."""

import itertools
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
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
    """A true nucleus of middling size is painted, in its own field or in a pair of two kinds.

    A result is right if it is from the same set, and its median nucleus is within twice that size.
    """
    sets = ("nuclei", "nuclei-stained", "membranes", "mitochondria", "coatings")
    sources = [path for name in sets for path in half(data, name, held_out)]
    source_of = dict(zip(map(str, filled(scratch / "mixed", sources)), sources, strict=True))
    index, truths = ns.FolderIndex(scratch / "mixed", scratch / "cache"), {}
    for path, source in source_of.items():
        truth = truth_of(source)
        labels, areas = (at[1:] for at in np.unique(truth, return_counts=True))
        middling = np.argsort(areas)[len(areas) // 2]
        truths[path] = source.parts[-3], areas[middling], truth, truth == labels[middling]

    def right(query, paths):
        name, area = truths[query][:2]
        return np.mean([truths[at][0] == name and 0.5 < truths[at][1] / area < 2 for at in paths])

    def marks(query, path):
        if (prepared := index.prepare(query, truths[query][3])).cell is None:
            return 0, 0
        places = index.cells(prepared, path)[["y", "x"]].round().astype(int)
        truth = truths[path][2]
        hits, count = len(set(truth[*places.to_numpy().T]) - {0}), len(np.unique(truth)) - 1
        return hits / max(1, len(places)), hits / count

    rows = []
    for name, step in zip(sets, (4, 2), strict=False):
        scores = []
        for path in [at for at in truths if truths[at][0] == name][::step]:
            found = index.query(path, 10, region=truths[path][3], leave_out=[path])["path"]
            marked = np.mean([marks(path, at) for at in found[:3]], axis=0)
            scores.append([right(path, found), right(path, truths), *marked])
        titles = "P@10", "at random", "marks on a nucleus", "nuclei marked"
        rows.append({"painted in": name, "queries": len(scores)})
        rows[-1] |= dict(zip(titles, np.mean(scores, axis=0), strict=True))
    show(f"A painted cell, among {len(index)} mixed images", rows)

    by_size = sorted((at for at in truths if truths[at][0] == sets[0]), key=lambda a: truths[a][1])
    rows = []
    for pair in zip(by_size[5:65:3], by_size[-5:-65:-3], strict=True):
        halves = [np.array(Image.open(at).convert("L"))[:256, :256] for at in pair]
        for side, path in enumerate(pair):
            truth = truths[path][2][:256, :256]
            labels, areas = (at[1:] for at in np.unique(truth, return_counts=True))
            if len(labels):
                cell = truth == labels[np.abs(areas - truths[path][1]).argmin()]
                region = np.hstack([cell * (k == side) for k in range(2)])
                found = {
                    title: index.query(np.hstack(halves), 10, region=at, leave_out=pair)["path"]
                    for title, at in (("by the cell", region), ("by the whole image", None))
                }
                rows.append({title: right(path, at) for title, at in found.items()})
    show("P@10, when the query has small nuclei beside large", [pd.DataFrame(rows).mean()])


def picking(data, scratch, held_out):
    for sets in (["nuclei"], ["nuclei-stained"], ["nuclei", "nuclei-stained"]):
        picked_and_random(data, scratch, held_out, sets)


def picked_and_random(data, scratch, held_out, sets, folders=12, draws=2):
    """Each folder is a random two thirds of the sets, in grey. Strokes are simulated.

    A folder's classifiers are scored on up to 40 images from which none of them has learned.
    """
    sources = [path for name in sets for path in half(data, name, held_out)]
    images, scores = [np.array(Image.open(at).convert("L")) for at in sources], []
    truths = list(map(truth_of, sources))
    for seed in range(folders):
        random = np.random.default_rng(seed)
        rows = random.permutation(len(sources))[: 2 * len(sources) // 3]
        (folder := scratch / f"{' '.join(sets)} {seed}").mkdir()
        for row in rows:
            Image.fromarray(images[row]).save(folder / f"{row}.tif")
        picked = ns.FolderIndex(folder, scratch / "cache").pick(10)["path"]
        choices = [[int(Path(at).stem) for at in picked]]
        choices += [random.choice(rows, 10, False) for _ in range(draws)]
        order = random.permutation(len(sources))
        tests = order[~np.isin(order, choices)][:40]
        for number, chosen in enumerate(choices):
            strokes = [protocol.first_strokes(truths[row], seed=seed) for row in chosen]
            classifier = ns.learn([images[row] for row in chosen], strokes)
            ious = sorted(protocol.iou(classifier.apply(images[k]) == 2, truths[k]) for k in tests)
            way = "random" if number else "picked"
            scores.append((way, np.mean(ious), np.mean(ious[: len(ious) // 5])))
    ways = pd.DataFrame(scores, columns=["images", "IoU", "hardest fifth"]).groupby("images")
    table = ways["IoU"].agg(["mean", "sem", "min"]).join(ways["hardest fifth"].mean())
    show(f"IoU from ten images of {' and '.join(sets)}", table.reset_index())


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
