"""A network for the local view."""

import torch
from torch import nn

from pilotage_envs.terrain.observation import A_MOVE, SHARED

WIDTH = 32


class MoveScorer(nn.Module):
    """Scores every move with the same weights, from its own ray, its neighbours' and all the rays.

    What it learns about one direction then holds for the others. With one output, it is a value.
    """

    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.moves, self.is_value = (shape[0] - SHARED) // A_MOVE, outputs == 1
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
