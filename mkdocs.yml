site_name: napari-nearsets
theme: readthedocs
markdown_extensions: [tables, fenced_code]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
nav:
  - Start: index.md
  - Walk-throughs:
      - The near-set tools: explore.md
      - Annotate: annotate.md
      - Count, measure and correct: objects.md
      - From objects to answers: assays.md
      - Evaluate: evaluate.md
      - Compare: compare.md
      - Query a folder: query.md
  - Guides:
      - The ideas: ideas.md
      - The sources' figures: sources.md
      - Probes, tile size and ε: choosing.md
      - Your images: images.md
      - Learned probes: learned.md
      - Writing a probe: writing-a-probe.md
  - Reference:
      - Python: api.md
      - Command: command.md
      - Definitions: definitions.md
      - Projects: project.md
      - The classifier file: classifier-file.md
  - Methods:
      - Annotation: methods/annotation.md
      - Objects: methods/objects.md
      - Evaluation: methods/evaluation.md
      - Tolerance classes: methods/tolerance.md
      - Retrieval: methods/retrieval.md
  - Benchmarks:
      - Machine and data: benchmarks/index.md
      - Micrographs: benchmarks/micrographs.md
      - Time, memory and stalls: benchmarks/everything.md
      - Annotating photographs: benchmarks/annotation.md
      - Evaluating photographs: benchmarks/evaluation.md
      - Comparison: benchmarks/comparison.md
      - Retrieval: benchmarks/retrieval.md
      - Describing and limits: benchmarks/description.md
      - Reading files: benchmarks/reading.md
      - Learned probes: benchmarks/learned.md
  - Architecture: architecture.md
