"""Tracing a torch function into a policy's ONNX graph."""

import io
import warnings
from collections.abc import Callable, Sequence

import onnx
import torch
from torch import Tensor, nn

from pilotage.export import OPSET


class _Greedy(nn.Module):
    def __init__(self, weights: nn.Module, act: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.weights, self.forward = weights, act


def trace(
    weights: nn.Module,
    act: Callable[[Tensor], Tensor],
    example: Tensor,
    dynamic_axes: Sequence[int] = (),
) -> onnx.GraphProto:
    """The graph of `act` on batches like `example`, with `dynamic_axes` of any size."""
    file = io.BytesIO()
    sizes = {0: "batch", **{axis: f"size_{axis}" for axis in dynamic_axes}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Greedy(weights, act).eval(),
            (example,),
            file,
            input_names=["observation"],
            output_names=["action"],
            dynamic_axes={"observation": sizes, "action": {0: "batch"}},
            opset_version=OPSET,
            dynamo=False,  # milliseconds, where the default takes seconds at each validation
        )
    return onnx.load_from_string(file.getvalue()).graph
