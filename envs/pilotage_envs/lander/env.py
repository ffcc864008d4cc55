"""`Lander-v0`: LunarLander-v3 with shaped rewards."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from pilotage_envs.batch import Array, Batch, Single, own_keywords
from pilotage_envs.lander.dynamics import ACTIONS, MAX_STEPS
from pilotage_envs.lander.flight import Flight
from pilotage_envs.lander.reward import TERMS, on_termination
from pilotage_envs.lander.settings import LanderSettings

_STOCK, _STEP, _IMPACT = map(TERMS.index, ("stock", "step", "impact"))
_ENDING = slice(TERMS.index("centre"), TERMS.index("landed") + 1)


class LanderBatch(Batch):
    """Landers that each come down on a pad. Keywords are `LanderSettings`.

    ## Action, observation and start
    Those of LunarLander-v3: four engine choices, and eight numbers.

    ## Reward
    LunarLander's own, as the term `stock`, plus the weighted terms of `settings.Reward`.

    ## End
    Terminated by a crash, by leaving the screen or by coming to rest; truncated after 1,000 steps.
    Success is to come to rest on the pad.
    """

    REWARD_TERMS = TERMS

    def __init__(self, num_envs: int = 1, **values: Any) -> None:
        reward, first = LanderSettings.parse(own_keywords(values)).reward, Flight()
        super().__init__(num_envs, first.lander.observation_space, Discrete(ACTIONS))
        self._flights = [first, *(Flight() for _ in range(num_envs - 1))]
        self._weights = np.array([[getattr(reward, term, 1.0)] for term in TERMS])

    def _start(self, which: Array, options: dict[str, Any] | None) -> None:
        for i in which.tolist():
            self.observations[i] = self._flights[i].start(self.np_random)

    def _advance(self, actions: Array, live: Array) -> None:
        seen, terms, stock = self.observations, self.terms, self.terms[_STOCK]
        for i, action in zip(live.nonzero()[0].tolist(), actions[live].tolist(), strict=True):
            flight = self._flights[i]
            stock[i] = flight.step(action)
            seen[i] = flight.observation
            if flight.touched:
                terms[_IMPACT, i] = -(flight.touchdown_ms or 0.0)
            if flight.terminated:
                terms[_ENDING, i] = on_termination(flight.observation, flight.at_rest)
                self.terminated[i], self.success[i] = True, flight.on_pad
            if flight.steps >= MAX_STEPS:
                self.truncated[i] = True
        terms[_STEP, live & ~self.terminated] = -1
        terms *= self._weights


class LanderEnv(Single):
    """One lander. See `LanderBatch`."""

    BATCH = LanderBatch
