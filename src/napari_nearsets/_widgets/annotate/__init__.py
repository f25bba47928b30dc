"""The Annotate widget: scribbles that fill in, and a wand."""

from .widget import AnnotateWidget

__all__ = ["AnnotateWidget"]
