"""What a stroke costs, beside scikit-image's methods, and on 12 megapixels."""

import annotation_peers as peers
import numpy as np
from annotation_data import given_tasks
from common import parser, race, show
from PIL import Image

import napari_nearsets as ns
from napari_nearsets.annotation.fill import thinned


def enlarged(array: np.ndarray, shape: tuple[int, int], how: Image.Resampling) -> np.ndarray:
    return np.array(Image.fromarray(array).resize(shape[::-1], how))


def time_task(task) -> dict[str, float]:
    """Seconds for each method. Work that is done once for an image is left out for all."""
    shape = (3000, 4000) if task.truth.shape[0] < task.truth.shape[1] else (4000, 3000)
    large = ns.Propagator(enlarged(task.image, shape, Image.Resampling.BICUBIC))
    strokes = enlarged(task.scribbles, shape, Image.Resampling.NEAREST)
    screen = thinned((slice(0, shape[0]), slice(0, shape[1])))
    fillers = {
        "regions": peers.nearsets(task.image),
        "everywhere": peers.nearsets(task.image, "everywhere"),
        "watershed": peers.watershed(task.image),
        "random forest": peers.random_forest(task.image),
    }
    entrants = {name: lambda fill=fill: fill(task.scribbles) for name, fill in fillers.items()}
    entrants["regions, 12 MP, to the screen"] = lambda: large.fill(strokes).draw(screen)
    return race(entrants, rounds=4)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--images", type=int, default=10)
    options = arguments.parse_args()
    ns.set_threads(1)
    times = [time_task(task) for task in given_tasks(options.data)[: options.images]]
    means = {name: np.mean([found[name] for found in times]) for name in times[0]}
    rows = [
        {"method": name, "ms a stroke": 1000 * mean, "× regions": mean / means["regions"]}
        for name, mean in means.items()
    ]
    show(f"One thread, the mean of {len(times)} images", rows)


if __name__ == "__main__":
    main()
