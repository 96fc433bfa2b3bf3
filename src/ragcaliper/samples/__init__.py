"""Samples and their scores, and the reader that makes samples from files and tables."""
