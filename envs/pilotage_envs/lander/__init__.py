"""Gymnasium's Lunar Lander, with reward shaping that can be searched."""
