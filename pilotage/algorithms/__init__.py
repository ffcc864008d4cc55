"""The algorithms that work on any world."""
