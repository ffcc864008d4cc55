"""Getting the most from the memory allocator and the processor."""

import ctypes
import functools
import platform
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import threadpoolctl
import torch
from torch import Tensor

from pilotage_envs.batch import Array

BFLOAT16 = np.dtype([("bfloat16", np.int16)])
"""NumPy has no such number, so its bits travel under a name."""
CPU = torch.device("cpu")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Stop glibc from handing back each minibatch's memory, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def use_threads(count: int) -> None:
    """For torch's products and NumPy's."""
    torch.set_num_threads(count)
    threadpoolctl.threadpool_limits(count, "blas")


def second_thread() -> ThreadPoolExecutor:
    """For torch's products, which let go of the GIL."""
    return ThreadPoolExecutor(1, "products", torch.set_num_threads, (torch.get_num_threads(),))


def as_tensor(array: Array, device: torch.device) -> Tensor:
    """A view for reading. Arrays from Ray's object store are read-only, which torch warns of."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if array.dtype == BFLOAT16:
            return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16).to(device)
        return torch.from_numpy(array).to(device)


def bits_of(tensor: Tensor) -> Array:
    """A view for NumPy, in which bfloat16 is int16."""
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def operand(tensor: Tensor) -> Any:
    """A view for `multiply`."""
    return tensor if tensor.dtype == torch.bfloat16 else tensor.numpy()


def multiply(a: Any, b: Any, out: Any) -> None:
    """Stacks of matrices. NumPy has AVX-512 on AMD's processors too, and so twice torch's speed."""
    (np.matmul if isinstance(out, np.ndarray) else torch.bmm)(a, b, out=out)


def precision_for(setting: str, device: torch.device) -> Callable[[], AbstractContextManager[Any]]:
    """What makes the context in which to run a network."""
    if is_low(setting, device):
        return functools.partial(torch.autocast, device.type, torch.bfloat16)
    return nullcontext


@functools.cache
def is_low(setting: str, device: torch.device) -> bool:
    """Whether bfloat16 is allowed, and is in hardware. Emulated, it is slower than float32."""
    if setting != "auto":
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))
