"""Reads `.npy` and `.npz` bytes that may be anyone's. This runs on Python 3.7 with NumPy alone.

`np.load` believes the size that a header claims, and unpacks a zip to any size. Here the arrays
never take more memory than the bytes did.
"""

from __future__ import annotations

import io
import zipfile
from functools import reduce
from operator import mul

import numpy as np
from numpy.lib import format as npy

from envs.errors import one_line

HEADERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}


def read_array(data: bytes) -> np.ndarray:
    """Raises ValueError for anything but a whole array of booleans or real numbers."""
    file = io.BytesIO(data)
    try:
        shape, _, dtype = HEADERS[npy.read_magic(file)](file)
    except Exception as error:  # NumPy has many ways to refuse a header.
        raise ValueError(f"an array has a broken header ({one_line(error)})") from None
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise ValueError(f"an array has the unknown type {dtype}")
    size = reduce(mul, shape, dtype.itemsize)
    if size != len(data) - file.tell() or not all(0 <= axis < 2**31 for axis in shape):
        raise ValueError(f"an array does not fill its shape {list(shape)}")
    array = np.load(io.BytesIO(data), allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)


def read_arrays(data: bytes) -> dict[str, np.ndarray]:
    """What `np.savez` wrote, by name. Raises ValueError for anything else."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            is_packed = any(each.compress_type != zipfile.ZIP_STORED for each in members)
            if is_packed or sum(each.compress_size for each in members) > len(data):
                raise ValueError("the arrays are compressed, or claim more bytes than there are")
            files = {each.filename: archive.read(each) for each in members}
    except ValueError:
        raise
    except Exception as error:  # So has zipfile.
        raise ValueError(f"the arrays' zip is broken ({one_line(error)})") from None
    return {name[: -len(".npy")]: read_array(file) for name, file in files.items()}
