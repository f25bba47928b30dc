"""The command line of a benchmark, fair timing, and the tables of `docs/benchmarks.md`."""

import argparse
import re
import time
from pathlib import Path

import pandas as pd

from .data import Data

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"


def race(entrants, rounds=3):
    """Give the best seconds of each entrant. They take turns, so that noise strikes all alike."""
    best = dict.fromkeys(entrants, float("inf"))
    for _ in range(rounds):
        for name, run in entrants.items():
            best[name] = min(best[name], timed(run)[1])
    return best


def timed(work, clock=time.perf_counter):
    """Give the result of some work, and the seconds that it took."""
    start = clock()
    return work(), clock() - start


def beside_peer(job, peer, ours, theirs, rounds=3):
    """Give a row of a table of speeds."""
    ours, theirs = race({"ours": ours, "theirs": theirs}, rounds).values()
    return {"job": job, "seconds": ours, "peer": peer, "times as fast": theirs / ours}


def markdown(rows):
    def text(value):
        if not isinstance(value, float):
            return f"{value:,}" if isinstance(value, int) else str(value)
        if pd.isna(value):
            return ""
        return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 2) + 0:.2f}"

    table = pd.DataFrame(rows)
    lines = [table.columns, *table.itertuples(index=False)]
    head, *body = ("| " + " | ".join(map(text, line)) + " |\n" for line in lines)
    return head + "|---" * table.shape[1] + "|\n" + "".join(body)


def publish(name, rows):
    """Put a table in the place that the page marks with its name."""
    place = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, count = place.subn(
        lambda match: f"{match[1]}\n{markdown(rows)}\n{match[2]}", PAGE.read_text("utf-8")
    )
    if count != 1:
        raise LookupError(f"{PAGE} must have one place for the table {name}.")
    PAGE.write_text(page, "utf-8")


def main(file, doc, *tables):
    """Run a script. Each of the `tables` is a function from the `Data` to rows."""
    by_name = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("data", type=Path, help="the folder that holds micrographs/, wang/, …")
    parser.add_argument("--tables", nargs="+", choices=by_name, default=by_name)
    parser.add_argument(
        "--tuning", action="store_true", help="use the images that are not held out, and only print"
    )
    options = parser.parse_args()
    for name in options.tables:
        rows = pd.DataFrame(by_name[name](Data(options.data.resolve(), options.tuning)))
        print(f"\n{name}\n{rows.round(3).to_string(index=False)}", flush=True)
        if not options.tuning:
            publish(f"{Path(file).stem}.{name}", rows)
