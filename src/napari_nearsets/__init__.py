"""Near-set image analysis: annotate, evaluate and compare images by what looks alike."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that napari starts no slower.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
