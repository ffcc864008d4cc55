"""Turning an ONNX graph into a policy file."""

import copy
import json
from typing import Any

import onnx
from gymnasium.spaces import Discrete

from pilotage.policy import FORMAT, UNSEALED, bounds_of, seal
from pilotage_envs.settings import WorldSettings

OPSET = 17


def _cast(graph: onnx.GraphProto, kind: int) -> onnx.GraphProto:
    if graph.output[0].type.tensor_type.elem_type == kind:
        return graph
    graph = copy.deepcopy(graph)
    action = graph.output[0]
    graph.node.append(onnx.helper.make_node("Cast", [action.name], ["typed"], to=kind))
    action.name, action.type.tensor_type.elem_type = "typed", kind
    return graph


def policy_file(
    graph: onnx.GraphProto,
    world: str,
    settings: WorldSettings,
    spaces: tuple[Any, Any] | None = None,
) -> bytes:
    """The bytes of a policy. `graph` maps a float32 batch named `observation` to its actions.

    `spaces`, of observations and of actions, are for a world whose settings do not tell them.
    """
    if spaces:
        graph = _cast(graph, onnx.helper.np_dtype_to_tensor_dtype(spaces[1].dtype))
    model = onnx.helper.make_model_gen_version(
        graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)], producer_name="pilotage"
    )
    about = {"format": FORMAT, "world": world, "settings": settings.policy_settings()}
    if spaces:
        states = bounds_of(spaces[0]) if isinstance(spaces[0], Discrete) else None
        about |= {"states": states, "actions": bounds_of(spaces[1])}
    onnx.helper.set_model_props(
        model, {"pilotage": json.dumps(about), "checksum": UNSEALED.decode()}
    )
    return seal(model.SerializeToString())
