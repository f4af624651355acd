"""Networks, and the sparse operators that they run on."""
