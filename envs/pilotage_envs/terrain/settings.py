"""The terrain world's settings."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import pydantic
from pydantic import Field

from pilotage_envs.files import as_list
from pilotage_envs.settings import Settings, WorldSettings

CLASSIC = {"moves": 4, "slip": 0.5, "deadly_edges": True, "max_slope_deg": 90, "allow_water": True}
"""What `cost="classic"` changes, unless it is set too."""


class Reward(Settings):
    """The weight of each term. None of them changes what a route costs."""

    cost: float = Field(default=1.0, gt=0)
    """Charged for each unit of cost. For walkers the unit is the cost of one level cell."""
    progress: float = Field(default=0.0, ge=0)
    """Paid for getting nearer to the next point, times the cost of as much level ground."""
    guide: float = Field(default=0.0, ge=0)
    """Paid for each unit by which a move lowers the exact cost to go. A table is not paid."""
    checkpoint: float = Field(default=100.0, ge=0)
    """Paid once for each point before the last, in order."""
    summit: float = Field(default=100.0, ge=0)
    """Paid at the last point."""
    blocked: float = Field(default=1.0, gt=0)
    """Charged for a move into a barrier, which leaves the walker in place."""
    edge: float = Field(default=100.0, ge=0)
    """Charged for stepping on a deadly edge."""
    revisit: float = Field(default=0.0, ge=0)
    """Charged for a return to a recent cell. A table has no memory, and is not charged."""


class ClassicCost(Settings):
    """A move costs (|rise in metres| + `base_m`) times `up` or `down`."""

    base_m: float = Field(default=1.0, gt=0)
    up: float = Field(default=0.001, gt=0)
    """For going up, or staying level."""
    down: float = Field(default=0.01, gt=0)


class TerrainSettings(WorldSettings):
    POLICY_KEYS: ClassVar[tuple[str, ...]] = ("view", "wide_view", "cost", "moves")

    dem: Path | None = None
    """Any raster that rasterio reads. Without one: `landscape`, or else the sample."""
    landscape: int | None = Field(default=None, ge=0)
    """The seed of a generated landscape."""
    scenery: Literal["hills", "varied"] = "hills"
    """What is generated. `varied` adds river valleys, fjords, and cells of many shapes."""
    crs: str | None = None
    """The raster's coordinate system, where it states none or a wrong one."""
    height_unit: str | None = None
    """The unit of the raster's heights (m, ft, ...), where it states none or a wrong one."""
    points: Path | None = None
    """A file with the start, any checkpoints and the goal, in order."""
    places: tuple[tuple[float, float], ...] = ()
    """The same as (lat, lon) pairs. With neither, each episode draws a start and a goal."""
    points_crs: str | None = None
    """The coordinate system of `points`, where the file states none."""
    avoid: tuple[Path, ...] = ()
    """One or more vector files of areas and lines that are barriers."""

    cost: Literal["tobler", "minetti", "classic"] = "tobler"
    """Hours of hiking, kJ per kg of body mass, or the score of `classic`."""
    classic: ClassicCost = ClassicCost()
    moves: Literal[4, 8, 16] = 8
    max_slope_deg: float = Field(default=45.0, gt=0, le=90)
    """Steeper ground, and steeper moves, are barriers."""
    allow_water: bool = False
    """Whether large, exactly flat areas may be crossed."""
    slip: float = Field(default=0.0, ge=0, le=1)
    """A move becomes a fall down the aspect with probability slip × (slope / 90°) ^ slip_power."""
    slip_power: float = Field(default=10.0, gt=0)
    deadly_edges: bool = False
    """Whether the outermost cells end the episode."""

    view: Literal["local", "cell"] = "local"
    """What is observed: the ground nearby, or (leg, row, column) for a table."""
    wide_view: bool = False
    """Whether the local view also has a blurred view of the ground far around."""
    journey_cells: int = Field(default=100, ge=2)
    """The longest straight distance of a drawn journey. The shortest is a fifth of it."""
    patience: float = Field(default=4.0, ge=1)
    """An episode times out after 100 moves plus this many for each cell of straight distance.
    Between fixed points it has at least twice the moves of the cheapest route."""
    renew_steps: int | None = Field(default=None, ge=1)
    """After this many steps of a batch, drawn journeys time out and the next are on a new
    landscape, or on a raster to new goals for `reward.guide`."""
    reward: Reward = Reward()

    @pydantic.field_validator("avoid", mode="before")
    @classmethod
    def _any_number_of_files(cls, given: Any) -> Any:
        return tuple(as_list(given))

    @pydantic.field_validator("crs", "points_crs", mode="before")
    @classmethod
    def _crs_as_text(cls, given: Any) -> Any:
        """An EPSG number, or the object of rasterio or pyproj."""
        return given if given is None else str(given)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_classic_rules(cls, values: Any) -> Any:
        is_classic = isinstance(values, dict) and values.get("cost") == "classic"
        return {**CLASSIC, **values} if is_classic else values

    @pydantic.model_validator(mode="after")
    def _one_journey(self) -> Self:
        if self.points and self.places:
            raise ValueError("Give the points as a file or as places, not both.")
        return self

    def policy_settings(self) -> dict[str, Any]:
        """A table belongs to one journey on one ground, so it records all but the reward."""
        if self.view == "cell":
            return self.model_dump(mode="json", exclude={"reward"})
        return super().policy_settings()
