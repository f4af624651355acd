"""`defense=auto`: cheap experts, blended on held-out labels. Start reading at `method.py`."""
