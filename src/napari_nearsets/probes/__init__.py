"""Probes: the functions that describe a tile, in families that share their work."""
