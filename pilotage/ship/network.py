"""An actor and a critic for ships that see trial tracks."""

import torch
from torch import Tensor, nn

from pilotage_envs.errors import InputError
from pilotage_envs.ship.fan import A_TRIAL, DETOUR, INSTRUMENTS, OPEN, TRIALS, TURN, UNIT_NM

_PARTS = A_TRIAL - DETOUR
_FIRST_DOUBT_NM = 25.0
"""Before any learning, a trial that is this much dearer counts e times less."""
_HASTE = 5.0
"""Adam moves every weight at the same pace, and a few of these have much further to go."""
_WIDTH = 64


class _Weigher(nn.Module):
    """Learns what each part of a trial's cost is worth, and weighs the trials by their totals."""

    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.plain = shape[0] - A_TRIAL * len(TRIALS)
        if self.plain < INSTRUMENTS or outputs != 1:
            raise InputError("This network needs world.lookout.trials=true, and no throttle.")
        self.worth = nn.Parameter(torch.zeros(_PARTS))
        self.liking = nn.Parameter(torch.zeros(len(TRIALS)))
        self.situation = nn.Linear(INSTRUMENTS, _PARTS, bias=False)
        self.rest = nn.Sequential(
            nn.Linear(self.plain + _PARTS, _WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, 1),
        )
        for part in (self.situation.weight, *self.rest[-1].parameters()):
            nn.init.zeros_(part)

    def weigh(self, seen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The trials' mean turn and mean costs, by weight, and what all else adds."""
        plain = seen[:, : self.plain]
        trials = seen[:, self.plain :].reshape(-1, len(TRIALS), A_TRIAL)
        chart, others = trials[:, 0, DETOUR:], trials[:, 1:]  # their costs are over the chart's
        worth = (_HASTE * self.worth + self.situation(plain[:, -INSTRUMENTS:])).exp()
        dearer = (others[..., DETOUR:] * worth[:, None]).sum(2) * (UNIT_NM / _FIRST_DOUBT_NM)
        dearer = nn.functional.pad(dearer + 1e4 * (1 - others[..., OPEN]), (1, 0))
        weights = (self.liking - dearer).softmax(dim=1)
        mean = (weights[:, 1:, None] * others).sum(1)
        costs = chart + mean[:, DETOUR:]
        return mean[:, TURN, None], costs, self.rest(torch.cat([plain, (4 * costs).tanh()], dim=1))


class TrialHelm(_Weigher):
    def forward(self, seen: Tensor) -> Tensor:
        turn, _, rest = self.weigh(seen)
        return turn + 0.1 * rest


class TrialValue(_Weigher):
    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__(shape, outputs)
        self.price = nn.Parameter(torch.zeros(_PARTS, 1))

    def forward(self, seen: Tensor) -> Tensor:
        _, costs, rest = self.weigh(seen)
        return rest + _HASTE * costs @ self.price
