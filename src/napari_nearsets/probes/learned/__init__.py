"""Probes from a pretrained network. Only `network` imports torch, and only when it is used."""
