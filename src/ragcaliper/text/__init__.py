"""Sentences, words and numbers in Chinese and English."""
