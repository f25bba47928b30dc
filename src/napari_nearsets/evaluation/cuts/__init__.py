"""Cuts through a map of what stands out, by which the F1 of a segmentation is estimated."""
