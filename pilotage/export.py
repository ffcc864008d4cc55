"""Turning an ONNX graph into a policy file."""

import json

import onnx

from pilotage.policy import FORMAT, UNSEALED, seal
from pilotage_envs.settings import WorldSettings

OPSET = 17


def policy_file(graph: onnx.GraphProto, world: str, settings: WorldSettings) -> bytes:
    """The bytes of a policy. `graph` maps a float32 batch named `observation` to its actions."""
    model = onnx.helper.make_model_gen_version(
        graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)], producer_name="pilotage"
    )
    about = {"format": FORMAT, "world": world, "settings": settings.policy_settings()}
    onnx.helper.set_model_props(
        model, {"pilotage": json.dumps(about), "checksum": UNSEALED.decode()}
    )
    return seal(model.SerializeToString())
