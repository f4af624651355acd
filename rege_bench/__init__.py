"""Robust graph embeddings, with an uncertainty radius for each node."""

__version__ = "0.1.0"
