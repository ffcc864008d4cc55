"""Cargo: shift rigid cargos across a grid until all lie inside the target and none overlap."""
