"""Which column holds what, where the user has not said. Each guess is held against the values."""
