"""The Evaluate segmentation widget."""

from .widget import EvaluateWidget

__all__ = ["EvaluateWidget"]
