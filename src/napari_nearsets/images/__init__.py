"""The public helpers for people who write a family of probes."""
