"""The training loop, the selection rule and adversarial steps."""
