"""A run as a value: its samples and scores, what produced them, their summary and their export."""
