"""Judges find claims, evidence and relevance in text."""
