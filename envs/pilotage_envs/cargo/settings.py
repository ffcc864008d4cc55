"""The cargo world's settings."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pilotage_envs.cargo.maps import MAX_CARGOS, MAX_SIDE
from pilotage_envs.settings import Settings, WorldSettings

STAGES = 3

Side = Annotated[int, Field(ge=2, le=MAX_SIDE)]
Count = Annotated[int, Field(ge=1, le=MAX_CARGOS)]
Cells = Annotated[int, Field(ge=1, le=400)]
Fill = Annotated[float, Field(ge=0.01, le=1)]


class RewardSettings(Settings):
    rules: Literal["detour", "classic"] = "detour"
    """`classic` is the original project's reward, which has no weights and can be farmed."""
    detour: float = Field(default=0.1, gt=0)
    """The cost of each move beyond a cargo's shortest way into the target."""
    idle: float = Field(default=0.2, gt=0)
    """The cost of resting outside the target, or of pushing against the grid's edge."""
    overlap: float = Field(default=0.2, gt=0)
    """The cost of resting on another cargo."""
    finish: float = Field(default=0.2, ge=0)
    """The pay for ending the game."""


class CargoSettings(WorldSettings):
    POLICY_KEYS = ("observation", "turns")

    observation: Literal["berths", "classic"] = "berths"
    """`classic` has three channels: target, moving cargo, other cargos. `berths` adds four."""
    turns: Literal["until_rest", "every_step"] = "until_rest"
    """Whether a cargo moves until it rests inside the target, or the turn passes at every step."""
    reward: RewardSettings = RewardSettings()
    map: Path | None = None
    """A map to play in every episode, in place of generated ones."""
    sides: tuple[Side, Side] = (5, 20)
    """The least and the most rows, and columns, of a generated map."""
    cargos: tuple[Count, Count] = (1, 4)
    """The least and the most cargos."""
    cells: tuple[Cells, Cells] = (1, 6)
    """The least and the most cells of a cargo."""
    fill: tuple[Fill, Fill] = (0.3, 0.8)
    """The least and the most of the target that the cargos fill."""
    irregular: float = Field(default=0.5, ge=0, le=1)
    """The share of targets that are grown at random, not drawn as rectangles."""
    stage: int = Field(default=STAGES - 1, ge=0, lt=STAGES)
    """Earlier stages keep to the lower third, then two thirds, of `cargos` and `fill`."""
    side_cap: Side | None = None
    """Practise on sides up to this, which is cheaper. Evaluation still uses all of `sides`."""
    keep_maps: bool = False
    """Each env replays one map for ever: the designed maps that fit, then generated ones."""
    patience: int = Field(default=25, ge=1, le=10_000)
    """An episode is cut off after this many steps a cargo, plus twice their ways to the target."""

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for name in ("sides", "cargos", "cells", "fill"):
            low, high = getattr(self, name)
            if low > high:
                raise ValueError(f"{name} is [least, most], but {low} is above {high}.")
        return self
