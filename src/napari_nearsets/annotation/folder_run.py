"""Labelling every image of a folder, in a run that can be stopped and taken up again."""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..io.cache import absolute
from ..io.folders import images_in
from ..io.journal import Journal, Record, key_of
from ..io.stamps import stamp_of
from ..io.writing import write_table
from ..objects.measurements import summarise
from .labelling import Annotations, Labeller


@dataclass
class Summary:
    """What became of each image, by its name."""

    written: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    """Done in an earlier run."""
    kept: list[str] = field(default_factory=list)
    """Their outputs are not as a run left them, so they may hold the user's edits."""
    skipped: dict[str, str] = field(default_factory=dict)
    """With the reason."""
    objects: int | None = None
    tables: list[Path] = field(default_factory=list)


def plan(folder: Path, output: Path, leave_out: Collection[Path] = ()) -> dict[str, Path]:
    """The images to label, by their paths from the folder. Those in `output` are results."""
    images, inside, others = images_in(folder), absolute(output), set(map(absolute, leave_out))
    if output.is_file() or absolute(folder).is_relative_to(inside):
        raise InputError(f"The output must be a folder of its own, not {output}.")
    found = {
        path.relative_to(folder).as_posix(): path
        for path in images
        if not absolute(path.parent).is_relative_to(inside) and absolute(path) not in others
    }
    if not found:
        raise InputError(f"There are no images in {folder}.")
    return found


def label_folder(
    labeller: Labeller,
    images: Mapping[str, Path],
    output: Path,
    *,
    ending: str | None = None,
    annotations: Callable[[str], Annotations] = lambda name: {},
    progress: Progress = silent,
) -> Summary:
    """Write `a.png` as `a.png.labels.tif`, or with another `ending`; a lazy image as OME-Zarr.

    An image is not done again if it, its annotations and the labeller are as they were. No file
    is replaced unless a run wrote it and it has not changed since. A bad image stops no other.
    """
    journal, summary, records = Journal("labelling"), Summary(), {}
    for done, (name, image) in enumerate(images.items()):
        share = part(progress, done / len(images), (done + 1) / len(images))
        share(0.0)
        stem = output / f"{name}.{ending or labeller.result}"
        try:
            outcome, records[name] = _label(
                labeller, image, stem, annotations(name), journal, share
            )
            getattr(summary, outcome).append(name)
        except InputError as error:
            summary.skipped[name] = str(error)
        except MemoryError:
            summary.skipped[name] = "There is not enough memory. Save it as zarr."
    if labeller.result == "objects" and records:
        for title in ("objects", "images"):
            parts = [record.tables[title].assign(image=name) for name, record in records.items()]
            table = pd.concat([at for at in parts if len(at)] or parts[:1], ignore_index=True)
            table.insert(0, "image", table.pop("image"))
            summary.tables.append(_write_table(output, title, table, journal))
        summary.objects = sum(len(record.tables["objects"]) for record in records.values())
    return summary


def _label(
    labeller: Labeller,
    image: Path,
    stem: Path,
    annotations: Annotations,
    journal: Journal,
    progress: Progress,
) -> tuple[str, Record]:
    paths = [Path(f"{stem}{suffix}") for suffix in (".tif", ".ome.zarr")]
    path = next(filter(Path.exists, paths), None)
    key = key_of((labeller.key, absolute(image)), image, *annotations.values())
    is_ours = path is None or _is_ours(path, journal)
    if path and is_ours and (record := journal.get(str(absolute(path)), key)):
        return "unchanged", record
    picture = labeller.read(image)
    if path and not is_ours:
        table = labeller.measure(picture, path) if labeller.result == "objects" else None
    else:
        path = path or paths[picture.is_lazy and labeller.result != "probabilities"]
        make_folder(path.parent)
        table = labeller.write(picture, path, annotations, progress)
    tables = {}
    if table is not None:
        tables = {"objects": table, "images": summarise(table, picture.geometry, picture.shape)}
    record = Record(key, tables, {"stamp": stamp_of(path)})
    if is_ours:
        journal.put(str(absolute(path)), record)
    return "written" if is_ours else "kept", record


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error


def _is_ours(path: Path, journal: Journal) -> bool:
    record = journal.get(str(absolute(path)))
    return record is not None and record.notes.get("stamp") == stamp_of(path)


def _write_table(output: Path, title: str, table: pd.DataFrame, journal: Journal) -> Path:
    """Under a numbered name, if the user has edited the last one."""
    paths = (output / f"{title}{f'-{k}' * (k > 1)}.csv" for k in itertools.count(1))
    path = next(at for at in paths if not at.exists() or _is_ours(at, journal))
    write_table(path, table)
    journal.put(str(absolute(path)), Record("", notes={"stamp": stamp_of(path)}))
    return path
