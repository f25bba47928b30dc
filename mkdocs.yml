site_name: napari-nearsets
theme: readthedocs
markdown_extensions: [tables, fenced_code]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
hooks: [scripts/reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            show_source: false
            show_root_heading: true
            show_root_full_path: false
nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - Tasks:
      - Annotating: annotate.md
      - Measuring objects: objects.md
      - Cells, spots and tracks: assays.md
      - Evaluating segmentations: evaluate.md
      - Comparing images: compare.md
      - Searching a folder: query.md
      - The near-set tools: explore.md
  - Guides:
      - Your images: images.md
      - Projects and folder runs: project.md
      - The ideas: ideas.md
      - The sources' figures: sources.md
      - Learned probes: learned.md
      - Writing a probe: writing-a-probe.md
  - Reference:
      - Python and the command: api.md
      - Definitions: definitions.md
      - Methods: methods.md
      - Stored formats: formats.md
      - Benchmarks: benchmarks.md
