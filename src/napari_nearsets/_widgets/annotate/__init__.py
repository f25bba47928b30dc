"""The Annotate widget: scribbles that fill in, and a wand."""
