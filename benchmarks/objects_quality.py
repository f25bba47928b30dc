"""How well objects are found, with no input and with each kind of help, beside the peers."""

import time

import numpy as np
import pandas as pd
import protocol
import tifffile
from common import show
from micrograph_data import NINE_SETS, OBJECT_SETS, arguments, load
from scipy import ndimage

import napari_nearsets as ns

CLICKS = 20


def timed(work, clock=time.perf_counter):
    start = clock()
    return work(), clock() - start


def click_ious(image, clicks):
    wand = ns.Wand(image)
    made = [(timed(lambda at=at: wand.object_at(*at)), mask) for mask, at in clicks]
    ious, seconds = np.transpose([(protocol.iou(found, mask), s) for (found, s), mask in made])
    return {"one click": ious.mean(), "click, s": np.median(seconds)}


def unaided(folder, name, image, truth):
    labels, ours = timed(lambda: ns.segment_objects(image), time.process_time)
    plain, theirs = timed(lambda: protocol.otsu_and_watershed(image), time.process_time)
    peers = [protocol.f1(peer, truth) for peer in protocol.peer_labels(folder, name)]
    return {
        "no input": protocol.f1(labels, truth),
        "Cellpose": peers[0],
        "given the size": peers[1],
        "Otsu and watershed": protocol.f1(plain, truth),
        "times its CPU time": ours / theirs,
    } | click_ious(image, protocol.clicks(truth))


def strokes(folder, name, image, truth):
    labels, seconds = timed(lambda: ns.segment_objects(image, protocol.first_strokes(truth)))
    return {"strokes": protocol.f1(labels, truth), "strokes, s": seconds}


def accepted(folder, name, image, truth):
    known, painted = protocol.accepted(truth), protocol.first_strokes(truth)
    labels, seconds = timed(lambda: ns.segment_objects(image, painted, accepted=known))
    return {"accepted": protocol.f1_of_the_rest(labels, truth, known), "accepted, s": seconds}


def examples(folder):
    images, labels = protocol.examples(folder)
    classifier, seconds = timed(lambda: ns.learn(images, objects=labels))
    scores = [
        protocol.f1(classifier.objects(image), truth) for _, image, truth in protocol.tested(folder)
    ]
    return {"examples": np.mean(scores), "learning, s": seconds}


def nine_sets(options):
    rows = []
    for folder in (options.data / "micrographs" / name for name in NINE_SETS):
        row = {}
        for part in (unaided, strokes, accepted):
            if part.__name__ in options.parts:
                each = pd.DataFrame(part(folder, *case) for case in protocol.tested(folder))
                row |= dict(each.mean())
        rows.append(
            {"set": folder.name} | row | (examples(folder) if "examples" in options.parts else {})
        )
    show(
        "the nine sets", [*rows, {"set": "mean"} | dict(pd.DataFrame(rows).mean(numeric_only=True))]
    )


def older(image, truth, parts):
    objects = truth if truth.max() > 1 else ndimage.label(truth)[0]
    row = {}
    if "older" in parts:
        chosen = np.random.default_rng(0).permutation(np.unique(objects)[1:])[:CLICKS]
        row = {
            "no input": protocol.f1(ns.segment_objects(image), objects),
            "Otsu and watershed": protocol.f1(protocol.otsu_and_watershed(image), objects),
        } | click_ious(image, [(objects == k, protocol.centre(objects == k)) for k in chosen])
    if "older-strokes" in parts:
        found = ns.segment_objects(image, protocol.first_strokes(truth))
        row["strokes"] = protocol.f1(found, objects)
    return row


def older_sets(options):
    rows = []
    for name in options.sets:
        pairs = load(options.data, name, held_out=not options.tuning, most=options.most)
        each = pd.DataFrame(older(*pair, options.parts) for pair in pairs if pair[1].any())
        rows.append({"set": name, "images": len(each)} | dict(each.mean()))
    show("the older sets", rows)


def volume(options):
    (path,) = (options.data / "micrographs" / "ovule" / "images").iterdir()
    labels, seconds = timed(lambda: ns.segment_objects(path))
    truth = tifffile.imread(path.parents[1] / "labels" / path.name).astype(np.int32)
    show("the volume", [{"no input": protocol.f1(np.asarray(labels), truth), "seconds": seconds}])


def main() -> None:
    groups = {
        nine_sets: ["unaided", "strokes", "accepted", "examples"],
        older_sets: ["older", "older-strokes"],
        volume: ["volume"],
    }
    parts = [part for group in groups.values() for part in group]
    parser = arguments(__doc__, (*OBJECT_SETS, "mitochondria"))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    for run, group in groups.items():
        if set(group) & set(options.parts):
            run(options)


if __name__ == "__main__":
    main()
