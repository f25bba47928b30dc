"""The files of microscopes and scanners, each through its own reader in the extra `formats`.

A module has `read`, which gives a `Raster`, or else `scenes`, a context that lists a file's images.
"""
