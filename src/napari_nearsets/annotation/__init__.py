"""Turning a click or a few strokes into whole segments."""
