"""The recipes: `pilotage.worlds.NAME.RECIPE` describes the world NAME."""
