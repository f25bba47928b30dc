"""The Folder query widget."""
