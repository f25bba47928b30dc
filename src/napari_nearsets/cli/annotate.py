"""`nearsets propagate`, `learn`, `apply` and `objects`."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from ..core.cluster import connected
from ..core.errors import InputError
from ..core.progress import Progress, each, part
from .console import progress_bar, report, report_left_out, warn, warn_if_turned
from .options import (
    Background,
    ExcludeBorder,
    ImageFile,
    Json,
    Keep,
    OptionalWindow,
    Probes,
    Scheduler,
    check_outputs,
    parse_limits,
    parse_probes,
    takes_assay,
    takes_image,
)

if TYPE_CHECKING:
    from ..annotation.fill import Fill
    from ..core.picture import Picture
    from ..folders.settings import Settings
    from ..io.sources import ImageOptions

Source = Annotated[Path, Argument(help="An image, or a folder of them with its subfolders.")]
Output = Annotated[
    Path,
    Option("--output", "-o", help="A .tif, .ome.tif, .ome.zarr or .png; for a folder, a folder."),
]
Table = Annotated[Path | None, Option(help="For one image, save a CSV with a row for each object.")]
Diameter = Annotated[
    float | None,
    Option(help="The width of a typical object, in pixels. By default it is found."),
]
AsObjects = Annotated[
    bool, Option("--objects", help="Give each separate object its own number, and measure it.")
]


@takes_image
def propagate(
    image: ImageFile,
    scribbles: Annotated[Path, Argument(help="A label image, with 0 where nothing is painted.")],
    output: Output,
    mode: Annotated[
        Literal["regions", "everywhere"] | None,
        Option(
            help="regions (the default): a label spreads from its strokes. "
            "everywhere: it takes all that looks like them."
        ),
    ] = None,
    apply: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Label every image in this folder and its subfolders by what the strokes taught. "
            "The mode is then everywhere.",
        ),
    ] = None,
    objects: AsObjects = False,
    background: Background = None,
    window: OptionalWindow = None,
    probes: Probes = None,
    plain: Annotated[
        bool, Option(help="Use intensity and texture as well as the probes, or the probes alone.")
    ] = True,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Fill in an image, or a whole folder, from a few strokes in each label."""
    from ..annotation.classifier import with_lessons
    from ..annotation.strokes import check_labels
    from ..folders.settings import Settings
    from ..io.label_files import read_label_names
    from ..io.writing import write_labels
    from ..objects.marks import marks_of

    if apply and mode == "regions":
        raise InputError("Regions spread from strokes, so --apply needs --mode everywhere.")
    if apply and not apply.exists():
        raise InputError(f"There is no folder {apply}. Choose a folder of images.")
    check_outputs([image, scribbles], (None if apply else output, ""))
    settings = Settings.of(
        **image_options,
        **_result(objects, background),
        window=window,
        probes=parse_probes(probes),
        plain=plain,
    )
    picture, names = settings.chosen(settings.read(image)), read_label_names(scribbles)
    warn_if_turned(image, scribbles)
    with progress_bar("Filling in") as progress:
        fill = settings.propagator(picture).fill(
            scribbles,
            mode="everywhere" if apply else mode or "regions",
            progress=part(progress, 0, 0.5),
        )
        if not objects:
            check_labels(fill.labels, background)
        summary, rest = {"labels": len(fill.labels), "window": fill.window}, part(progress, 0.5, 1)
        if not apply:
            labels = _objects_of(fill, settings, picture, rest) if objects else fill.to_array(rest)
            write_labels(
                output, labels, geometry=picture.geometry, names=None if objects else names
            )
    if apply and fill.classifier:
        classifier = with_lessons(fill.classifier, "image", picture, marks_of(None, fill.scribbles))
        settings = replace(settings, classifier=classifier.named(names))
        given = {f.name: getattr(settings, f.name) for f in fields(settings)}
        _label_folder(given, apply, output, [scribbles], json, summary, ending="labels")
    else:
        report(summary | {"objects": int(labels.max()) if objects else None}, json)


