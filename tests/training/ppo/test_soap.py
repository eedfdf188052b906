import pytest
import torch
from sb3_contrib import MaskablePPO

from envs.errors import SparringError
from training import Learner
from training.ppo import soap


def loss_after(kind, inputs, targets, steps=150):
    weights = torch.zeros(targets.shape[1], inputs.shape[1], requires_grad=True)
    optimizer = kind([{"params": [weights], "lr": 0.05}])
    for _ in range(steps):
        optimizer.zero_grad()
        (loss := (inputs @ weights.T - targets).square().mean()).backward()
        optimizer.step()
    return float(loss.detach())


def test_it_learns_the_difference_of_alike_inputs_where_adam_does_not():
    random = torch.Generator().manual_seed(0)
    own = 0.02 * torch.randn(256, 6, generator=random)
    inputs = torch.randn(256, 1, generator=random) + own
    targets = inputs[:, :3] - inputs[:, 3:] + inputs[:, :1]
    ours, adams = (loss_after(kind, inputs, targets) for kind in (soap.Soap, torch.optim.Adam))
    assert ours < adams / 2


@pytest.mark.parametrize("shape", [(), (0,), (1, 1), (soap.MAX_SIDE + 1,)])
def test_with_nothing_to_rotate_it_is_adam_after_a_warmup(shape):
    ours, theirs = (torch.ones(shape, requires_grad=True) for _ in "ab")
    optimizer = soap.Soap([{"params": [ours], "lr": 0.1}])
    adam = torch.optim.Adam([theirs], betas=(0.9, 0.99), eps=1e-7)
    random = torch.Generator().manual_seed(1)
    for step in range(1, 51):
        ours.grad = theirs.grad = torch.randn(shape, generator=random)
        adam.param_groups[0]["lr"] = 0.1 * min(step / 40, 1)
        optimizer.step(), adam.step()
    torch.testing.assert_close(ours, theirs)


def test_stock_trains_on_from_its_zip(tmp_path):
    quick = {"n_envs": 4, "steps_per_update": 32, "ppo_batch_size": 32, "eval_games": 1}
    learner = Learner("CartPole-v1", save_dir=tmp_path, optimizer="soap", verbose=0, **quick)
    learner.learn(32)
    optimizer = MaskablePPO.load(tmp_path / "model.zip").policy.optimizer
    for parameter in optimizer.state:
        parameter.grad = torch.ones_like(parameter)
    optimizer.step()
    assert {int(each["step"]) for each in optimizer.state.values()} == {4}


def test_a_trainer_with_its_own_optimiser_refuses_it(tmp_path):
    with pytest.raises(SparringError, match="Leave out optimizer"):
        Learner("CartPole-v1", save_dir=tmp_path, optimizer="soap", stock=True).learn(32)
