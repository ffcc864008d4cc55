"""Judging ship policies, and routing with them."""

from pilotage.ship.navigator import Navigator, route, steer
from pilotage.ship.planning import Route
from pilotage.ship.steering import Heading

__all__ = ["Heading", "Navigator", "Route", "route", "steer"]
