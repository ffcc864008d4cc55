"""A trained policy: one ONNX file, run without Ray or torch."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from pilotage.config import moved_files
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.settings import WorldSettings

# onnxruntime reports to Microsoft unless told otherwise before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

onnxruntime.disable_telemetry_events()

FORMAT = 1
MAX_BYTES = 1 << 30
BUNDLED = Path(__file__).with_name("policies")


class Policy:
    """Maps observations to actions, with no exploration.

    Attributes:
        world: the world that it was trained on.
        settings: those of the world's settings that decide what its inputs and outputs mean.
    """

    def __init__(self, model: bytes, name: str = "policy") -> None:
        self.model, self.name = model, name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no narrower common base
            raise InputError(f"{name} is damaged, or is not an ONNX file.") from error
        try:
            about = json.loads(self._session.get_modelmeta().custom_metadata_map["pilotage"])
            newer = about["format"] > FORMAT
            if not newer:
                self.world: str = about["world"]
                self.settings: dict[str, Any] = about["settings"]
                self._actions, self._states = about.get("actions"), about.get("states")
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{name} is an ONNX file, but not a Pilotage policy.") from error
        if newer:
            raise InputError(f"{name} is from a newer Pilotage. Upgrade to open it.")
        if not is_sealed(model):
            raise InputError(f"{name} is damaged: its checksum does not match. Copy it again.")
        self._shape = tuple(self._session.get_inputs()[0].shape[1:])

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a policy file, or the policy of a run's folder."""
        file = Path(path) / "policy.onnx" if Path(path).is_dir() else Path(path)
        if not file.is_file():
            raise InputError(f"{file}: no such policy file.")
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is larger than 1 GiB, the limit for a policy.")
        return cls(file.read_bytes(), str(file))

    @classmethod
    def bundled(cls, world: str) -> Self:
        file = BUNDLED / f"{world}.onnx"
        if not file.is_file():
            raise InputError(f"No policy is bundled for {world}. Train one and give its file.")
        return cls.load(file)

    @classmethod
    def for_world(cls, world: str, policy: Policy | str | os.PathLike[str] | None) -> Policy:
        """The given policy or file, or else the bundled one. Refuses another world's."""
        if not isinstance(policy, Policy):
            policy = cls.bundled(world) if policy is None else cls.load(policy)
        if policy.world != world:
            raise InputError(f"{policy.name} is a policy for {policy.world}, not for {world}.")
        return policy

    def fit[W: WorldSettings](self, kind: type[W], values: dict[str, Any] | None = None) -> W:
        """World settings from `values` and this policy's own. Refuses values that contradict it,
        but not the same files in another folder."""
        own = kind.parse(self.settings, f"{self.name}: ").policy_settings()
        settings = kind.parse({**own, **(values or {})}, "world.")
        moved = moved_files(own, given := settings.policy_settings())
        for key, value in given.items():
            if value != own[key] and key not in moved:
                raise InputError(f"{self.name} needs world.{key} = {own[key]}, not {value}.")
        return settings

    def check_actions(self, space: spaces.Space[Any]) -> None:
        """Refuse an environment whose actions are not those that the policy learned."""
        if self._actions not in (None, bounds_of(space)):
            raise InputError(
                f"{self.name} was trained for other actions than {space}."
                " Give the world the settings that it was trained with."
            )

    def act(self, observation: Any) -> Array:
        """The action for one observation, or the actions for a batch of them."""
        batch = np.asarray(observation, np.float32)
        single = batch.ndim == len(self._shape)
        if single:
            batch = batch[None]
        if batch.shape[1:] != self._shape and not self._takes(batch.shape[1:]):
            raise InputError(
                f"{self.name} takes {self.world} observations of shape {self._shape},"
                f" not {np.shape(observation)}."
            )
        if self._states and len(strays := batch[batch != batch.round().clip(*self._states)]):
            first, last = self._states
            raise InputError(f"{self.name} takes states {first} to {last}, not {strays[0]:g}.")
        actions = self._session.run(None, {"observation": batch})[0]
        return actions[0] if single else actions

    @property
    def takes_any_size(self) -> bool:
        """Whether its observations may be grids of other sizes than it was trained on."""
        return not all(isinstance(size, int) for size in self._shape)

    def _takes(self, shape: tuple[int, ...]) -> bool:
        """Whether `shape` fits, given that a named dimension takes any size."""
        return len(shape) == len(self._shape) and all(
            not isinstance(wanted, int) or wanted == size
            for wanted, size in zip(self._shape, shape, strict=True)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.name)


def bounds_of(space: spaces.Space[Any]) -> list[Any] | None:
    """The least and the most, as a policy's metadata holds them."""
    if isinstance(space, spaces.Discrete):
        return [first := int(space.start), first + int(space.n) - 1]
    return [space.low.tolist(), space.high.tolist()] if isinstance(space, spaces.Box) else None


# A flipped bit in a weight still parses as ONNX, so the metadata holds the file's SHA-256, taken
# with the digest's own 64 characters set to zeros.
SEAL = b"sha256:"
UNSEALED = SEAL + b"0" * 64


def seal(model: bytes) -> bytes:
    start = model.rfind(SEAL)
    head, tail = model[:start], model[start + len(UNSEALED) :]
    return head + SEAL + hashlib.sha256(head + UNSEALED + tail).hexdigest().encode() + tail


def is_sealed(model: bytes) -> bool:
    return seal(model) == model
