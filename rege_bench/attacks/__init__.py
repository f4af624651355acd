"""Attacks on the structure of a graph, one a file."""
