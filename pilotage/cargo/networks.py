"""Networks for cargo. Both are fully convolutional, so one set of weights plays any grid."""

import torch
from torch import Tensor, nn

from pilotage_envs.cargo.board import BERTHS, CHANNELS, DEMAND, MOVING
from pilotage_envs.cargo.observation import DEMAND_UNIT
from pilotage_envs.errors import InputError

_NEVER = 1e4  # taken from a cell's score to keep it out of a maximum


class BerthNetwork(nn.Module):
    """Convolutions score each berth; an action is worth the best berth that it leads towards.

    A global average cannot tell where things are, and convolutions see only so far. Pooling by
    direction does both jobs at any distance, which is why small grids teach large ones. With one
    output, it is a value.
    """

    DYNAMIC_AXES = (2, 3)
    WIDTH = 16

    def __init__(self, observation_shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        if observation_shape[0] != CHANNELS["berths"]:
            raise InputError("BerthNetwork needs world.observation = berths.")
        self.is_value = outputs == 1
        # The moving cargo is left out, so that scores hold while it travels and it cannot dither.
        gain = torch.ones(1, observation_shape[0], 1, 1)
        gain[:, MOVING], gain[:, DEMAND] = 0, 1 / DEMAND_UNIT
        self.register_buffer("gain", gain)
        self.near = nn.Conv2d(observation_shape[0], self.WIDTH, 3, padding=1)
        self.wider = nn.Conv2d(self.WIDTH, self.WIDTH, 3, padding=1)
        self.score = nn.Conv2d(self.WIDTH, 1, 1)
        self.value = nn.Sequential(
            nn.Conv2d(self.WIDTH, 2 * self.WIDTH, 1), nn.ReLU(), nn.Conv2d(2 * self.WIDTH, 1, 1)
        )
        self.costs = nn.Parameter(torch.zeros(3))  # of a detour, a wrong way and an idle rest

    def forward(self, observation: Tensor) -> Tensor:
        berths = observation[:, BERTHS, None]
        planes = (observation * self.gain).contiguous(memory_format=torch.channels_last)
        # Features live on berths alone, so the empty grid around a map changes nothing.
        features = self.near(planes).relu() * berths
        features = self.wider(features).relu() * berths
        mean = features.sum((2, 3), keepdim=True) / berths.sum((2, 3), keepdim=True).clamp(min=1)
        if self.is_value:
            return self.value(mean).flatten(1)
        advantages = self._pool(self.score(features)[:, 0], berths[:, 0], observation[:, MOVING])
        return self.value(mean).flatten(1) + advantages

    def _pool(self, scores: Tensor, berths: Tensor, moving: Tensor) -> Tensor:
        """From (batch, height, width) to (batch, action)."""
        detour, wrong_way, idle = self.costs.unbind()
        down, right = _offsets(moving.amax(2)), _offsets(moving.amax(1))
        distance = down.abs()[:, :, None] + right.abs()[:, None, :]
        barred = _NEVER * (1 - berths)
        way = (distance + barred).amin((1, 2))
        scores = scores - detour * (distance - way[:, None, None]) - barred
        rows, columns = scores.amax(2), scores.amax(1)
        ways = ((rows, down < 0), (rows, down > 0), (columns, right > 0), (columns, right < 0))
        moves = [torch.where(ahead, best, best - wrong_way).amax(1) for best, ahead in ways]
        here = (scores * (distance == 0)).sum((1, 2))
        return torch.stack([torch.where(way == 0, here, rows.amax(1) - idle), *moves], dim=1)


def _offsets(occupied: Tensor) -> Tensor:
    """Each line's signed distance from the first occupied one. Shapes are (batch, line)."""
    before = (occupied.cumsum(1) == 0).sum(1, keepdim=True)
    return torch.ones_like(occupied).cumsum(1) - 1 - before


class ClassicNetwork(nn.Sequential):
    """The original project's: four convolutions with batch norm and pooling, then an average."""

    DYNAMIC_AXES = (2, 3)

    def __init__(self, observation_shape: tuple[int, ...], outputs: int) -> None:
        widths = (observation_shape[0], 16, 32, 32, outputs)
        super().__init__()
        for layer in range(4):
            self.append(nn.Conv2d(widths[layer], widths[layer + 1], 3, padding=1))
            self.append(nn.BatchNorm2d(widths[layer + 1]))
            self.append(nn.MaxPool2d(2, ceil_mode=True))
            if layer < 3:
                self.append(nn.ReLU())
        self.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten()])
