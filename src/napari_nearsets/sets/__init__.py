"""The sets of the theory: equivalence classes, neighbourhoods and tolerance classes."""
