"""The two papers: their published scores, and their tables, figures and claims as measured here."""