@takes_image
def learn(
    files: Annotated[
        list[Path],
        Argument(metavar="IMAGE LABELS...", help="Each image, followed by its strokes or objects."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="Save it here, as .nearsets.")],
    objects: Annotated[
        bool, Option("--objects", help="The labels outline every object, and are no strokes.")
    ] = False,
    accepted: Annotated[
        bool, Option("--accepted", help="The labels outline only some of the objects.")
    ] = False,
    name: Annotated[
        list[str] | None,
        Option(metavar="LABEL=NAME", help="What a label stands for: 2=nucleus. May be repeated."),
    ] = None,
    start: Annotated[
        Path | None,
        Option("--from", help="Add to this saved classifier, which may also be the output."),
    ] = None,
    window: OptionalWindow = None,
    probes: Probes = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Learn from strokes or outlined objects on any number of images, and save the classifier."""
    from ..annotation.classifier import load_classifier
    from ..annotation.classifying import with_class_examples
    from ..annotation.learning import learn as fit
    from ..annotation.storage import SUFFIX
    from ..folders.settings import Settings
    from ..io.label_files import read_label_names

    if len(files) % 2:
        raise InputError("Give each image followed by its strokes or objects.")
    if objects and accepted:
        raise InputError("Choose --objects or --accepted, not both.")
    if start and (window or probes):
        raise InputError("A saved classifier keeps its tile size and probes. Leave those out.")
    check_outputs(files, (output, SUFFIX))
    names, images, strokes = _parse_names(name or []), files[::2], files[1::2]
    role = "objects" if objects else "accepted" if accepted else "scribbles"
    with progress_bar("Fitting") as progress:
        if start is None:
            chosen = parse_probes(probes)
            given: dict[str, Any] = {role: strokes, **image_options}
            classifier = fit(images, window=window, probes=chosen, progress=progress, **given)
        else:
            classifier = load_classifier(start)
            for (image, path), share in each(list(zip(images, strokes, strict=True)), progress):
                given = {role: path, **image_options}
                classifier = classifier.updated(image, progress=share, **given)
    known, painted = dict(classifier.names), classifier.labels.tolist()
    for image, path in zip(images, strokes, strict=True):
        warn_if_turned(image, path)
        known |= read_label_names(path)
    if unpainted := set(names) - set(painted):
        raise InputError(f"No stroke has the label {min(unpainted)}. Name a painted one.")
    classifier = classifier.named({label: (known | names).get(label, "") for label in painted})
    for image, path in zip(images, strokes, strict=True) if role == "scribbles" else ():
        picture = Settings.of(**image_options).read(image)
        classifier = with_class_examples(classifier, picture, path)
    classifier.save(output)
    for where, slips in classifier.contradictions.items():
        for label, position in slips:
            warn(f"in {where}, the stroke of label {label} at {position} looks like another label.")
    labels = {label: classifier.names.get(label, "unnamed") for label in painted}
    count = len({*classifier.examples, *classifier.lessons})
    report({"images": count, "labels": labels or None, "about": str(classifier)}, json)


@takes_assay
@takes_image
def apply(
    classifier: Annotated[Path, Argument(help="A saved classifier.")],
    source: Source,
    output: Output,
    objects: AsObjects = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Save each label's estimated probability.")
    ] = False,
    background: Background = None,
    diameter: Diameter = None,
    keep: Keep = None,
    exclude_border: ExcludeBorder = False,
    table: Table = None,
    scheduler: Scheduler = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
    assay: dict[str, Any],
) -> None:
    """Label an image or a folder by a saved classifier. A folder's run resumes where it stopped."""
    from ..annotation.classifier import load_classifier

    if objects and probabilities:
        raise InputError("Choose --objects or --probabilities, not both.")
    given = {
        **image_options,
        **_result(
            objects, background, parse_limits(keep, exclude_border), diameter=diameter, **assay
        ),
    }
    given["classifier"] = load_classifier(classifier)
    if probabilities:
        given["result"] = "probabilities"
    _label(given, source, output, table, classifier, json, scheduler)


@takes_assay
@takes_image
def objects(
    source: Source,
    output: Output,
    strokes: Annotated[
        Path | None,
        Argument(help="Strokes on some of an image's objects, and on its background."),
    ] = None,
    background: Background = None,
    diameter: Diameter = None,
    keep: Keep = None,
    exclude_border: ExcludeBorder = False,
    table: Table = None,
    scheduler: Scheduler = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
    assay: dict[str, Any],
) -> None:
    """Number and measure the separate objects of an image or a folder, with or without strokes.

    Objects are found in the chosen channels, and measured in all. If the output is a folder that
    you have worked on in Annotate, your strokes, corrections and settings there hold.
    """
    from ..folders.pairing import is_folder
    from ..folders.settings import Settings
    from ..io.label_files import read_label_names

    given = {
        **image_options,
        **_result(True, background, parse_limits(keep, exclude_border), diameter=diameter, **assay),
    }
    if strokes:
        if is_folder(source):
            raise InputError("Strokes are of one image. For a folder, use `learn` and `apply`.")
        with progress_bar("Fitting") as progress:
            settings = Settings(**given)
            propagator = settings.propagator(settings.chosen(settings.read(source)))
            settings = replace(settings, names=read_label_names(strokes))
            given["classifier"] = settings.fill(propagator, strokes, None, "", progress).classifier
        warn_if_turned(source, strokes)
    _label(given, source, output, table, strokes, json, scheduler, strokes)


def _objects_of(fill: "Fill", settings: "Settings", picture: "Picture", progress: Progress) -> Any:
    settings = replace(settings, classifier=fill.classifier)
    lessons = settings.lessons(picture, fill.scribbles, None) if fill.classifier else []
    finder = settings.finder(lessons, part(progress, 0, 0.8))
    return settings.find_objects(picture, finder, fill, progress=part(progress, 0.8, 1)).labels


def _result(
    objects: bool, background: int | None, limits: Any = None, **more: Any
) -> dict[str, Any]:
    """Return the settings that say what to make."""
    given = {"background": background, "limits": limits or None, **more}
    given = {name: value for name, value in given.items() if value is not None}
    if given and not objects:
        raise InputError(f"The option for {min(given)} is for objects. Add --objects.")
    return given | {"result": "objects" if objects else "labels"}


def _label(
    given: dict[str, Any],
    source: Path,
    output: Path,
    table: Path | None,
    other_input: Path | None,
    json: bool,
    scheduler: Any = None,
    strokes: Path | None = None,
) -> None:
    """Label an image, or each image of a folder or of a file with several."""
    from ..folders.labelling import check_settings, label_on
    from ..folders.pairing import is_folder
    from ..folders.settings import Settings
    from ..folders.work import Work
    from ..io.folders import images_in
    from ..io.sources import as_labels
    from ..io.writing import write_table

    is_many = source.exists() and (is_folder(source) or images_in(source) != [source])
    if table and (is_many or given["result"] != "objects"):
        raise InputError("--table is for the objects of one image. A folder gets its own tables.")
    if is_many:
        _label_folder(given, source, output, [other_input], json, {}, scheduler)
        return
    check_settings(settings := Settings(**given))
    picture, suffixes = settings.read(source), ".tif .tiff" * (settings.result == "probabilities")
    check_outputs([source, other_input], (output, suffixes), (table, ".csv"))
    work = Work({"strokes": as_labels(strokes, picture.shape)} if strokes else {})
    with connected(scheduler) as client, progress_bar("Labelling") as progress:
        rows = label_on(client, settings, source, picture, output, progress, work=work)
    if table and rows is not None:
        write_table(table, rows)
    report({"written": str(output), "objects": None if rows is None else len(rows)}, json)


def _label_folder(
    given: dict[str, Any],
    source: Path,
    output: Path,
    inputs: list[Path | None],
    json: bool,
    summary: dict[str, int],
    scheduler: str | None = None,
    ending: str | None = None,
) -> None:
    """Run over a folder, with the project's settings for those that are not `given`."""
    from ..folders.labelling import Labelling
    from ..folders.workspace import Workspace

    workspace = Workspace(source, output, list(filter(None, inputs)))
    settings: Settings = replace(workspace.saved_settings(chosen_only=True), **given)
    job = Labelling(workspace, settings, learns="classifier" not in given, ending=ending)
    with progress_bar("Labelling the folder") as progress:
        done = job.label_all(progress, scheduler)
    for item in done.kept:
        warn(
            f"kept the output of {item.image}, which may have been edited. "
            "Delete it to have it made again."
        )
    tables = ", ".join(map(str, done.tables)) or None
    report(summary | done.counts | {"objects": done.objects, "tables": tables}, json)
    report_left_out(done)


def _parse_names(entries: list[str]) -> dict[int, str]:
    names = {}
    for entry in entries:
        label, _, name = map(str.strip, entry.partition("="))
        if not (label.isdecimal() and name):
            raise InputError(f"Give a name as LABEL=NAME, such as 2=nucleus, not {entry!r}.")
        names[int(label)] = name
    return names
