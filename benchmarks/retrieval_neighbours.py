"""Whether pynndescent would pay for the folder query, beside the exact search.

It needs the crops and their index, from `retrieval_speed.py DATA crops --work WORK`.
"""

import time
from pathlib import Path

import numpy as np
from common import parser, race, show

from napari_nearsets.retrieval import places
from napari_nearsets.retrieval.diffusion import POOL
from napari_nearsets.retrieval.settings import IndexSettings
from napari_nearsets.retrieval.store import Store


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--work", type=Path, required=True)
    chosen = arguments.parse_args()
    settings = IndexSettings.of(None, None)
    (file,) = places.index_files(chosen.work / "crops", chosen.work / "cache")
    known = Store(file, settings.key).catalogue()
    # Equal points would hamper pynndescent, so it gets each crop once.
    signatures = known.signatures[["link" not in name for name in known.names]]
    paths = [chosen.data / "wang" / f"{number}.jpg" for number in range(5, 1000, 50)]
    queries = [settings.query(path).signature for path in paths]

    start = time.perf_counter()
    from pynndescent import NNDescent

    graph = NNDescent(signatures, metric="dot", n_neighbors=15, random_state=0)
    graph.query(queries[0][None], POOL)
    ready = time.perf_counter() - start

    # The ranking needs the whole pool of nearest images, and not only the first 20.
    searches = {
        "exact": lambda: [np.argpartition(-(signatures @ at), POOL)[:POOL] for at in queries],
        "pynndescent": lambda: [graph.query(at[None], POOL)[0][0] for at in queries],
        "exact, all names": lambda: [
            np.argpartition(-(known.signatures @ at), POOL)[:POOL] for at in queries
        ],
    }
    each = {name: seconds / len(queries) for name, seconds in race(searches).items()}
    firsts = [np.argsort(-(signatures @ at))[:20] for at in queries]
    recall = np.mean(list(map(np.isin, firsts, searches["pynndescent"]())))
    saved = each["exact"] - each["pynndescent"]
    row = {
        "images": len(signatures),
        **{f"{name}, ms": 1000 * seconds for name, seconds in each.items()},
        "recall of 20": recall,
        "start and build, s": ready,
        "queries to repay it": ready / saved if saved > 0 else np.inf,
    }
    show("The search for the pool", [row])


if __name__ == "__main__":
    main()
