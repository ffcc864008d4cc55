"""Judging ship policies, and routing with them."""
