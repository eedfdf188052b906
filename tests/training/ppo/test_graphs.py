"""The GPU's path, held to a GPU's rules on the CPU. The last tests need a real one."""

import warnings
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from envs.sources import open_batch
from tests.training.toys import make_model, weights
from training.games import training_of
from training.networks.base import example_observations
from training.networks.kernels import as_graph, plain_torch
from training.networks.settings import NetworkSettings
from training.ppo import acceleration, graphs, minibatches
from training.ppo.acceleration import Runner
from training.ppo.algorithm import gradients
from training.ppo.interface import Acceleration, TrainingError
from training.ppo.rollout import Samples
from training.settings.schema import Settings
from training.trainer import Trainer

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
aten = torch.ops.aten
WAITS = (aten._local_scalar_dense.default, aten.nonzero.default, aten.masked_select.default)
FIXED = [
    "slay/Combat-v2",
    "slay/Run-v4",
    "civ/Duel-v0",
    "tank/Duel-v0",
    "connect_four/Duel-v0",
    "orbit/Duel-v0",
]


class Recording(TorchDispatchMode):
    """As a CUDA graph does, it keeps each operation with its numbers and its very tensors."""

    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation in WAITS:
            raise RuntimeError("operation not permitted when stream is capturing")
        for declared, given in zip(operation._schema.arguments, args, strict=False):
            if declared.alias_info and declared.alias_info.is_write:
                self.overwritten += [(each, each.clone()) for each in tree_leaves(given)]
        result = operation(*args, **kwargs or {})
        if operation.namespace == "aten":
            self.calls.append((operation, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def undo(self):
        for tensor, before in reversed(self.overwritten):
            tensor.data.copy_(before)

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, result in self.calls:
            again = tree_leaves(operation(*args, **kwargs))
            for kept, new in zip(tree_leaves(result), again, strict=True):
                if kept is not None and kept.data_ptr() != new.data_ptr():
                    kept.data.copy_(new)


def record(function, pool):
    try:
        with Recording() as recording:
            result = function()
    finally:
        recording.undo()
    return recording.replay, result, pool


@pytest.fixture
def like_a_gpu(monkeypatch):
    """Makes models that run in torch's own operations, as graphs or not."""

    def make(kind="discrete", graphed=True, **settings):
        monkeypatch.setattr(acceleration, "has_graphs", lambda _: graphed)
        return make_model(kind, (5, 3), **{"ppo_batch_size": 25, "ppo_epochs": 2} | settings)

    monkeypatch.setattr(graphs, "capture", record)
    with plain_torch():
        yield make


def train_on_a_schedule(model):
    """With all that a graph could wrongly hold still: rates, the bonus, and restored moments."""
    for update in range(5):
        rate = 0.01 / (1 + update)
        changed = {"policy_lr": rate, "critic_lr": 2 * rate, "ppo_ent_coef": 0.1 * update}
        updated = model.iterate(changed)[1]
        if update == 2:
            model.set_state(model.get_state())
    return updated


def graph_counts(model):
    acting = [len(model.actor.graphs_of(group.lane)) for group in model.groups]
    return acting, len(model.learner.graphs)


@pytest.mark.parametrize(
    ("kind", "settings", "graphs_of_update"),
    [
        ("dependent", {"value_warmup_updates": 1}, 5),
        ("dict", {"ppo_minibatch_size": 12, "max_policy_lag": 1}, 3),
    ],
)
def test_graphs_give_the_weights_of_eager_calls(like_a_gpu, kind, settings, graphs_of_update):
    eager, graphed = (like_a_gpu(kind, graphed, **settings) for graphed in (False, True))
    expected, found = train_on_a_schedule(eager), train_on_a_schedule(graphed)
    assert graph_counts(graphed) == ([1, 1], graphs_of_update)
    assert torch.equal(weights(graphed), weights(eager))
    assert (found.loss, found.grad_norm) == (expected.loss, expected.grad_norm)


@pytest.mark.parametrize(
    ("env", "network"), [("slay/Combat-v2", "joint"), ("orbit/Duel-v0", "auto")]
)
def test_padded_pairs_play_and_learn_as_the_legal_ones_do(like_a_gpu, env, network, monkeypatch):
    """The room is tight, so that it has to grow."""
    monkeypatch.setattr(graphs, "MIN_ROOM", 1)
    sizes = {"n_envs": 6, "steps_per_update": 72, "ppo_batch_size": 18, "ppo_epochs": 2}
    settings = Settings(env=env, architecture=network, trunk_channels=8, **sizes)
    found = []
    for graphed in (False, True):
        monkeypatch.setattr(acceleration, "has_graphs", lambda _, graphed=graphed: graphed)
        with Trainer(replace(settings, device="cpu", threads=1, actor_groups=2)) as trainer:
            collected, _ = trainer.iterate()
            found.append((collected.experience.samples.actions, weights(trainer.model)))
    assert trainer.model.learner.graphs.enabled and len(trainer.model.learner.graphs) == 2
    torch.testing.assert_close(*found, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("env", "asked"),
    [
        ("Pendulum-v1", {"memory": "lstm", "frame_stack": 2}),
        ("slay/Combat-v2", {"architecture": "joint", "memory": "gru"}),
    ],
)
def test_graphs_carry_memory_and_continuous_actions(like_a_gpu, env, asked, monkeypatch):
    monkeypatch.setattr(graphs, "MIN_ROOM", 1)
    sizes = {"n_envs": 3, "steps_per_update": 24, "ppo_batch_size": 8, "ppo_epochs": 2}
    small = {"trunk_channels": 8, "memory_hidden": 4, "memory_length": 4, "threads": 1}
    found = []
    for graphed in (False, True):
        monkeypatch.setattr(acceleration, "has_graphs", lambda _, graphed=graphed: graphed)
        with Trainer(Settings(env=env, device="cpu", **sizes, **small, **asked)) as trainer:
            samples = [trainer.iterate() for _ in range(2)][-1][0].experience.samples
            found.append((samples.observations, samples.actions, weights(trainer.model)))
    assert trainer.model.learner.graphs.enabled and len(trainer.model.learner.graphs) == 2
    torch.testing.assert_close(*found, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["sparse", "dependent", "image"])
def test_torchs_operations_learn_what_the_native_ones_do(kind):
    native, plain = (make_model(kind, ppo_epochs=2, ppo_minibatch_size=20) for _ in "ab")
    collected = native.collect()
    expected = native.update(collected)
    with plain_torch():
        found = plain.update(collected)
    assert found.loss == pytest.approx(expected.loss, abs=1e-5)
    assert found.grad_norm == pytest.approx(expected.grad_norm, 1e-4)
    torch.testing.assert_close(weights(plain), weights(native), atol=1e-5, rtol=0)


def test_a_graph_applies_neither_a_bad_gradient_nor_any_after_it(like_a_gpu):
    model = like_a_gpu()
    model.iterate()
    collected, before = model.collect(), weights(model)
    collected.experience.samples.targets[:] = torch.nan
    with pytest.raises(TrainingError, match="the loss or its gradient"):
        model.update(collected)
    assert torch.equal(weights(model), before)


def test_a_capture_that_fails_is_dropped_with_a_warning(like_a_gpu):
    eager, failing = like_a_gpu(graphed=False), like_a_gpu()
    failing.network.register_forward_hook(lambda _, __, out: out[1].sum().item() and None)
    with pytest.warns(UserWarning, match="A CUDA graph failed.*not permitted"):
        failing.iterate()
    eager.iterate()
    assert torch.equal(weights(failing), weights(eager))


def test_the_host_reads_nothing_until_an_updates_last_step(like_a_gpu):
    class Log(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            if operation in WAITS or "_fused_adam" in str(operation):
                seen.append("wait" if operation in WAITS else "step")
            return operation(*args, **kwargs or {})

    model, seen = like_a_gpu(graphed=False), []
    collected = model.collect()
    with Log():
        steps = model.update(collected).optimizer_steps
    # Each step is one kernel for the policy and one for the critic.
    assert seen[seen.index("step") :] == ["step"] * 2 * steps + ["wait"]


@pytest.mark.parametrize("env", FIXED)
def test_no_shape_of_a_games_update_depends_on_a_value(env, monkeypatch):
    """A tensor on the meta device has a shape and no values."""
    monkeypatch.setattr(acceleration, "has_graphs", lambda _: True)
    monkeypatch.setattr(minibatches, "_greatest_sum", lambda *_: 50)
    with open_batch(env, 1) as batch:
        spec, meta = batch.spec, torch.device("meta")
    network = training_of(env).build_network(spec, NetworkSettings())
    seen = network.pack(example_observations(spec, 6))
    masks = torch.zeros(6, spec.mask_bytes, dtype=torch.uint8)
    actions = torch.zeros(6, len(spec.components), dtype=torch.int16)
    samples = Samples(seen, masks, actions, *torch.randn(3, 6))
    moved = {name: each.to(meta) for name, each in samples.tensors().items()}
    samples = Samples.from_tensors(moved)
    runner = Runner(network.to(meta), spec, meta, Acceleration())
    with as_graph(50):
        head, _ = runner.evaluate(samples.observations, samples.masks)
    assert head.sample_by(torch.rand(actions.shape, device=meta))[0].shape == actions.shape
    assert list(gradients(runner, samples, Settings(ppo_epochs=1), torch.Generator())) == [6]


@needs_cuda
@pytest.mark.parametrize("kind", ["dependent", "dict"])
def test_cuda_graphs_give_the_weights_of_eager_calls(kind, monkeypatch):
    settings = {"device": "cuda", "ppo_batch_size": 25, "ppo_epochs": 2, "max_policy_lag": 1}
    graphed = make_model(kind, (5, 3), **settings)
    monkeypatch.setattr(acceleration, "has_graphs", lambda _: False)
    eager = make_model(kind, (5, 3), **settings)
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        train_on_a_schedule(eager), train_on_a_schedule(graphed)
    acting, updating = graph_counts(graphed)
    assert acting == [1, 1] and updating >= 2 and graphed.learner.graphs.enabled
    torch.testing.assert_close(weights(graphed), weights(eager), atol=1e-3, rtol=0)


@needs_cuda
@pytest.mark.parametrize("env", FIXED)
def test_a_game_trains_in_cuda_graphs_and_waits_only_when_an_update_ends(env):
    sizes = {"n_envs": 64, "steps_per_update": 1024, "ppo_batch_size": 128}
    with Trainer(Settings(env=env, device="cuda", **sizes)) as trainer:
        model, algorithm = trainer.model, trainer.algorithm
        trainer.iterate()
        pending = algorithm.collect(model, None, lambda: False).experience
        waits_so_far = []
        with warnings.catch_warnings(record=True) as waits:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                algorithm.update(model, pending, lambda: waits_so_far.append(len(waits)))
            finally:
                torch.cuda.set_sync_debug_mode("default")
    assert waits_so_far[0] == waits_so_far[-1] < len(waits)
    assert model.learner.graphs.enabled and len(model.learner.graphs) >= 2
