"""Runs a network in BF16, compiled or as CUDA graphs, and finds out whether that pays.

The weights, the optimiser and the loss stay in float32.
"""

from __future__ import annotations

import copy
import functools
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from time import perf_counter
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from envs.masks import legal_pairs
from envs.spec import Spec
from training.networks.base import Network, Observations, SparseNetwork
from training.networks.heads import Forward, Head, evaluate, unpack_with_torch
from training.ppo.descent import Gradient
from training.ppo.device import Lane, seeded_globally, upload, wait_for_current
from training.ppo.graphs import CALLS_BEFORE_CAPTURE, Graphs, has_graphs, warn_dropped
from training.ppo.interface import Acceleration, Positions

WARMUP_PASSES, TIMED_PASSES = CALLS_BEFORE_CAPTURE + 1, 5
#: A choice has to take at most this share of the best time so far, so that noise picks nothing.
WORTHWHILE = 0.9
#: A linear layer with fewer weights gains less from BF16 than its conversions cost.
MIN_WEIGHTS = 8_192
#: The most bits of masks that are unpacked at once.
MAX_UNPACKED = 1 << 26

#: While one thread compiles, torch refuses a compiled call in any other.
_one_compiled_call = threading.Lock()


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


class Runner:
    """A network, as one `Acceleration` runs it."""

    def __init__(
        self, network: Network, spec: Spec, device: torch.device, acceleration: Acceleration
    ) -> None:
        self.network, self.spec, self.device = network, spec, device
        #: Whether its work can be captured as graphs.
        self.is_fixed = has_graphs(device) and network.has_fixed_shapes
        self.is_sparse = isinstance(network, SparseNetwork)
        #: Whether its graphs need `make_room` before they run.
        self.needs_room = self.is_fixed and self.is_sparse
        self._costs = None
        if isinstance(network, SparseNetwork) and self.is_fixed:
            self._costs = network.pair_costs()
        self._compiled = _compiled(network) if acceleration.compile else None
        self._bf16 = acceleration.bf16
        self._bf16_layers: list[nn.Module] | None = None
        #: Those of the update. An actor group's are in `graphs_of`.
        self.graphs = Graphs(self.is_fixed)
        self._graphs_by_lane: WeakKeyDictionary[Lane, Graphs] = WeakKeyDictionary()

    @functools.cached_property
    def gradient(self) -> Gradient:
        return Gradient(self.network, self.device)

    @property
    def is_compiled(self) -> bool:
        return self._compiled is not None

    def graphs_of(self, lane: Lane) -> Graphs:
        if (graphs := self._graphs_by_lane.get(lane)) is None:
            graphs = self._graphs_by_lane[lane] = Graphs(self.is_fixed)
        return graphs

    def room_for(self, masks: np.ndarray) -> int:
        """What `Graphs.make_room` needs for these packed masks."""
        if not self.needs_room:
            return 0
        _, actions = legal_pairs(masks)
        return max(len(actions) if self._costs is None else int(self._costs.take(actions).sum()), 1)

    def room_by_row(self, masks: Tensor) -> Tensor:
        """`room_for` each row, as int64 on the device."""
        bits = self.spec.mask_bits
        costs = np.ones(bits, np.int16) if self._costs is None else self._costs.astype(np.int16)
        on_device, parts = upload(costs, masks.device), masks.split(MAX_UNPACKED // bits + 1)
        return torch.cat(
            [
                (unpack_with_torch(part, bits) * on_device).sum(1, dtype=torch.int32)
                for part in parts
            ]
        ).long()

    def evaluate(self, observations: Observations, masks: Tensor) -> tuple[Head, Tensor]:
        given = self.is_sparse, self.spec, observations, masks
        with self.precision(masks.shape[0]):
            if self._compiled is None:
                return evaluate(self.network, *given)
            # A new shape can set off a compilation at any point, and that can raise anything.
            try:
                return evaluate(self._compiled, *given)
            except Exception as error:
                result = evaluate(self.network, *given)  # It raises if the network is at fault.
                self._compiled = None
                warn_dropped("torch.compile", error)
                return result

    def precision(self, rows: int) -> AbstractContextManager[object]:
        if not self._bf16:
            return nullcontext()
        # Hooks that come and go would set off a compilation on every call.
        if self.device.type != "cpu" or self.is_compiled:
            return torch.autocast(self.device.type, torch.bfloat16)
        if self._bf16_layers is None:
            return self._finding_bf16_layers(rows)
        return cpu_bf16(self._bf16_layers, rows) if self._bf16_layers else nullcontext()

    @contextmanager
    def _finding_bf16_layers(self, rows: int) -> Iterator[None]:
        """A native operator takes a layer's weights without calling it, so that needs no hook."""
        layers, called = large_layers(self.network), set()
        with ExitStack() as hooks, cpu_bf16(layers, rows):
            for layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(lambda at, _: called.add(at)))
            yield
        self._bf16_layers = [layer for layer in layers if layer in called]


