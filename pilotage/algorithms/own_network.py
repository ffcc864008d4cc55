"""Trying a user's network before any training: it must come out of a policy file unchanged."""

from typing import Any

import numpy as np
import torch

from pilotage.algorithms.tracing import trace
from pilotage.environments import some_observations
from pilotage.export import policy_file
from pilotage.job import Job
from pilotage.policy import Policy
from pilotage_envs.errors import InputError


def check_network(kind: Any, job: Job, observation: Any, action: Any) -> None:
    """A trace keeps one batch's sizes and branches, so single observations show up either."""
    name, seen = job.algo.network, some_observations(job)
    try:
        spaces = {"observation_space": observation, "action_space": action}
        module = kind(**spaces, model_config={"settings": job.algo}).eval()
        torch.nn.utils.parameters_to_vector(module.net.parameters())  # a lazy layer has none yet
        axes = getattr(module.net, "DYNAMIC_AXES", ())
        graph = trace(module, module.outputs, torch.from_numpy(seen), axes)
        policy = Policy(policy_file(graph, job.recipe.name, job.world))
        exported = np.array([policy.act(one) for one in seen])
        with torch.no_grad():
            own = torch.cat([*map(module.outputs, torch.from_numpy(seen).split(1))]).numpy()
    except Exception as error:  # the user's code, torch and onnxruntime raise many kinds
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{name} cannot be saved as a policy: {cause}") from error
    if exported.shape != own.shape or abs(exported - own).max() > 1e-3 * abs(own).max() + 1e-6:
        raise InputError(
            f"{name} acts otherwise once saved as a policy. Its forward must not branch on a"
            " tensor's values, draw random numbers, use NumPy or take len() of the batch."
        )
