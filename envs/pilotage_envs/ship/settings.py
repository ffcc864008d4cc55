"""The ship world's settings."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from pilotage_envs.settings import Settings, WorldSettings
from pilotage_envs.ship.passages import passage_name

STAGE_REACH_NM = (1000.0, 2500.0, 5000.0, 10_800.0)
"""How far apart the ends of a journey can be at each curriculum stage."""

MAX_JOURNEYS = 1000
"""Fixed journeys. Each goal's signposts take 300 kB."""

Points = Annotated[int, Field(ge=2, le=64)]
Ring = tuple[Annotated[float, Field(gt=0, le=5000)], Annotated[float, Field(gt=0, le=180)]]


class Reward(Settings):
    """The weight of each reward term. None of them changes the cost that a route is judged by."""

    progress: float = 1.2
    """For each hour that the step takes off the calm passage along the chart."""
    time: float = 1.0
    """Against each hour under way."""
    weather: float = 1.0
    """Against the cost of waves over 4 m."""
    collision: float = 2.0
    """Against a move that land blocks."""
    milestone: float = 0.25
    """For first passing each quarter of the way."""
    goal: float = 1.0
    """For arriving."""
    fuel: float = 1.0
    """Against the cost of fuel."""


class Lookout(Settings):
    """What the ship sees."""

    rings: tuple[Ring, ...] = Field(
        default=(
            (60, 90),
            (150, 75),
            (280, 62),
            (470, 50),
            (740, 42),
            (1120, 32),
        ),
        min_length=1,
        max_length=32,
    )
    """Arcs ahead where the weather is sampled: (range in nautical miles, degrees to each side)."""
    ring_points: Points | tuple[Points, ...] = 8
    """Samples along each arc: one number for all, or one for each."""
    view: Literal["navigator", "classic"] = "navigator"
    """Classic is only the present waves on rings about north, two distances and the bearing."""
    weather: bool = True
    """Whether the rings show anything."""
    foresight: bool = True
    """Whether they show the hour when the ship would be there, and not the present one."""
    land: bool = True
    """Whether the ship senses the land nearby."""
    trials: bool = False
    """Whether it also sees what the forecast says of 63 trial tracks to the goal. That is slow."""

    @property
    def counts(self) -> tuple[int, ...]:
        each = self.ring_points
        return (each,) * len(self.rings) if isinstance(each, int) else each

    @model_validator(mode="after")
    def _a_count_a_ring(self) -> Self:
        if len(self.counts) != len(self.rings):
            raise ValueError(f"ring_points needs one number, or {len(self.rings)}")
        return self


class ShipSettings(WorldSettings):
    POLICY_KEYS = (
        "lookout",
        "max_turn_deg",
        "chart",
        "heading",
        "steps",
        "throttle",
        "fuel_weight",
    )

    speed_kn: float = Field(default=14.0, ge=1, le=60)
    """Speed in a calm."""
    speed_spread: float = Field(default=1.0, ge=1, le=4)
    """Each journey's speed is between `speed_kn` divided and multiplied by this."""
    wave_limit_m: float | None = Field(default=None, ge=1, le=16)
    """The highest wave that the ship should meet. Higher ones are made very dear."""
    land: Path | None = None
    """A vector file of land polygons, in place of Natural Earth's."""
    closed: tuple[str, ...] = ()
    """Passages that cannot be used, such as suez and panama."""
    forecasts: tuple[Path, ...] = ()
    """GRIB or NetCDF files to sail in, played forth and back, in place of simulated weather."""
    weather_seed: int = Field(default=0, ge=0)
    """Which simulated weather. Validation and test cases bring their own."""
    weather_days: int = Field(default=16, ge=8, le=400)
    """How long it runs before it repeats. Beyond 16 days it outgrows the processor's caches."""
    weather_frozen: bool = False
    """Whether the training weather stays as it is at its first hour."""
    forecast_error_nm: float = Field(default=0.0, ge=0, le=1000)
    """How far the lookout misplaces the weather, for each day that it looks ahead."""
    journeys: int | None = Field(default=None, ge=1, le=MAX_JOURNEYS)
    """Train on only this many random journeys, and not on ever new ones."""
    journeys_seed: int = Field(default=0, ge=0)
    """Which those are."""
    journeys_file: Path | None = None
    """Train on only the journeys of this CSV file."""
    stage: int = Field(default=len(STAGE_REACH_NM) - 1, ge=0, lt=len(STAGE_REACH_NM))
    """The curriculum stage: journeys of up to 1,000, 2,500 and 5,000 nautical miles, then all."""
    max_turn_deg: float = Field(default=90.0, gt=0, le=180)
    """How far from the chart's course an action of ±1 steers."""
    chart: bool = True
    """Without it, the course and the distance to go are the great circle's, over land or not."""
    heading: Literal["course", "bearing", "half_bearing"] = "course"
    """A turn from the course; or π tanh(action) plus the goal's bearing, or plus half of it."""
    steps: Literal["miles", "degrees"] = "miles"
    """A step is 60 nautical miles, or 1° on a flat map of latitude and longitude."""
    throttle: float = Field(default=0.0, ge=0, le=0.75)
    """If not 0, a second action changes the speed by up to this share."""
    fuel_weight: float = Field(default=0.0, ge=0, le=100)
    """The cost of an hour's fuel at `speed_kn`. It grows with the cube of the speed."""
    lookout: Lookout = Lookout()
    reward: Reward = Reward()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.chart and (self.heading, self.steps) != ("course", "miles"):
            raise ValueError("Another world.heading or world.steps needs world.chart=false.")
        lookout = self.lookout
        sees_ahead = lookout.view == "navigator" and lookout.weather and lookout.foresight
        if lookout.trials and not (self.chart and sees_ahead and not self.forecast_error_nm):
            raise ValueError("world.lookout.trials needs the chart, and the forecast as it is.")
        if self.journeys and self.journeys_file:
            raise ValueError("Give world.journeys or world.journeys_file, not both.")
        return self

    @field_validator("closed", mode="before")
    @classmethod
    def _passages(cls, names: object) -> object:
        names = names.split(",") if isinstance(names, str) else names
        if not isinstance(names, list | tuple | set):
            return names
        return tuple(sorted({passage_name(str(name)) for name in names}))
