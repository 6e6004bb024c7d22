"""Choosing an epoch and settings on held-out data."""
