"""How well the folder query ranks, beside an HSV histogram."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np
from common import parser, show
from PIL import ExifTags, Image

import napari_nearsets as ns

PARTS = ("wang", "siblings", "copies", "regions", "measures", "report")


def histograms(paths: list[Path]) -> np.ndarray:
    """16 × 4 × 4 bins, as roots, so that products rank as the Hellinger distance does."""
    rows = []
    for path in paths:
        hsv = np.asarray(Image.open(path).convert("HSV")).reshape(-1, 3).astype(int)
        hue, saturation, value = (hsv * (16, 4, 4) >> 8).T
        rows.append(np.bincount(16 * hue + 4 * saturation + value, minlength=256) / len(hsv))
    return np.sqrt(rows)


def numbers(ranking) -> np.ndarray:
    return np.array([int(Path(path).stem) for path in ranking["path"]])


def scored(ranked: dict[int, np.ndarray], group: int) -> dict[str, float]:
    """File N is in group N // `group`. A match that is not ranked at all adds nothing."""
    at_20, precisions = [], []
    for query, order in ranked.items():
        hits = order // group == query // group
        at_20.append(hits[:20].mean())
        precisions.append((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].sum() / (group - 1))
    return {"queries": len(ranked), "P@20": np.mean(at_20), "mAP": np.mean(precisions)}


def by_histogram(paths: list[Path], queries: range) -> dict[int, np.ndarray]:
    rows = histograms(paths)
    orders = {query: np.argsort(-rows @ rows[query]) for query in queries}
    return {query: order[order != query] for query, order in orders.items()}


