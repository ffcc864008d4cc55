"""Finding the cheapest way to orbit, and writing it as a kOS script."""

from pilotage.ascent.launch import Launch, optimize

__all__ = ["Launch", "optimize"]
