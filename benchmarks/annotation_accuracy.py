"""Mean IoU of fills from simulated strokes, beside scikit-image's methods."""

from functools import partial

import annotation_peers as peers
import numpy as np
from annotation_data import corrected, given_tasks, held_out_tasks, in_grey, mean_iou, texture_task
from common import parser, show

from napari_nearsets.cli.options import parse_probes

CORRECTIONS = 3


def scores(method, task, corrections: int) -> list[float]:
    """The IoU at first, and after each corrective stroke."""
    fill, scribbles = method(task.image), task.scribbles
    labels = fill(scribbles)
    found = [mean_iou(labels, task.truth)]
    for _ in range(corrections):
        scribbles = corrected(task, scribbles, labels)
        labels = fill(scribbles)
        found.append(mean_iou(labels, task.truth))
    return found


def compare(title: str, methods, tasks, correcting=()) -> None:
    rows = []
    for name, method in methods.items():
        corrections = CORRECTIONS * (name in correcting)
        means = np.mean([scores(method, task, corrections) for task in tasks], axis=0)
        rows.append({"method": name} | {f"+{k}" if k else "IoU": at for k, at in enumerate(means)})
    show(f"{title} ({len(tasks)} images)", rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--probes", help="also fill with these, together with the plain ones")
    arguments.add_argument("--quick", action="store_true", help="leave out the two slow peers")
    options = arguments.parse_args()
    methods = {"regions": peers.nearsets}
    if options.probes:
        chosen = parse_probes([options.probes])
        methods[f"regions with {options.probes}"] = partial(peers.nearsets, probes=chosen)
    methods["watershed"] = peers.watershed
    correcting = list(methods)
    slow = {"random walker": peers.random_walker, "random forest": peers.random_forest}
    methods |= {} if options.quick else slow
    given = given_tasks(options.data)
    compare("scribbles/, on which the constants were fitted", methods, given, correcting)
    held_out = held_out_tasks(options.data)
    compare("The other images of bsds/", methods, held_out, correcting)
    greys = [in_grey(task) for task in held_out]
    compare("The same in grey", {name: methods[name] for name in correcting}, greys)

    methods = {"everywhere": partial(peers.nearsets, mode="everywhere")}
    methods |= {} if options.quick else {"random forest": peers.random_forest}
    compare("Textured discs", methods, [texture_task(seed) for seed in range(0, 20, 2)])
    compare("The same at one brightness", methods, [texture_task(seed) for seed in range(1, 20, 2)])


if __name__ == "__main__":
    main()
