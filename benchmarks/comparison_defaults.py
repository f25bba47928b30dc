"""Whether `compare` tells one category from another, beside an HSV histogram, and minds size."""

import numpy as np
from common import parser, show
from PIL import Image
from sklearn.metrics import roc_auc_score

import napari_nearsets as ns


def hsv_signature(image):
    """16 × 4 × 4 bins. The dot product of two is their Hellinger affinity."""
    hue, saturation, value = np.moveaxis(np.asarray(image.convert("HSV")).astype(int), -1, 0)
    counts = np.bincount((hue // 16 * 16 + saturation // 64 * 4 + value // 64).ravel(), None, 256)
    return np.sqrt(counts / counts.sum())


def score(first, second, **options):
    return ns.compare(np.asarray(first), np.asarray(second), measures="nnm", **options).score


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--pairs", type=int, default=2000)
    arguments.add_argument("--seed", type=int, default=1, help="the defaults were chosen on 0")
    arguments.add_argument("--class-pairs", type=int, default=200)
    options = arguments.parse_args()
    random = np.random.default_rng(options.seed)

    def opened(number):
        return Image.open(options.data / "wang" / f"{number}.jpg").convert("RGB")

    rows, pairs, same = [], [], np.arange(options.pairs) % 2 == 0
    for is_same in same:
        first = random.integers(1000)
        category = (first // 100 + (0 if is_same else random.integers(1, 10))) % 10
        second = 100 * category + (first + random.integers(1, 100)) % 100
        pair = opened(first), opened(second)
        pairs += [pair] * (len(pairs) < options.class_pairs)
        rows.append((score(*pair), hsv_signature(pair[0]) @ hsv_signature(pair[1])))
    ours, histogram = (roc_auc_score(same, scores) for scores in np.transpose(rows))
    show("Same category or not: ROC AUC", [{"compare": ours, "HSV histogram": histogram}])

    results = [ns.compare(*map(np.asarray, pair)) for pair in pairs[: options.class_pairs]]
    like, rows = same[: len(results)], []
    for name in ("tnm", "thd", "thm"):
        figures = [result.figures[name] for result in results]
        values = np.array([figure.value for figure in figures])
        exact = np.mean([figure.interval is None for figure in figures])
        means = {"like": values[like].mean(), "unlike": values[~like].mean()}
        rows.append({"": name, "exact": exact, **means, "ROC AUC": roc_auc_score(like, values)})
    show("The measures over classes", rows)

    rows = []
    for name in ("BOX", "BILINEAR", "LANCZOS", "NEAREST"):
        scores = [
            score(
                image, image.resize((image.width // 2, image.height // 2), Image.Resampling[name])
            )
            for image in map(opened, range(3, 1000, 10))
        ]
        rows.append({"halved by": name, "mean": np.mean(scores), "lowest": min(scores)})
    show("100 photographs against their half-size copies", rows)


if __name__ == "__main__":
    main()
