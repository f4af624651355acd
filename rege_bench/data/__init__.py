"""Published graphs, generated graphs, users' files, and their splits."""
