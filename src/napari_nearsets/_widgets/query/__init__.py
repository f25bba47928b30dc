"""The Folder query widget."""

from .widget import FolderQueryWidget

__all__ = ["FolderQueryWidget"]
