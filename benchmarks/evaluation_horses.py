"""Henry and Peters' experiment: mean shift on the mare and foal, ranked by NPR and by NSI."""

from common import parser, show

import napari_nearsets as ns

if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    image = ns.read_image(data / "horses/113044.jpg")
    baseline = [path for path in (data / "bsds/groundTruth").glob("*.mat") if path.stem != "113044"]
    default = ns.Evaluator(image, references=data / "horses/113044.mat", baseline=baseline)
    paper = ns.Evaluator(image, window=2, probes="paper")
    rows = []
    for colour in (3, 7, 11, 15, 19, 23):
        labels = ns.mean_shift(image, spatial=7, colour=colour)
        found = default.score(labels)
        scores = {"segments": labels.max(), "NPR": found.npr, "NSI": paper.score(labels).nsi}
        rows.append({"colour": colour, **scores, "description length": found.description_length})
    show(f"Spatial bandwidth 7; NPR against {len(baseline)} other images", rows)
