"""Tasks split the data, hide the answers and score."""