def _compiled(network: Network) -> Forward:
    """Compiled for any number of rows and of pairs, and for the other sizes as they are."""
    whole = torch.compile(network)

    def forward(observations: Observations, *pairs: Tensor) -> tuple[Tensor, Tensor]:
        for each in (*observations.values(), *pairs):
            torch._dynamo.maybe_mark_dynamic(each, 0)
        with _one_compiled_call:
            return whole(observations, *pairs)

    return forward


class Trial:
    """Tries accelerations on a copy of the network, with one minibatch of real positions."""

    def __init__(
        self, network: Network, spec: Spec, device: torch.device, positions: Positions
    ) -> None:
        self._network, self._spec, self._device = copy.deepcopy(network), spec, device
        seen, masks = positions
        packed = network.pack({name: torch.from_numpy(array) for name, array in seen.items()})
        self._observations = {name: array.contiguous().to(device) for name, array in packed.items()}
        self._host_masks, self._masks = masks, torch.from_numpy(masks).to(device)
        self._lane = Lane(device)

    def fastest(self, bf16: bool | None, compile: bool | None) -> Acceleration:
        """Times BF16 if that is None. A part that fails is dropped with a warning.

        Compiling takes a minute, so it is never tried unasked.
        """
        best, halved = Acceleration(), Acceleration(bf16=True)
        is_timed = bf16 is None and has_native_bf16(self._device)
        works = (bf16 or is_timed) and self._works(halved)
        if works and (bf16 or self._seconds(halved) < WORTHWHILE * self._seconds(best)):
            best = halved
        if compile and self._works(replace(best, compile=True)):
            best = replace(best, compile=True)
        return best

    def _works(self, acceleration: Acceleration) -> bool:
        try:
            runner = self._runner(acceleration)
            self._one_pass(runner)
        except Exception as error:
            warn_dropped("torch.compile" if acceleration.compile else "BF16", error)
            return False
        return runner.is_compiled == acceleration.compile

    def _seconds(self, acceleration: Acceleration) -> float:
        runner, times = self._runner(acceleration), []
        for _ in range(WARMUP_PASSES + TIMED_PASSES):
            start = perf_counter()
            self._one_pass(runner)
            times.append(perf_counter() - start)
        return min(times[WARMUP_PASSES:])

    def _runner(self, acceleration: Acceleration) -> Runner:
        runner = Runner(self._network, self._spec, self._device, acceleration)
        runner.graphs.make_room(runner.room_for(self._host_masks))
        return runner

    def _one_pass(self, runner: Runner) -> None:
        """What a sample costs at one epoch: a decision, then a gradient."""

        def both(observations: Observations, masks: Tensor) -> None:
            self._network.eval()
            with torch.no_grad():
                runner.evaluate(observations, masks)
            self._network.train().zero_grad()
            head, values = runner.evaluate(observations, masks)
            (head.entropy().mean() + values.mean()).backward()

        self._lane.follow_current()
        with seeded_globally(self._device, 0), self._lane.active():
            runner.graphs.run(both, (), self._observations, self._masks)
            wait_for_current(self._device)
