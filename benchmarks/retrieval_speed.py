"""What indexing costs beside Pillow's decoding, and a query beside one of 1,000 images."""

import resource
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import parser, race, show
from PIL import Image

import napari_nearsets as ns
from napari_nearsets.io.stamps import stamp_of
from napari_nearsets.retrieval.settings import IndexSettings
from napari_nearsets.retrieval.store import Entry, Store, delete, index_files

CROP = (96, 64)


def first_index(wang: Path, cache: Path) -> None:
    paths = sorted(wang.glob("*.jpg"))

    def index(threads: int | None) -> None:
        ns.set_threads(threads)
        for file in index_files(wang, cache):
            delete(file)
        ns.FolderIndex(wang, cache).update()

    seconds = race(
        {
            "Pillow decodes, one thread": lambda: all(Image.open(at).load() for at in paths),
            "first index, one thread": lambda: index(1),
            "first index, all threads": lambda: index(None),
            "update, nothing changed": lambda: ns.FolderIndex(wang, cache).update(),
        }
    )
    decoding, first = seconds["Pillow decodes, one thread"], seconds["first index, all threads"]
    rows = [
        {"work": name, "seconds": at, "÷ Pillow": at / decoding, "÷ first index": at / first}
        for name, at in seconds.items()
    ]
    show("Wang", rows)


def near_query(wang: Path, cache: Path) -> None:
    """The NEAR system's query, each time on a newly opened index."""
    paths, options = sorted(wang.glob("*.jpg")), {"probes": "near18", "window": 20}

    def query(number: int) -> None:
        index = ns.FolderIndex(wang, cache, **options)
        index.query(wang / f"{number}.jpg", measure="tnm", epsilon=0.2, shortlist=None)

    indexing = race({"": ns.FolderIndex(wang, cache, **options).update}, 1)[""]
    print(f"Indexing took {indexing:.1f} s.")
    for threads in (1, 2):
        ns.set_threads(threads)
        entrants = {f"query {at}": partial(query, at) for at in range(7, 1000, 100)}
        seconds = race(
            {"Pillow": lambda: all(Image.open(at).load() for at in paths), **entrants}, 2
        )
        decoding = seconds.pop("Pillow")
        ratios = np.percentile(np.divide([*seconds.values()], decoding), [0, 50, 100])
        row = dict(zip(("least", "median", "most"), ratios, strict=True))
        show(f"Ten queries on {threads} threads ÷ decoding", [row | {"decoding, s": decoding}])


def make_crops(wang: Path, folder: Path, count: int) -> None:
    """Seeded crops and flips, shrunk to small JPEGs. Those that exist already are kept."""
    for number in range(1000):
        image = Image.open(wang / f"{number}.jpg")
        (own := folder / str(number)).mkdir(parents=True, exist_ok=True)
        for k in range(count // 1000):
            if (path := own / f"{k}.jpg").exists():
                continue
            random = np.random.default_rng([number, k])
            size = random.uniform(0.3, 0.8) * np.array(image.size)
            corner = random.uniform(0, image.size - size)
            shape = CROP if image.width > image.height else CROP[::-1]
            crop = image.resize(shape, Image.Resampling.BILINEAR, (*corner, *(corner + size)))
            (crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if k % 2 else crop).save(path)


def multiply(crops: Path, cache: Path, times: int) -> None:
    """Give each crop more names, as hard links, and enter those without describing it again."""
    (file,) = index_files(crops, cache)
    store = Store(file, IndexSettings.of().key)
    known = store.catalogue()
    kind = max(known.kinds, key=lambda at: len(known.kinds[at]))
    for start in range(0, len(known.names), 1000):
        names, entries = known.names[start : start + 1000], []
        for row, (name, jpeg) in enumerate(
            zip(names, map(store.thumbnail, names), strict=True), start
        ):
            links = [name.replace(".jpg", f" link {k}.jpg") for k in range(1, times)]
            for link in links:
                (crops / link).hardlink_to(crops / name)
            vectors = known.signatures, known.shapes, known.layouts, known.qualities
            kept = "", kind, int(known.digests[row]), np.hstack([at[row] for at in vectors]), jpeg
            entries += [Entry(at, stamp_of(crops / at), *kept) for at in (name, *links)]
        store.write(entries)
    store.mark_complete()


def queries(wang: Path, crops: Path, cache: Path) -> None:
    indexes = [ns.FolderIndex(folder, cache) for folder in (wang, crops)]
    seconds: list[list[float]] = [[], []]
    for number in range(5, 1000, 25):
        for index, times in zip(indexes, seconds, strict=True):
            start = time.perf_counter()
            index.query(wang / f"{number}.jpg")
            times.append(time.perf_counter() - start)
    warm = [np.median(times[1:]) for times in seconds]
    rows = [
        {
            "images": len(index),
            "first query, s": times[0],
            "warm query, ms": 1000 * median,
            "ratio": median / warm[0],
            "update, s": race({"": index.update}, 1)[""],
            "cache, MB": sum(at.stat().st_size for at in index_files(index.folder, cache)) / 1e6,
        }
        for index, times, median in zip(indexes, seconds, warm, strict=True)
    ]
    show("Queries", rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=["index", "near", "crops", "queries"])
    arguments.add_argument("--images", type=int, default=4_000, help="how many crops")
    arguments.add_argument("--names", type=int, default=25, help="under how many names each lies")
    arguments.add_argument("--work", type=Path, help="keeps the crops and indexes between runs")
    chosen = arguments.parse_args()
    wang = chosen.data / "wang"
    with tempfile.TemporaryDirectory() as scratch:
        work = chosen.work or Path(scratch)
        crops, cache = work / "crops", work / "cache"
        if chosen.part in ("index", "near"):
            (first_index if chosen.part == "index" else near_query)(wang, cache)
            return
        if chosen.part == "crops" or not crops.exists():
            make_crops(wang, crops, chosen.images)
            if ns.FolderIndex(crops, cache).update().images == chosen.images:
                multiply(crops, cache, chosen.names)
        if chosen.part == "queries":
            queries(wang, crops, cache)


if __name__ == "__main__":
    main()
