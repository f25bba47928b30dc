"""Opening one of our widgets from code, just as its menu entry would."""

from typing import Any

from napari import Viewer
from npe2 import PluginManifest

PLUGIN = "napari-nearsets"


def open_widget(viewer: Viewer, command: str) -> Any:
    """Bring the widget of a command in napari.yaml to the front, making it if it is not open.

    napari's own call would title it otherwise than the menu does, and each would then make its own.
    """
    manifest, command = PluginManifest.from_distribution(PLUGIN), f"{PLUGIN}.{command}"
    (offer,) = (entry for entry in manifest.contributions.widgets or [] if entry.command == command)
    titles = [f"{offer.display_name} ({name})" for name in (manifest.display_name, PLUGIN)]
    docked = viewer.window.dock_widgets
    widget: Any = next((docked[title] for title in titles if title in docked), None)
    if widget is None:
        widget = offer.get_callable()(viewer)
        viewer.window.add_dock_widget(widget, name=titles[0], tabify=True)
    widget.parent().show()
    widget.parent().raise_()
    return widget


def retitle(viewer: Viewer, widget: Any, entry: str) -> None:
    """Have a docked widget stand for another menu entry. napari has no public way to do so."""
    docks = viewer.window._wrapped_dock_widgets
    if (dock := widget.parent()) in docks.values():
        title = f"{entry} {dock.name[dock.name.rindex('(') :]}"
        docks[title] = docks.pop(dock.name)
        dock.name = title
        dock.setWindowTitle(title)
        dock.title.title.setText(title)
