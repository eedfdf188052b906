import threading

import numpy as np
import pytest
import torch
from torch import nn

from envs.errors import SparringError
from envs.spec import OBSERVATION
from tests.training.toys import SMALL, SPECS, make_model, weights
from training.networks.build import build_network
from training.ppo import acceleration
from training.ppo import model as model_module
from training.ppo.acceleration import cpu_bf16, large_layers
from training.ppo.device import Lane, resolve_device
from training.ppo.interface import Acceleration

HYPER = {"policy_lr": 1e-2, "critic_lr": 1e-2, "gae_gamma": 0.5}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


@pytest.mark.parametrize(
    ("gpus", "name", "expected"),
    [(0, "auto", "cpu"), (2, "cpu", "cpu"), (2, "auto", "cuda:0"), (2, "cuda:1", "cuda:1")],
)
def test_a_device_that_is_there_is_used(gpus, name, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    assert resolve_device(name) == torch.device(expected)


@pytest.mark.parametrize(
    ("gpus", "name", "message"),
    [
        (0, "cuda", "The device is cuda, but torch"),
        (2, "cuda:2", "the last GPU is cuda:1"),
        (0, "mps", "no Apple GPU"),
        (2, "gpu", "Unknown device 'gpu'"),
    ],
)
def test_an_absent_device_is_an_error(gpus, name, message, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(SparringError, match=message):
        resolve_device(name)


class LateLane(Lane):
    """Holds the pipeline to a GPU's rules, on the CPU.

    A copy needs one whole pinned array at the host's end. That array arrives only with `wait`, or
    must hold still until then.
    """

    def __init__(self, device, urgent=False):
        super().__init__(device)
        self.asynchronous, self.pinned, self.sent, self.due = True, set(), [], []

    def host_zeros(self, shape, dtype):
        array = np.zeros(shape, dtype)
        self.pinned.add(array.ctypes.data)
        return array

    def copy(self, target, source):
        assert target.is_contiguous() and source.is_contiguous()
        if target.data_ptr() in self.pinned:
            self.due.append((target, source.clone()))
        else:
            assert source.data_ptr() in self.pinned
            self.sent.append((source, target.copy_(source).clone()))

    def wait(self):
        assert all(np.array_equal(source, then) for source, then in self.sent)
        for target, source in self.due:
            target.copy_(source)
        self.sent, self.due = [], []


@pytest.mark.parametrize("kind", ["sparse", "dict"])
def test_pinned_buffers_and_late_copies_give_the_same_weights(kind, monkeypatch):
    plain = make_model(kind, (5, 3), max_policy_lag=1)
    monkeypatch.setattr(model_module, "Lane", LateLane)
    late = make_model(kind, (5, 3), max_policy_lag=1)
    for _ in range(3):
        plain.iterate(HYPER), late.iterate(HYPER)
    assert torch.equal(weights(late), weights(plain))


def test_one_group_steps_while_the_policy_decides_for_the_other():
    """Each side waits for the other, so taking turns would break the barrier."""
    model, meeting = make_model(groups=(5, 3), steps_per_update=8), threading.Barrier(2, timeout=60)
    step, met = model.batches[0].step, []

    def meet_then_step(actions):
        met.append(meeting.wait())
        step(actions)

    def meet(_, inputs):
        if len(inputs[0][OBSERVATION]) == 3 and not hook_met:
            hook_met.append(meeting.wait())

    hook_met, model.batches[0].step = [], meet_then_step
    model.network.register_forward_pre_hook(meet)
    model.collect(HYPER)
    assert sorted(met + hook_met) == [0, 1]


def wide_network():
    def layers():
        return nn.Sequential(nn.Linear(6, 64), nn.ReLU(), nn.Linear(64, 128), nn.ReLU())

    return build_network(SPECS["discrete"], SMALL, custom=layers)


def test_a_cpu_runs_only_large_layers_over_the_whole_batch_in_bf16():
    large, small, inputs = nn.Linear(64, 128), nn.Linear(64, 2), torch.randn(8, 64)
    with cpu_bf16(large_layers(nn.ModuleList([large, small])), rows=8):
        whole, some, few = large(inputs), large(inputs[:5]), small(inputs)
    assert torch.equal(some, large(inputs[:5])) and torch.equal(few, small(inputs))
    assert not torch.equal(whole, large(inputs))
    torch.testing.assert_close(whole, large(inputs), atol=0.05, rtol=0)


def test_bf16_learns_and_repeats():
    models = [make_model(network=wide_network(), ppo_epochs=2) for _ in range(3)]
    for model in models[:2]:
        assert model.accelerate(True, False).bf16
    for _ in range(12):
        episodes, _, _ = (model.iterate(HYPER)[0].episodes for model in models)
    assert episodes.returns.sum() / episodes.lengths.sum() > 0.8
    assert torch.equal(weights(models[0]), weights(models[1]))
    assert not torch.equal(weights(models[0]), weights(models[2]))


@pytest.fixture
def compile_with(monkeypatch):
    def use(backend):
        real = torch.compile
        monkeypatch.setattr(
            torch, "compile", lambda network, **how: real(network, backend=backend, **how)
        )

    yield use
    torch.compiler.reset()


def test_any_error_of_the_compilers_leaves_the_network_running(monkeypatch):
    def broken(*_):
        raise AssertionError

    monkeypatch.setattr(torch, "compile", lambda *_, **__: broken)
    with pytest.warns(UserWarning, match=r"torch\.compile failed"):
        assert make_model().accelerate(False, True) == Acceleration()


def test_a_compiler_that_fails_is_dropped_with_a_warning(compile_with):
    def no_compiler(graph, inputs):
        raise OSError("no C++ compiler")

    compile_with(no_compiler)
    model, plain = make_model(), make_model()
    with pytest.warns(UserWarning, match=r"torch\.compile failed.*no C\+\+ compiler"):
        assert model.accelerate(False, True) == Acceleration()
    model.iterate(HYPER), plain.iterate(HYPER)
    assert torch.equal(weights(model), weights(plain))


@pytest.mark.parametrize(
    ("bf16", "compiled", "expected"),
    [(0.5, 0.5, (True, False)), (0.95, 0.5, (False, False)), (2, 2, (False, False))],
)
def test_bf16_is_chosen_if_clearly_faster_and_nothing_compiles_unasked(
    bf16, compiled, expected, monkeypatch
):
    clock = [0.0]

    def one_pass(_, runner):
        clock[0] += (bf16 if runner._bf16 else 1) * (compiled if runner.is_compiled else 1)

    monkeypatch.setattr(acceleration.Trial, "_one_pass", one_pass)
    monkeypatch.setattr(acceleration, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(acceleration, "has_native_bf16", lambda _: True)
    monkeypatch.setattr(torch, "compile", lambda network, **_: network)
    assert make_model().accelerate(None, None) == Acceleration(*expected)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"compile": False}, {(False, False), (True, False)}),
        ({"bf16": False, "compile": True}, {(False, True)}),
        ({"bf16": True}, {(True, False)}),
    ],
)
def test_what_the_user_has_settled_is_never_tried_the_other_way(given, expected, monkeypatch):
    tried = set()
    monkeypatch.setattr(
        acceleration.Trial, "_one_pass", lambda _, run: tried.add((run._bf16, run.is_compiled))
    )
    monkeypatch.setattr(acceleration, "perf_counter", lambda: 0.0)
    monkeypatch.setattr(acceleration, "has_native_bf16", lambda _: True)
    monkeypatch.setattr(torch, "compile", lambda network, **_: network)
    make_model().accelerate(given.get("bf16"), given.get("compile"))
    assert tried == expected


@pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=needs_cuda)]
)
@pytest.mark.parametrize("kind", ["sparse", "dependent"])
def test_the_compiled_bf16_pipeline_learns(kind, device):
    model = make_model(kind, (5, 3), device=device, ppo_epochs=2, max_policy_lag=1)
    model.accelerate(None, None)
    assert model.accelerate(True, True) == Acceleration(True, True)
    for _ in range(30):
        episodes = model.iterate(HYPER)[0].episodes
    assert episodes.returns.sum() / episodes.lengths.sum() > 0.8
    assert model.actor.is_compiled and model.learner.is_compiled


@needs_cuda
@pytest.mark.parametrize("kind", SPECS)
def test_a_gpu_stores_what_the_envs_showed_and_its_state_moves_to_a_cpu(kind, tmp_path):
    on_gpu, on_cpu = (make_model(kind, (5, 3), device=device) for device in ("cuda", "cpu"))
    assert torch.from_numpy(on_gpu.batches[0].buffers.masks).is_pinned()
    collected = on_gpu.collect(HYPER)
    found, expected = collected.experience.samples, on_cpu.collect(HYPER).experience.samples
    assert torch.equal(found.masks.cpu(), expected.masks)
    for name, array in expected.observations.items():
        assert np.array_equal(found.observations[name].cpu(), array)
    assert on_gpu.update(collected).samples == 96
    assert on_cpu.set_state(on_gpu.get_state())
    on_gpu.save(tmp_path / "model.zip")
    loaded = on_cpu.load(tmp_path / "model.zip", device="cpu")
    assert torch.equal(weights(on_cpu), weights(on_gpu))
    assert torch.equal(weights(loaded.policy), weights(on_gpu))
