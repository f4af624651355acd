"""The answers for a user's own graph, and the files that hold them."""
