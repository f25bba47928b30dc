"""The controls that the widgets share."""
