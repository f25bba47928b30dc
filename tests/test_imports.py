import ast
import graphlib
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest
from npe2 import PluginManifest

import napari_nearsets as ns

PACKAGE = Path(ns.__file__).parent
ORDER = [
    "core",
    "images",
    "io",
    "probes",
    "sets",
    "objects",
    "describing",
    "annotation",
    "evaluation",
    "comparison",
    "folders",
    "retrieval",
    "_viewer",
    "_widgets",
    "cli",
]
INTERFACE = {"napari", "qtpy", "magicgui", "superqt", "pyqtgraph"}


def imports_of(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way_and_only_the_interface_knows_napari():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        may_show = own in ("_viewer", "_widgets") or path == PACKAGE / "cli" / "gui.py"
        for top, *rest in imports_of(path):
            if top == PACKAGE.name:
                assert ORDER.index(rest[0]) <= ORDER.index(own), (path, rest)
                assert may_show or not rest[0].startswith("_"), (path, rest)
            else:
                assert may_show or top not in INTERFACE, (path, top)


def test_no_files_import_each_other_in_a_circle():
    """Imports within functions and those for types alone count too."""
    files = {
        path.relative_to(PACKAGE.parent).with_suffix("").parts: path
        for path in PACKAGE.rglob("*.py")
    }

    def file_of(name):
        """Of `package.module.thing`, the longest beginning that is a file."""
        starts = (tuple(name[:length]) for length in range(len(name), 0, -1))
        candidates = (each for start in starts for each in (start, (*start, "__init__")))
        return next(filter(files.__contains__, candidates), None)

    imported = {name: set(map(file_of, imports_of(path))) - {None} for name, path in files.items()}
    assert sum(map(len, imported.values())) > len(files)
    graphlib.TopologicalSorter(imported).prepare()  # It raises a CycleError that names the files.


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import napari_nearsets, napari_nearsets.cli", "napari qtpy numba numpy"),
        (
            "import napari_nearsets as ns; [getattr(ns, name) for name in ns.__all__]",
            "napari qtpy pynndescent torch distributed",
        ),
    ],
)
def test_nothing_heavy_loads_before_it_is_needed(code, unwanted):
    report = f"{code}; import sys; print(*set({unwanted.split()}) & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", report], text=True).split() == []


def test_the_manifest_is_valid_and_all_its_commands_import():
    manifest = PluginManifest.from_distribution("napari-nearsets")
    manifest.validate_imports()
    assert len(manifest.contributions.widgets) == 9
