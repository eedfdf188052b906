"""BF16 arithmetic. The weights, the optimiser and the loss stay in float32."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

#: A linear layer with fewer weights gains less than its conversions cost.
MIN_WEIGHTS = 8_192


def has_native_bf16(device: torch.device) -> bool:
    """Elsewhere BF16 is emulated, and slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    on_onednn = device.type == "cpu" and torch.backends.mkldnn.is_available()
    return on_onednn and torch.cpu._is_avx512_bf16_supported()


def large_layers(network: nn.Module) -> list[nn.Module]:
    return [
        layer
        for layer in network.modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and layer.weight.numel() >= MIN_WEIGHTS
    ]


@contextmanager
def cpu_bf16(layers: Sequence[nn.Module], rows: int) -> Iterator[None]:
    """Runs `layers` in BF16 wherever one is given all `rows` observations, and the rest as it is.

    A CPU spends milliseconds generating a BF16 kernel for each new shape. Autocast over a whole
    network would pay that on every call, for a layer that sees only the legal actions, say.
    """
    with ExitStack() as hooks, ExitStack() as casting:

        def before(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            if inputs and inputs[0].shape[0] == rows:
                casting.enter_context(torch.autocast("cpu", torch.bfloat16))

        def after(_: nn.Module, inputs: object, output: Tensor) -> Tensor:
            casting.close()
            return output.float()

        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(before))
            hooks.enter_context(layer.register_forward_hook(after))
        yield
