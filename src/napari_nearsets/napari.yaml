name: napari-nearsets
