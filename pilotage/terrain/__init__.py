"""Routes across terrain. `pilotage.terrain.routing.route` is `pilotage terrain route`."""
