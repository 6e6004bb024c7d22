"""The tests that every model has to pass."""
