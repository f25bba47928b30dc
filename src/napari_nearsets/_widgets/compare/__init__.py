"""Compare images."""

from .widget import CompareWidget

__all__ = ["CompareWidget"]
