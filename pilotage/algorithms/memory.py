"""Setting up a process for many large, short-lived arrays."""

import ctypes
import platform
import warnings

import torch
from torch import Tensor

from pilotage_envs.batch import Array

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Stop glibc from handing back each minibatch's memory, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def as_tensor(array: Array, device: torch.device) -> Tensor:
    """A view for reading. Arrays from Ray's object store are read-only, which torch warns of."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return torch.from_numpy(array).to(device)
