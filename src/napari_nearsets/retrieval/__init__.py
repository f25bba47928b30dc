"""Searching a folder of images: its index, and the rankings that the index serves."""
