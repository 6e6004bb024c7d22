"""All choosing on held-out events: validation splits, early stopping, blends, parts, trees and `tune`."""
