"""Tiles that look alike within ε: neighbourhoods, and tolerance classes as maximal cliques."""
