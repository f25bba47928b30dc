"""The files of microscopes and scanners, each through its own reader in the extra `formats`."""
