"""What broke, and what to fix first: causes, hotspots, actions and the library of bad cases."""
