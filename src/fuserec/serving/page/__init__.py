"""The page at `/`: a shop front to try the model on. Its address holds its whole state."""
