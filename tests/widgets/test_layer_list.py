"""The user's selection outlasts our layers, both in napari's model and in its list on screen."""

import numpy as np
from napari._qt.containers._base_item_model import ItemRole

from napari_nearsets._viewer.layer_list import keeping_selection, remove_layers


def selected_on_screen(viewer):
    return {index.data(ItemRole) for index in viewer.window._qt_viewer.layers.selectedIndexes()}


def test_the_selection_stays_through_random_changes_and_nobody_is_told(viewer):
    rng, told = np.random.default_rng(0), []
    layers = viewer.layers
    layers.selection = chosen = viewer.add_image(np.zeros((3, 4, 4)), channel_axis=0)
    layers.selection.events.changed.connect(lambda event: told.append(event))
    for step in range(24):
        with keeping_selection(viewer):
            if step % 4 == 0:
                added = viewer.add_image(np.zeros((4, 4)))
            else:
                layers.move(*rng.integers(len(layers), size=2).tolist())
        if step % 8 == 7:
            remove_layers(viewer, [added])
        assert set(layers.selection) == selected_on_screen(viewer) == set(chosen)
    assert not told


def test_a_real_change_of_the_selection_is_told(viewer):
    with keeping_selection(viewer):
        first = viewer.add_image(np.zeros((4, 4)))
    assert selected_on_screen(viewer) == {first}
    viewer.layers.selection = first, (second := viewer.add_image(np.zeros((4, 4))))
    remove_layers(viewer, [first])
    controls = viewer.window._qt_viewer.controls
    assert selected_on_screen(viewer) == {second}
    assert controls.currentWidget() is controls.widgets[second]
