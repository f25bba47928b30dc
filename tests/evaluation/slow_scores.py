"""Plain, slow versions of the scores, straight from their definitions."""

import itertools
import math
from collections import Counter

import numpy as np


def rand(a, b):
    pairs = itertools.combinations(zip(a.ravel(), b.ravel(), strict=True), 2)
    return np.mean([(p[0] == q[0]) == (p[1] == q[1]) for p, q in pairs])


def entropy(*images):
    counts = Counter(zip(*(image.ravel() for image in images), strict=True)).values()
    return -sum(n / sum(counts) * math.log2(n / sum(counts)) for n in counts)


def vi(a, b):
    return 2 * entropy(a, b) - entropy(a) - entropy(b)


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def covering(labels, references):
    covered = sum(
        (reference == r).sum() * max(iou(reference == r, labels == k) for k in np.unique(labels))
        for reference in references
        for r in np.unique(reference)
    )
    return covered / labels.size / len(references)
