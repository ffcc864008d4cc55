"""Runs: training and searching, and the folders that hold them."""
