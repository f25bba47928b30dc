"""Between napari and the core: layers as arrays and back, clicks, edits and background jobs."""
