name: napari-nearsets
display_name: Near sets
visibility: public
categories: [Annotation, Segmentation, Measurement]
contributions:
  commands:
    - id: napari-nearsets.annotate
      title: Annotate
      python_name: napari_nearsets._widgets.annotate.widget:AnnotateWidget
    - id: napari-nearsets.objects
      title: Objects
      python_name: napari_nearsets._widgets.objects.widget:ObjectsWidget
    - id: napari-nearsets.evaluate
      title: Evaluate segmentation
      python_name: napari_nearsets._widgets.evaluate.widget:EvaluateWidget
    - id: napari-nearsets.compare
      title: Compare images
      python_name: napari_nearsets._widgets.compare.widget:CompareWidget
    - id: napari-nearsets.query
      title: Folder query
      python_name: napari_nearsets._widgets.query.widget:FolderQueryWidget
    - id: napari-nearsets.tolerance
      title: Tolerance classes
      python_name: napari_nearsets._widgets.near_sets.widget:ToleranceClassesEntry
    - id: napari-nearsets.quotient
      title: Quotient set
      python_name: napari_nearsets._widgets.near_sets.widget:QuotientSetEntry
    - id: napari-nearsets.morphology
      title: Perceptual morphology
      python_name: napari_nearsets._widgets.near_sets.widget:MorphologyEntry
    - id: napari-nearsets.probes
      title: Probe maps
      python_name: napari_nearsets._widgets.near_sets.widget:ProbeMapsEntry
    - id: napari-nearsets.sample_nuclei
      title: Nuclei with strokes
      python_name: napari_nearsets._viewer.samples:nuclei
    - id: napari-nearsets.sample_rough_nuclei
      title: Nuclei to proof-read
      python_name: napari_nearsets._viewer.samples:rough_nuclei
    - id: napari-nearsets.sample_changed_nuclei
      title: Nuclei, with simulated changes
      python_name: napari_nearsets._viewer.samples:changed_nuclei
    - id: napari-nearsets.sample_fly_cells
      title: Touching cells with nuclei
      python_name: napari_nearsets._viewer.samples:fly_cells
    - id: napari-nearsets.sample_spots
      title: Nuclei with spots
      python_name: napari_nearsets._viewer.samples:spots
    - id: napari-nearsets.sample_volume
      title: Cell outlines in a z-stack
      python_name: napari_nearsets._viewer.samples:volume
    - id: napari-nearsets.sample_strokes
      title: Photograph with strokes
      python_name: napari_nearsets._viewer.samples:strokes
    - id: napari-nearsets.sample_threshold
      title: Coins with a poor segmentation
      python_name: napari_nearsets._viewer.samples:threshold
    - id: napari-nearsets.sample_photograph
      title: Photograph with a segment
      python_name: napari_nearsets._viewer.samples:photograph
    - id: napari-nearsets.sample_pair
      title: Pair of photographs
      python_name: napari_nearsets._viewer.samples:pair
    - id: napari-nearsets.sample_octagon
      title: Octagon
      python_name: napari_nearsets._viewer.samples:octagon
    - id: napari-nearsets.sample_five_discs
      title: Five discs
      python_name: napari_nearsets._viewer.samples:five_discs
    - id: napari-nearsets.open_image
      title: Open image in true colour…
      python_name: napari_nearsets._viewer.opening:ask_and_open
    - id: napari-nearsets.write_labels
      title: Save labels with their pixel size
      python_name: napari_nearsets._viewer.saving:write_labels_layer
    - id: napari-nearsets.write_outlines
      title: Save labels as outlines
      python_name: napari_nearsets._viewer.saving:write_labels_layer
    - id: napari-nearsets.read
      title: Open an image with its calibration
      python_name: napari_nearsets._viewer.reader:get_reader
  readers:
    - command: napari-nearsets.read
      accepts_directories: true
      filename_patterns: [
        "*.czi", "*.nd2", "*.lif", "*.dcm", "*.dicom", "*.nii", "*.nii.gz",
        "*.mrc", "*.mrcs", "*.map", "*.rec", "*.zarr",
        "*.tif", "*.tiff", "*.btf", "*.tf2", "*.tf8", "*.lsm", "*.svs",
        "*.png", "*.jpg", "*.jpeg", "*.jpe", "*.jfif", "*.bmp", "*.gif", "*.webp",
        "*.heic", "*.heif", "*.avif", "*.jp2", "*.pbm", "*.pgm", "*.ppm",
        "*.zip", "*.roi", "*.geojson",
      ]
  writers:
    - command: napari-nearsets.write_labels
      display_name: labels with their pixel size
      layer_types: [labels]
      # npe2 gives a file to the writer with the longest matching ending.
      filename_extensions: [.labels.tif, .ome.tif, .tif, .tiff]
    - command: napari-nearsets.write_outlines
      display_name: outlines for ImageJ or QuPath
      layer_types: [labels]
      filename_extensions: [.zip, .geojson]
  widgets:
    - {command: napari-nearsets.annotate, display_name: Annotate, tabify: true}
    - {command: napari-nearsets.evaluate, display_name: Evaluate segmentation, tabify: true}
    - {command: napari-nearsets.compare, display_name: Compare images, tabify: true}
    - {command: napari-nearsets.query, display_name: Folder query, tabify: true}
    - {command: napari-nearsets.objects, display_name: Objects, tabify: true}
    - {command: napari-nearsets.tolerance, display_name: Tolerance classes, tabify: true}
    - {command: napari-nearsets.quotient, display_name: Quotient set, tabify: true}
    - {command: napari-nearsets.morphology, display_name: Perceptual morphology, tabify: true}
    - {command: napari-nearsets.probes, display_name: Probe maps, tabify: true}
  sample_data:
    - {command: napari-nearsets.sample_nuclei, key: nuclei, display_name: "Nuclei with strokes"}
    - {command: napari-nearsets.sample_rough_nuclei, key: rough_nuclei, display_name: "Nuclei to proof-read"}
    - {command: napari-nearsets.sample_changed_nuclei, key: changed_nuclei, display_name: "Nuclei, with simulated changes"}
    - {command: napari-nearsets.sample_fly_cells, key: fly_cells, display_name: "Touching cells with nuclei"}
    - {command: napari-nearsets.sample_spots, key: spots, display_name: "Nuclei with spots"}
    - {command: napari-nearsets.sample_volume, key: volume, display_name: "Cell outlines in a z-stack"}
    - {command: napari-nearsets.sample_strokes, key: strokes, display_name: Photograph with strokes}
    - {command: napari-nearsets.sample_threshold, key: threshold, display_name: Coins with a poor segmentation}
    - {command: napari-nearsets.sample_photograph, key: photograph, display_name: Photograph with a segment}
    - {command: napari-nearsets.sample_pair, key: pair, display_name: Pair of photographs}
    - {command: napari-nearsets.sample_octagon, key: octagon, display_name: Octagon}
    - {command: napari-nearsets.sample_five_discs, key: five_discs, display_name: Five discs}
  menus:
    napari/layers/annotate:
      - command: napari-nearsets.annotate
    napari/layers/segment:
      - command: napari-nearsets.tolerance
      - command: napari-nearsets.quotient
      - command: napari-nearsets.morphology
    napari/layers/measure:
      - command: napari-nearsets.objects
      - command: napari-nearsets.evaluate
      - command: napari-nearsets.compare
      - command: napari-nearsets.query
    napari/layers/visualize:
      - command: napari-nearsets.probes
    napari/file/io_utilities:
      - command: napari-nearsets.open_image
