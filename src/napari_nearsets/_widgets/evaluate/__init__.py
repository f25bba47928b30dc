"""The Evaluate segmentation widget."""
