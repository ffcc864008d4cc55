"""Terrain: walk from point to point across an elevation model."""
