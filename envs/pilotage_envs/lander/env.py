"""`Lander-v0`: LunarLander-v3 with shaped rewards."""

from typing import Any

import numpy as np

from pilotage_envs.batch import Array, Batch, Single
from pilotage_envs.lander.dynamics import MAX_STEPS, new_lander
from pilotage_envs.lander.reward import PAD_HALF_WIDTH, TERMS, on_termination, speed_ms
from pilotage_envs.lander.settings import LanderSettings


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
        reward, first = LanderSettings.parse(values).reward, new_lander()
        super().__init__(num_envs, first.observation_space, first.action_space)
        self._landers = [first, *(new_lander() for _ in range(num_envs - 1))]
        self._weights = np.array([[getattr(reward, term, 1.0)] for term in TERMS])
        self._steps = np.zeros(num_envs, int)
        self.touchdown_ms = np.full(num_envs, np.nan)
        """The speed just before first touching the ground, or NaN until then."""
        self.crashed = np.zeros(num_envs, bool)

    def _start(self, which: Array, options: dict[str, Any] | None) -> None:
        for i in which.tolist():
            self._landers[i].np_random = self.np_random
            self.observations[i] = self._landers[i].reset()[0]
        self._steps[which], self.touchdown_ms[which], self.crashed[which] = 0, np.nan, False

    def _advance(self, actions: Array, live: Array) -> None:
        before, seen, terms = self.observations.copy(), self.observations, self.terms
        hull = np.zeros(self.num_envs, bool)
        for i, action in zip(live.nonzero()[0].tolist(), actions[live].tolist(), strict=True):
            lander = self._landers[i]
            seen[i], terms[0, i], ended, _, _ = lander.step(action)
            if ended:
                hull[i], self.terminated[i] = lander.game_over, True
                at_rest = not (lander.game_over or lander.lander.awake)
                terms[2:8, i] = on_termination(seen[i], at_rest)
                self.crashed[i] = not at_rest
                self.success[i] = at_rest and abs(seen[i, 0]) < PAD_HALF_WIDTH
        touched = live & np.isnan(self.touchdown_ms) & (seen[:, 6:].any(axis=1) | hull)
        if touched.any():
            self.touchdown_ms[touched] = speed_ms(before[touched])
            terms[8, touched] = -self.touchdown_ms[touched]
        self._steps += live
        terms[1, live & ~self.terminated] = -1
        terms *= self._weights
        self.truncated[:] = live & (self._steps >= MAX_STEPS)


class LanderEnv(Single):
    """One lander. See `LanderBatch`."""

    BATCH = LanderBatch
