"""Spectral views, data radii, model radii and conformal intervals."""
