"""Evaluate retrieval-augmented generation, in Chinese and English."""
