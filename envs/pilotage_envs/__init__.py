"""Pilotage's worlds. Importing this package registers them with Gymnasium."""

import gymnasium

WORLDS = ("Ship", "Terrain", "Cargo", "Ascent", "Lander")

for _name in WORLDS:
    _module = f"pilotage_envs.{_name.lower()}.env"
    gymnasium.register(
        f"{_name}-v0",
        entry_point=f"{_module}:{_name}Env",
        vector_entry_point=f"{_module}:{_name}Batch",
    )
