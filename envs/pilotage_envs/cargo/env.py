"""`Cargo-v0`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from pilotage_envs.batch import Array, Batch, Single, own_keywords
from pilotage_envs.cargo import dynamics, reward
from pilotage_envs.cargo.board import CHANNELS, Board
from pilotage_envs.cargo.generator import Ranges, draw_grids
from pilotage_envs.cargo.maps import CargoMap, designed_maps
from pilotage_envs.cargo.settings import CargoSettings
from pilotage_envs.errors import InputError

_HIGHEST = np.array([1, 1, 1, 1, 255, 255, 255], np.uint8)


class CargoBatch(Batch):
    """Shift rigid cargos until all lie inside the target and none overlap.

    Observation: uint8 (channel, side, side), with the map in the top left corner. The channels are
        the target, the moving cargo and the other cargos. Unless `observation="classic"`, four
        more mark the moving cargo's berths, with each one's overlap, demand and earlier tries.
    Action: 0 rest, 1 up, 2 down, 3 right, 4 left. Resting inside the target passes the turn to the
        next cargo that is outside it or overlaps.
    Reward: costs for detours, for idling and for resting on another cargo; pay for finishing.
    Start: a generated map that has a solution, or the file `map`, or for each env one of `maps`.
    End: terminated when the game is won; truncated when `patience` runs out.

    The other keyword arguments are the fields of `CargoSettings`.
    """

    REWARD_TERMS = reward.TERMS

    def __init__(self, num_envs: int = 1, maps: Sequence[CargoMap] = (), **settings: Any) -> None:
        self.settings = given = CargoSettings.parse(own_keywords(settings))
        self._ranges = ranges = Ranges.of(given)
        if not maps and given.map:
            maps = [CargoMap.read(given.map)]
        shape = np.max([m.grid.shape for m in maps], axis=0) if maps else (ranges.sides[1],) * 2
        highest = _HIGHEST[: CHANNELS[given.observation], None, None] * np.ones(
            tuple(shape), np.uint8
        )
        super().__init__(
            num_envs, spaces.Box(0, highest, dtype=np.uint8), spaces.Discrete(len(dynamics.ACTIONS))
        )
        if maps:
            self._kept = [maps[env % len(maps)] for env in range(num_envs)]
        else:
            designed = designed_maps() if given.keep_maps else []
            self._kept = [m for m in designed if max(m.grid.shape) <= shape[0]][:num_envs]
        self._keeps = bool(maps) or given.keep_maps
        self._grids = np.zeros((num_envs, *shape), np.int8)
        self._shapes = np.zeros((num_envs, 2), np.int64)
        for env, chart in enumerate(self._kept):
            self._shapes[env] = height, width = chart.grid.shape
            self._grids[env, :height, :width] = chart.ranked()
        self.boards = Board.empty(self.observations, *self._room())
        self._scratch = np.zeros((2, np.prod(shape)), np.float32)
        self._rules = dynamics.Rules(
            given.turns == "every_step", given.reward.rules == "classic", given.patience
        )
        self._weights = reward.Weights(**given.reward.model_dump(exclude={"rules"}))

    @property
    def turns(self) -> Array:
        """Which cargo each env's next action moves, as an index into its map's `ids`."""
        return self.boards.game["turn"].copy()

    @property
    def places(self) -> Array:
        """(env, cargo, 2): the row and column of each cargo's top left corner."""
        return np.stack([self.boards.cargos["y"], self.boards.cargos["x"]], axis=-1)

    def _room(self) -> list[int]:
        """The most cargos, cells of a cargo and cells of a target that a game can have."""
        needs = [
            (grid.max(), (grid == 1).sum(), (grid < 0).sum())
            for grid in self._grids[: len(self._kept)]
        ]
        if len(self._kept) < self.num_envs:
            cargos, cells = self._ranges.cargos[1], self._ranges.cells[1]
            area = min(cargos * cells / self._ranges.fill[0] + 1, self._grids[0].size)
            needs.append((cargos, cells, int(area)))
        return np.max(needs, axis=0).tolist()

    def _start(self, which: Array, options: dict[str, Any] | None) -> None:
        if options:
            raise InputError("Cargo takes no reset options. Give `map` when making the world.")
        if self._keeps:
            if (options is not None or not self._started) and (
                count := self.num_envs - len(self._kept)
            ):
                drawn = draw_grids(self._ranges, count, self.np_random)
                self._grids[-count:], self._shapes[-count:] = drawn
            grids, shapes = self._grids[which], self._shapes[which]
        else:
            grids, shapes = draw_grids(self._ranges, len(which), self.np_random)
        dynamics.start(self.boards, which, grids, shapes, self._rules, self._scratch)

    def _advance(self, actions: Array, live: Array) -> None:
        dynamics.advance(
            self.boards,
            actions,
            live,
            self._rules,
            self._weights,
            self._scratch,
            self.terms,
            self.terminated,
            self.truncated,
        )
        self.success[:] = self.terminated

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling parts a view from its array, so join them again."""
        self.__dict__.update(state)
        planes = self.observations.reshape(self.boards.planes.shape)
        self.boards = self.boards._replace(planes=planes)


class CargoEnv(Single):
    """One game at a time. See `CargoBatch`."""

    BATCH = CargoBatch
