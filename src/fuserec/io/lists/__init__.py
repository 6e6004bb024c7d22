"""Ranked lists that another system made, in the shapes in which systems export them."""
