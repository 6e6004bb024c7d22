"""The one training loop. Only `method` and `run` load without torch."""
