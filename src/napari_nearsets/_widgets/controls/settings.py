"""The settings that several widgets have, so that they read and behave alike in all."""

from qtpy.QtWidgets import QComboBox, QSpinBox

from .basic import choice, optional_box, spin_box

LARGEST_LABEL = 2**31 - 1
_LARGEST_WINDOW, _MOST_LEVELS = 4096, 256


def window_box(value: int | None = None) -> QSpinBox:
    """Without a value, it starts on "automatic", which is 0."""
    help = (
        "The image is cut into square tiles this wide (the window). Small ones keep fine detail; "
        "large ones see more texture, and are quicker."
    )
    if value is None:
        return optional_box(_LARGEST_WINDOW, "automatic", help, " px")
    return spin_box(1, _LARGEST_WINDOW, value, help, " px")


def levels_box(value: int | None = None) -> QSpinBox:
    help = "Into how many steps each probe is cut. More steps give more and smaller classes."
    if value is None:
        return optional_box(_MOST_LEVELS, "automatic", help)
    return spin_box(1, _MOST_LEVELS, value, help)


def label_box() -> QSpinBox:
    help = "One label of the layer, or all that is painted."
    return optional_box(LARGEST_LABEL, "all that is painted", help)


def entropy_choice() -> QComboBox:
    return choice({"Shannon": "shannon", "Pal": "pal"}, "The formula of the NSI.")
