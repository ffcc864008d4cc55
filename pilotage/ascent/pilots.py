"""Policies as pilots, and programmes as policies."""

from typing import TYPE_CHECKING

import numpy as np

from pilotage.policy import Policy
from pilotage_envs.ascent.env import MIDDLE_PITCH, PITCH_REACH, STEPS_PER_UNIT, TELEMETRY, observe
from pilotage_envs.ascent.flight import Flight, fly_pilot
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.orbit import Record
from pilotage_envs.ascent.programme import Programme
from pilotage_envs.ascent.state import MAX_CLIMB_STEPS

if TYPE_CHECKING:
    import onnx


def fly_policy(mission: Mission, policy: Policy, thrust: float = 1.0) -> Flight:
    observation = np.zeros(len(TELEMETRY), np.float32)

    def pilot(ship: Record) -> float:
        observe(mission.world, ship, observation)
        action = float(np.nan_to_num(policy.act(observation)[0]))
        return MIDDLE_PITCH + PITCH_REACH * min(max(action, -1), 1)

    return fly_pilot(mission, pilot, thrust)


def programme_graph(mission: Mission, programme: Programme) -> onnx.GraphProto:
    """A policy that reads only the clock, and looks up the programme's pitch for that step."""
    import onnx

    ends = np.arange(1, MAX_CLIMB_STEPS + 2) * mission.world["interval"]
    actions = (programme.pitch(ends) - MIDDLE_PITCH) / PITCH_REACH
    graph = onnx.parser.parse_graph(f"""
        programme (float[batch, {len(TELEMETRY)}] observation) => (float[batch, 1] action)
        <int64 column = {{{TELEMETRY.index("time")}}}, float scale = {{{STEPS_PER_UNIT}}},
         float first = {{0}}, float last = {{{MAX_CLIMB_STEPS}}}>
        {{
            time = Gather<axis = 1>(observation, column)
            steps = Mul(time, scale)
            bounded = Clip(steps, first, last)
            row = Cast<to = {onnx.TensorProto.INT64}>(bounded)
            action = Gather(actions, row)
        }}""")
    graph.initializer.append(onnx.numpy_helper.from_array(np.float32(actions[:, None]), "actions"))
    return graph
