"""All that differs between a CPU and a GPU."""

from __future__ import annotations

import ctypes
import math
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor

from envs.errors import SparringError
from training.ppo.interface import TrainingError

# glibc's names for two of mallopt's parameters, and the greatest value that the second takes.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MAX_HEAP_BLOCK = 32 << 20
FREE_HEAP_KEPT = 512 << 20
#: How the allocators that raise a plain RuntimeError say that they have run out.
OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory|ALLOC_FAILED")


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """`auto` is a CUDA GPU if there is one, or else the CPU. An absent device is an error."""
    name = str(name)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device(name)
    if name in ("mps", "mps:0"):
        if not torch.backends.mps.is_available():
            raise SparringError("The device is mps, but torch finds no Apple GPU. Use cpu.")
        return torch.device("mps")
    match = re.fullmatch(r"cuda(?::([0-9]+))?", name)
    if match is None:
        raise SparringError(f"Unknown device {name!r}. Use auto, cpu, cuda, cuda:N or mps.")
    if not torch.cuda.is_available():
        cause = "finds no GPU" if torch.version.cuda else "was built without CUDA"
        raise SparringError(
            f"The device is {name}, but torch {torch.__version__} {cause}. Use cpu, or a machine "
            "with an NVIDIA GPU and a CUDA build of torch."
        )
    index, count = int(match[1] or 0), torch.cuda.device_count()
    if index >= count:
        raise SparringError(
            f"The device is {name}, but the last GPU is cuda:{count - 1}. Use that."
        )
    return torch.device("cuda", index)


class Lane:
    """A CUDA stream: a queue of work on the GPU that runs beside the others.

    On other devices work is done when its call returns, and there is nothing to wait for.
    """

    def __init__(self, device: torch.device, urgent: bool = False) -> None:
        """The kernels of an `urgent` lane start before those that wait in others."""
        self.device = device
        self._stream = torch.cuda.Stream(device, -urgent) if device.type == "cuda" else None
        #: Whether copies return at once, given host memory from `host_zeros`.
        self.asynchronous = self._stream is not None

    def active(self) -> AbstractContextManager[object]:
        """Queues this thread's work here."""
        return nullcontext() if self._stream is None else torch.cuda.stream(self._stream)

    def follow_current(self) -> None:
        """Work queued from now on waits for what this thread's own stream holds so far."""
        if self._stream is not None:
            self._stream.wait_stream(torch.cuda.current_stream(self.device))

    def wait(self) -> None:
        """Blocks, with the GIL released, until the lane is empty."""
        if self._stream is not None:
            self._stream.synchronize()

    def host_zeros(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        """Host memory that the device copies from and to directly."""
        size = math.prod(shape) * dtype.itemsize
        if self._stream is None or size == 0:
            return np.zeros(shape, dtype)
        with torch.cuda.device(self.device):
            pinned = torch.zeros(size, dtype=torch.uint8, pin_memory=True)
        return pinned.numpy().view(dtype).reshape(shape)

    def copy(self, target: Tensor, source: Tensor) -> None:
        """Neither tensor may be touched from the host until `wait` has returned."""
        if self.device.type == "cpu":
            # NumPy copies a narrowed row as one block, and torch does it element by element.
            np.copyto(target.numpy(), source.numpy())
        else:
            target.copy_(source, non_blocking=self.asynchronous)


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """The array on `device`. A GPU gets it through pinned memory, so the host does not wait."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def wait_for_current(device: torch.device) -> None:
    """Blocks until this thread's own stream is empty."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()
    elif device.type == "mps":
        torch.mps.synchronize()


@contextmanager
def seeded_globally(device: torch.device, seed: int) -> Iterator[None]:
    """Seeds torch's global generators, which dropout draws from, and restores them afterwards."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus, device_type="cuda" if gpus else "cpu"):
        torch.default_generator.manual_seed(seed)
        for index in gpus:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield


@contextmanager
def using_tensor_cores(device: torch.device) -> Iterator[None]:
    """Lets a GPU multiply float32 matrices as TF32, which rounds their entries to 11 bits."""
    if device.type != "cuda" or torch.get_float32_matmul_precision() != "highest":
        yield
        return
    torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")


@contextmanager
def naming_memory_setting(device: torch.device, work: str, setting: str) -> Iterator[None]:
    """Turns running out of memory into an error that names the setting to lower."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        known = isinstance(error, torch.OutOfMemoryError | MemoryError)
        if not (known or OUT_OF_MEMORY.search(str(error))):
            raise
        raise TrainingError(f"{device} ran out of memory while {work}. Lower {setting}.") from error


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """An idle weight's Adam moments decay into denormals, which slow some CPUs a hundredfold."""
    was_flushing = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def keep_freed_memory() -> None:
    """Stops glibc from unmapping each minibatch's temporaries, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, MAX_HEAP_BLOCK)
        mallopt(M_TRIM_THRESHOLD, FREE_HEAP_KEPT)
