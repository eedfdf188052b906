import numpy as np
import pytest
import torch

from envs.errors import SparringError
from envs.spec import OBSERVATION
from tests.training.toys import make_model, weights
from training.algorithms import STOCK
from training.ppo.interface import TrainingError

MODELS = [{}, {"groups": (4, 4), "max_policy_lag": 1}, {"algorithm": STOCK}]


def spoil_fourth_step(model, spoil):
    """Spoils the last slot, which is kept from ending so that its position matters."""
    batch = model.batches[-1]
    step, steps = batch.step, iter(range(1, 1_000))

    def spoiled(actions, where=None):
        step(actions)
        if next(steps) == 4:
            out = batch.buffers
            out.terminated[-1], out.truncated[-1], out.acting[-1] = False, False, True
            spoil(out)

    batch.step = spoiled


def fail(_):
    raise SparringError("Worker 1 died.")


@pytest.mark.parametrize("options", MODELS)
@pytest.mark.parametrize(
    ("kind", "spoil", "message"),
    [
        ("discrete", lambda out: out.rewards[-1].fill(np.nan), "slot 7's reward holds nan"),
        ("discrete", lambda out: out.rewards[-1].fill(1e30), "returns are not finite"),
        (
            "discrete",
            lambda out: out.observations[OBSERVATION][-1].fill(np.inf),
            "slot 7's observation holds inf",
        ),
        (
            "dict",
            lambda out: out.observations["a"][-1].fill(np.nan),
            "slot 7's field 'a' holds nan",
        ),
        ("discrete", lambda out: out.masks[-1].fill(0), "slot 7 has to act, but its mask is empty"),
        ("sparse", lambda out: out.masks[-1].fill(0), "slot 7 has to act, but its mask is empty"),
        ("multi", lambda out: out.masks[-1].fill(0x0F), "slot 7 has to act, but its mask is empty"),
        ("discrete", fail, "the env failed: Worker 1 died"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_fault_in_the_env_is_named_and_spoils_nothing(options, kind, spoil, message):
    model = make_model(kind, **options)
    model.iterate()
    spoil_fourth_step(model, spoil)
    with pytest.raises(TrainingError, match=rf"^In Cues at step (12\d|13\d|192), .*{message}"):
        model.iterate()
    assert all(tensor.isfinite().all() for tensor in model.policy.state_dict().values())


@pytest.mark.parametrize("options", MODELS)
def test_neither_a_bad_gradient_nor_any_after_it_is_applied(options):
    model = make_model(**options)
    model.iterate()
    model.iterate()
    before, spoiled = model.get_state().tensors, iter([np.nan])
    model.network.policy.bias.register_hook(lambda gradient: gradient * next(spoiled, 1))
    with pytest.raises(TrainingError, match=r"In Cues at step \d+, the loss or its gradient"):
        model.iterate()
    for name, tensor in model.get_state().tensors.items():
        assert torch.equal(tensor, before[name]) or not name.startswith(("network.", "adam.")), name


@pytest.mark.parametrize("kind", ["discrete", "sparse"])
@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_scores_that_are_not_finite_never_reach_the_env(kind, number):
    model = make_model(kind)
    model.network.register_forward_hook(lambda _, __, out: (out[0] + number, out[1]))
    with pytest.raises(TrainingError, match="at step 8, the network's scores for slot 0"):
        model.collect()
    assert (model.batches[0].ages == 1).all()


def test_a_failed_slot_is_reported_and_the_run_goes_on():
    model = make_model()
    model.batches[0].failure = lambda slot: f"slot {slot} overflowed"

    def spoil(out):
        out.truncated[-1] = out.failed[-1] = True

    spoil_fourth_step(model, spoil)
    collected, updated = model.iterate()
    assert collected.failures[0] == "slot 7 overflowed"
    assert updated.samples == 96


@pytest.mark.parametrize(("training", "setting"), [(False, "n_envs"), (True, "ppo_minibatch_size")])
def test_running_out_of_memory_names_the_setting_to_lower(training, setting):
    model = make_model()

    def run_out(network, _):
        if network.training == training:
            raise torch.OutOfMemoryError("CUDA out of memory")

    model.network.register_forward_pre_hook(run_out)
    before = weights(model)
    with pytest.raises(TrainingError, match=f"Lower {setting}"):
        model.iterate()
    assert torch.equal(weights(model), before)


def test_a_rollout_that_cannot_fit_names_its_setting():
    with pytest.raises(TrainingError, match="Lower steps_per_update"):
        make_model(steps_per_update=10**15)


def test_a_bad_gradient_is_not_applied_by_an_optimiser_that_ignores_found_inf():
    model = make_model()
    model.policy.optimizer = torch.optim.Adam(model.policy.optimizer.param_groups, fused=False)
    for group in model.policy.optimizer.param_groups:
        group["fused"] = False
    before = weights(model)
    model.network.policy.bias.register_hook(lambda gradient: gradient * np.nan)
    with pytest.raises(TrainingError, match="the loss or its gradient"):
        model.iterate()
    assert torch.equal(weights(model), before)