def wang(index: ns.FolderIndex, paths: list[Path], step: int) -> None:
    first, marked = {}, {}
    for query in range(step // 2, 1000, step):
        image, options = index.prepare(paths[query]), {"top": None, "leave_out": [paths[query]]}
        first[query] = numbers(index.query(image, **options))
        right = [paths[at] for at in first[query][:20] if at // 100 == query // 100]
        wrong = [paths[at] for at in first[query][:20] if at // 100 != query // 100]
        marked[query] = numbers(index.query(image, right=right, wrong=wrong, **options))
    rankings = {
        "HSV histogram": by_histogram(paths, range(step // 2, 1000, step)),
        "likeness": first,
        "likeness, queries not tuned on": {at: first[at] for at in first if at % 2},
        "after simulated marks on the first 20": marked,
    }
    show("Wang", [{"ranking": name} | scored(at, 100) for name, at in rankings.items() if at])


def siblings(data: Path, scratch: Path, index_of: Callable[[Path], ns.FolderIndex]) -> None:
    (folder := scratch / "quarters").mkdir()
    paths = []
    for source in sorted((data / "bsds" / "images").glob("*.jpg")):
        image = Image.open(source)
        width, height = image.width // 2, image.height // 2
        for left, top in ((0, 0), (width, 0), (0, height), (width, height)):
            paths.append(folder / f"{len(paths)}.png")
            image.crop((left, top, left + width, top + height)).save(paths[-1], compress_level=1)
    index = index_of(folder)
    ours = {k: numbers(index.query(at, None, leave_out=[at])) for k, at in enumerate(paths)}
    rankings = {"HSV histogram": by_histogram(paths, range(len(paths))), "likeness": ours}
    rows = [{"ranking": name, "mAP": scored(at, 4)["mAP"]} for name, at in rankings.items()]
    show("Siblings among quartered BSDS images", rows)


def copies(
    paths: list[Path], scratch: Path, index_of: Callable[[Path], ns.FolderIndex], step: int
) -> None:
    """The copies lie among Wang's images, and each must come first for its original."""
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    makers = {
        "half size.jpg": lambda image, to: image.resize(
            (image.width // 2, image.height // 2), Image.Resampling.LANCZOS
        ).save(to, quality=85),
        "quality 30.jpg": lambda image, to: image.save(to, quality=30),
        "16 bits.png": lambda image, to: to.write_bytes(
            imagecodecs.png_encode(np.asarray(image).astype(np.uint16) * 257, level=1)
        ),
        "EXIF-rotated.jpg": lambda image, to: image.rotate(90, expand=True).save(
            to, quality=90, exif=turned
        ),
    }
    folder = scratch / "copies"
    shutil.copytree(paths[0].parent, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    index, rows = index_of(folder), []
    for kind, make in makers.items():
        made = {folder / at.name: folder / f"{at.stem} {kind}" for at in paths[step // 2 :: step]}
        for original, copy in made.items():
            make(Image.open(original), copy)
        index.update()
        firsts = [index.query(at, 1, leave_out=[at])["path"][0] for at in made]
        share = np.mean(
            [Path(a).name == b.name for a, b in zip(firsts, made.values(), strict=True)]
        )
        rows.append({"copy": Path(kind).stem, "queries": len(made), "first": share})
        for copy in made.values():
            copy.unlink()
    show("Copies", rows)


def regions(index: ns.FolderIndex, paths: list[Path], step: int) -> None:
    """Simulated regions: the middle ninth of each query, as a region and as a cropped image."""
    as_region, as_crop, own = {}, {}, []
    for query in range(step // 2, 1000, step):
        image = np.asarray(Image.open(paths[query]))
        middle = tuple(slice(length // 3, 2 * length // 3) for length in image.shape[:2])
        mask = np.zeros(image.shape[:2], bool)
        mask[middle] = True
        found = [numbers(index.query(image, None, region=mask))]
        found.append(numbers(index.query(image[middle], None)))
        as_region[query], as_crop[query] = (order[order != query] for order in found)
        own.append([order[0] == query for order in found])
    rankings = zip(("region", "cropped image"), (as_region, as_crop), np.mean(own, 0), strict=True)
    show("Regions", [{"query": a} | scored(b, 100) | {"source first": c} for a, b, c in rankings])


def measures(index: ns.FolderIndex, paths: list[Path], step: int, title: str, **options) -> None:
    queries, names = range(step // 2, 1000, step), ["likeness", "tnm", "thd", "thm", "nnm"]
    found = {
        at: index.rankings(paths[at], names, leave_out=[paths[at]], **options) for at in queries
    }
    rows = [{"ranking": "HSV histogram"} | scored(by_histogram(paths, queries), 100)]
    for name in names:
        exact = np.mean([np.mean(tables[name].get("exact", True)) for tables in found.values()])
        ranked = {query: numbers(tables[name]) for query, tables in found.items()}
        rows.append({"ranking": name} | scored(ranked, 100) | {"exact": exact})
    show(title, rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments.add_argument("--probes", help="a set of probes, in place of the default")
    arguments.add_argument("--step", type=int, help="take every so manieth query")
    arguments.add_argument("--shortlist", type=int, default=200, help="for the measures")
    arguments.add_argument("--cache", type=Path, help="keep the indexes here between runs")
    chosen = arguments.parse_args()
    paths = [chosen.data / "wang" / f"{number}.jpg" for number in range(1000)]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cache = chosen.cache or scratch / "cache"

        def index_of(folder: Path) -> ns.FolderIndex:
            return ns.FolderIndex(folder, cache, probes=chosen.probes)

        index = index_of(chosen.data / "wang")
        if "wang" in chosen.parts:
            wang(index, paths, chosen.step or 1)
        if "siblings" in chosen.parts:
            siblings(chosen.data, scratch, index_of)
        if "copies" in chosen.parts:
            copies(paths, scratch, index_of, chosen.step or 5)
        if "regions" in chosen.parts:
            regions(index, paths, chosen.step or 10)
        if "measures" in chosen.parts:
            options = {"top": None, "shortlist": chosen.shortlist}
            measures(index, paths, chosen.step or 50, "Measures, on the shortlist", **options)
        if "report" in chosen.parts:
            near18 = ns.FolderIndex(chosen.data / "wang", cache, probes="near18", window=20)
            options = {"top": None, "shortlist": None, "epsilon": 0.2}
            measures(near18, paths, chosen.step or 50, "The NEAR system's settings", **options)


if __name__ == "__main__":
    main()
