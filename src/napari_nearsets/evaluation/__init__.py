"""Scoring segmentations, with or without references, and making candidates to score."""
