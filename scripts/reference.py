"""A hook for MkDocs, which lists every public name on the page of the reference."""

import napari_nearsets


def on_page_markdown(markdown, **_):
    entries = (f"::: napari_nearsets.{name}" for name in napari_nearsets.__all__)
    return markdown.replace("<!-- every public name -->", "\n\n".join(entries))
