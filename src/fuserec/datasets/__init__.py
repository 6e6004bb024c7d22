"""Public benchmarks, their downloads, and synthetic logs."""
