"""Live traffic: traces in, scores in the background, metrics and alerts out."""
