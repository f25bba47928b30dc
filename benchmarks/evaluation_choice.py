"""Choosing among 19 segmentations of each BSDS image without a reference, beside F, Q and E."""

import tempfile
from pathlib import Path

import numpy as np
from common import parser, show
from evaluation_data import CANDIDATES, UCM_CUTS, bsds_candidates, bsds_names
from evaluation_peers import classic_scores

import napari_nearsets as ns

COST_FACTORS = (0.25, 0.5, 2)


def score_image(data, name, cache, probes):
    """Each candidate's PR, VI and covering, and what each measure without a reference says."""
    image, candidates = bsds_candidates(data, name, cache)
    evaluator = ns.Evaluator(image, references=data / f"bsds/groundTruth/{name}.mat", probes=probes)
    truths, measures = [], []
    for labels in candidates:
        found = evaluator.score(labels)
        truths.append([found.pr, found.vi, found.covering])
        dearer = {
            f"borders at {factor} × the cost": found.description_length
            + (factor - 1) * found.length.borders
            for factor in COST_FACTORS
        }
        own = {"description length": found.description_length, "worst NSI": found.nsi}
        measures.append(own | classic_scores(image, labels) | dearer)
    return truths, measures


def report(title, truths, measures, first):
    truths, images = truths[:, first:], np.arange(len(truths))
    picks = {
        name: np.argmin([[one[name] for one in image[first:]] for image in measures], axis=1)
        for name in measures[0][0]
    }
    fixed = truths[..., 2].mean(axis=0).argmax()
    picks[f"best fixed setting: {CANDIDATES[first + fixed]}"] = np.full(len(images), fixed)
    picks["best candidate"] = truths[..., 2].argmax(axis=1)
    rows = []
    for name, pick in picks.items():
        pr, vi, covering = truths[images, pick].T
        lead = covering - truths[:, fixed, 2]
        error = lead.std(ddof=1) / np.sqrt(len(lead))
        means = {"PR": pr.mean(), "VI": vi.mean(), "covering": covering.mean()}
        rows.append({"picked by": name, **means, "over fixed": lead.mean(), "± s.e.": error})
    show(title, rows)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--half", choices=["report", "tune"], default="report")
    arguments.add_argument("--probes", nargs="+", help="default: those of evaluate")
    arguments.add_argument("--cache", type=Path, help="a folder that keeps the candidates")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        scored = [
            score_image(options.data, name, options.cache or Path(scratch), options.probes)
            for name in bsds_names(options.data, options.half)
        ]
    truths, measures = np.array([one[0] for one in scored]), [one[1] for one in scored]
    report(f"All candidates, {len(scored)} images ({options.half})", truths, measures, 0)
    report("Without the ucm2 candidates", truths, measures, len(UCM_CUTS))
