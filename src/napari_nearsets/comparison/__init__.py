"""How near two sets of tiles are: the measures, the yes-or-no relations, and `compare`."""
