"""Derived arrays, built once a machine and mapped into every process that reads them."""

import hashlib
import shutil
from collections.abc import Callable, Mapping

import numpy as np
from filelock import FileLock

from pilotage_envs.batch import Array
from pilotage_envs.files import cache_folder

_PAGE, _MOST_BYTES = 2 << 20, 128 << 20


def read_only(array: Array, dtype: type | None = None) -> Array:
    """Like the stored arrays, so that kernels compile for one type only."""
    frozen: Array = np.ascontiguousarray(array, dtype)
    frozen.flags.writeable = False
    return frozen


def in_huge_pages(array: Array) -> Array:
    """A read-only copy in which scattered reads are quicker, if the array is of a size to gain.

    NumPy asks Linux for huge pages for any large array, and mapped files have small ones.
    """
    if not _PAGE // 4 < array.nbytes < _MOST_BYTES:
        return array
    room = np.empty(array.nbytes + 2 * _PAGE, np.uint8)
    start = -room.ctypes.data % _PAGE
    copy = np.ndarray(array.shape, array.dtype, room, start)
    copy[...], copy.flags.writeable = array, False
    return copy


def stored(
    name: str, sources: list[bytes], build: Callable[[], Mapping[str, Array]]
) -> dict[str, Array]:
    """The read-only arrays that `build` makes. `sources` is all that they depend on, code too."""
    digest = hashlib.sha256(b"".join(sources)).hexdigest()[:16]
    folder = cache_folder() / "arrays" / f"{name}-{digest}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                draft = folder.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                for key, array in build().items():
                    np.save(draft / f"{key}.npy", np.ascontiguousarray(array))
                draft.rename(folder)
    return {file.stem: np.asarray(np.load(file, mmap_mode="r")) for file in folder.glob("*.npy")}
