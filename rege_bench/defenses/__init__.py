"""Node classifiers and their defenses, one a file."""
