"""Validation, and the weights that join vectors, item-item scores and popularity into one scorer."""
