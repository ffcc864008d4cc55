"""Networks for the local view, with the wide view and without."""

from itertools import chain, pairwise

import torch
from torch import nn

from pilotage_envs.errors import InputError
from pilotage_envs.terrain import vista
from pilotage_envs.terrain.dynamics import MOVES
from pilotage_envs.terrain.observation import A_MOVE, AIM, SHARED, local_size

WIDTH = 32
WIDE = 256


class MoveScorer(nn.Module):
    """Scores every move with the same weights, from its own ray, its neighbours' and all the rays.

    What it learns about one direction then holds for the others. With one output, it is a value.
    """

    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.moves, self.is_value = (shape[0] - SHARED) // A_MOVE, outputs == 1
        if self.moves not in MOVES:
            raise InputError(
                "With world.wide_view=true, set algo.network=pilotage.terrain.network:WideScorer."
            )
        self.whole = nn.Sequential(nn.Linear(shape[0], 2 * WIDTH), nn.ReLU())
        self.context = nn.Linear(2 * WIDTH, WIDTH)
        self.score = nn.Linear(WIDTH, 1)
        if not self.is_value:
            self.rays = nn.Linear(3 * A_MOVE, WIDTH)
            self.mix = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        context = self.context(self.whole(views))
        if self.is_value:
            return self.score(context.relu())
        own = views[:, SHARED:].reshape(-1, self.moves, A_MOVE)
        ring = torch.cat([own[:, -1:], own, own[:, :1]], dim=1)
        rays = self.rays(torch.cat([ring[:, :-2], own, ring[:, 2:]], dim=2))
        return self.score(self.mix(rays + context[:, None]))[..., 0]


class WideScorer(nn.Module):
    """Reads the whole view for a bearing to hold, and scores each move as `MoveScorer` does."""

    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.moves, left = divmod(shape[0] - SHARED - vista.SIZE, A_MOVE + vista.BESIDE)
        if left or self.moves < 4:
            raise InputError(
                "This network needs world.wide_view=true."
                " Without it, set algo.network=pilotage.terrain.network:MoveScorer."
            )
        self.is_value, width = outputs == 1, WIDE // 4
        if self.is_value:
            self.whole = _dense(shape[0], 2 * width, width)
            self.score = nn.Linear(width, 1)
            return
        self.whole = _dense(shape[0], WIDE, WIDE, WIDE // 2)
        self.context, self.bearing = nn.Linear(WIDE // 2, width), nn.Linear(WIDE // 2, 2)
        self.rays = nn.Linear(3 * (A_MOVE + vista.BESIDE), width)
        self.mix = nn.Sequential(nn.ReLU(True), _dense(width, WIDTH))
        self.score = nn.Linear(WIDTH, 1)

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        if self.is_value:
            return self.score(self.whole(views))
        scores = self._scores(views)
        if torch.onnx.is_in_onnx_export():
            # The ground's mirror image is the same problem, so it gives a second opinion.
            order, signs = map(torch.from_numpy, vista.mirror(self.moves))
            turns = [-turn % self.moves for turn in range(self.moves)]
            scores = scores + self._scores(views[:, order] * signs)[:, turns]
        return scores

    def _scores(self, views: torch.Tensor) -> torch.Tensor:
        whole, local = self.whole(views), local_size(self.moves)
        rays = views[:, SHARED:local].reshape(-1, self.moves, A_MOVE)
        beside = views[:, local : -vista.SIZE].reshape(-1, self.moves, vista.BESIDE)
        own = torch.cat([rays, beside], dim=2)
        ring = torch.cat([own[:, -1:], own, own[:, :1]], dim=1)
        seen = self.rays(torch.cat([ring[:, :-2], own, ring[:, 2:]], dim=2))
        scores = self.score(self.mix(seen + self.context(whole)[:, None]))[..., 0]
        bearing = self.bearing(whole)
        return scores + bearing[:, :1] * rays[..., AIM] + bearing[:, 1:] * beside[..., 0]


def _dense(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(*pair), nn.ReLU(True)) for pair in pairwise(widths)]
    return nn.Sequential(*chain(*layers))
