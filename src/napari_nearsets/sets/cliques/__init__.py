"""Counting, listing and sampling the maximal cliques of a tolerance graph."""
