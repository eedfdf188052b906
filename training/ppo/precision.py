"""BF16 arithmetic. The weights, the optimiser and the loss stay in float32."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

#: A layer with fewer multiply-adds for each sample gains less than its conversions cost.
LEAST_WORK = 4_096
LAYERS = (torch.nn.functional.linear, torch.conv2d)


def has_native_bf16(device: torch.device) -> bool:
    """Elsewhere BF16 is emulated, and slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    on_onednn = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return on_onednn and torch.cpu._is_avx512_bf16_supported()


def in_bf16(device: torch.device, rows: int) -> AbstractContextManager[object]:
    """For one call of a network, on `rows` observations."""
    if device.type == "cpu":
        return _WholeBatchLayers(rows)
    return torch.autocast(device.type, torch.bfloat16)


class _WholeBatchLayers(TorchFunctionMode):
    """Runs the large layers that see every observation in BF16, and all else as it is.

    A CPU spends milliseconds generating a BF16 kernel for each new shape. Autocast would pay that
    on every call for a layer that sees, say, only the legal actions.
    """

    def __init__(self, rows: int) -> None:
        super().__init__()
        self._rows = rows

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if function in LAYERS and not kwargs and self._pays(*args[:2]):
            return function(*(a.bfloat16() if isinstance(a, Tensor) else a for a in args)).float()
        return function(*args, **kwargs or {})

    def _pays(self, inputs: Tensor, weight: Tensor) -> bool:
        if inputs.dtype != torch.float32 or inputs.shape[0] != self._rows or weight.ndim < 2:
            return False
        places = inputs.numel() // (self._rows * weight.shape[1])
        return places * weight.numel() >= LEAST_WORK
