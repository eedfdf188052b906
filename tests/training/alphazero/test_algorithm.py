"""What AlphaZero collects, and what it learns from that."""

import itertools
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from envs.masks import is_legal
from envs.search import Found
from envs.spec import unpack_masks
from tests.training.toys import SMALL, SPECS, random_mask
from training.alphazero import memo
from training.alphazero.algorithm import add_gradient
from training.networks.base import SparseNetwork, example_observations
from training.networks.build import build_network
from training.networks.loss import MEASURES
from training.ppo.acceleration import Runner
from training.ppo.interface import Acceleration, TrainingError, never
from training.ppo.rollout import Samples
from training.settings.layers import read_given, resolve
from training.settings.schema import Settings
from training.trainer import Trainer

ENV = "connect_four/Duel-v0"
TINY = {"algorithm": "alphazero", "threads": 1, "trunk_channels": 16, "trunk_blocks": 1}


def trainer_for(env=ENV, **more):
    return Trainer(resolve(read_given(None, {"env": env, **TINY, **more})))


class Table(SparseNetwork):
    def __init__(self, actions):
        super().__init__()
        self.logits, self.value = (torch.nn.Parameter(torch.randn(n)) for n in (actions, 1))

    def forward(self, observations, rows, actions):
        return self.logits[actions], self.value.expand(len(observations["observation"]))


@pytest.mark.parametrize("name", ["discrete", "sparse", "multi", "dependent"])
def test_the_loss_is_the_cross_entropy_over_whole_moves_and_the_values_error(name):
    spec, rng = SPECS[name], np.random.default_rng(0)
    torch.manual_seed(0)
    network = Table(spec.mask_bits) if name == "sparse" else build_network(spec, SMALL)
    for each in network.parameters():
        torch.nn.init.normal_(each, std=0.5)
    runner = Runner(network, spec, torch.device("cpu"), Acceleration())
    mask = random_mask(spec, rng)[None]
    moves = np.array(list(itertools.product(*map(range, spec.components))))
    moves = moves[is_legal(spec, mask.repeat(len(moves), 0), moves)]
    seen, masks = example_observations(spec, 1), torch.from_numpy(mask)

    def learn(chances):
        found = Found.allocate(spec, 1, len(moves))
        found.moves[0], found.policy[0] = moves, chances
        improved, target = torch.from_numpy(found.flat_policy()).log(), torch.tensor([0.5])
        runner.gradient.attach()
        runner.gradient.buffer.zero_()
        samples = Samples(seen, masks, None, improved, None, target)
        add_gradient(runner, Settings(value_coef=3), 1.0, samples, None)
        return dict(zip(MEASURES, runner.gradient.measures.tolist(), strict=True))

    head, value = runner.evaluate(seen, masks)
    log_probs = torch.cat([head.log_prob(torch.from_numpy(move[None])) for move in moves])
    chances = torch.tensor(rng.dirichlet(np.ones(len(moves))), dtype=torch.float32)
    loss = -(chances * log_probs).sum() + 3 * (value[0] - 0.5) ** 2
    wanted = torch.autograd.grad(loss, list(network.parameters()))
    assert learn(chances)["loss"] == pytest.approx(loss.item(), rel=1e-4)
    for parameter, gradient in zip(network.parameters(), wanted, strict=True):
        torch.testing.assert_close(parameter.grad, gradient, atol=1e-4, rtol=1e-3)
    assert learn(log_probs.detach().exp())["approx_kl"] == pytest.approx(0, abs=1e-4)


def winning_columns(own, other):
    """By counting discs in each direction from where the next one would land."""
    for column in range(7):
        row = 5 - int((own + other)[:, column].sum())
        discs = {(row, column), *zip(*own.nonzero(), strict=True)}
        lines = itertools.product([(0, 1), (1, 0), (1, 1), (1, -1)], range(4))
        if row >= 0 and any(
            all((row + (n - at) * down, column + (n - at) * right) in discs for n in range(4))
            for (down, right), at in lines
        ):
            yield column


def test_both_seats_learn_to_take_a_win_and_that_it_is_worth_one():
    sizes = {
        "n_envs": 16,
        "steps_per_update": 512,
        "standardize_returns": False,
        "random_openings": 0,
    }
    with trainer_for(simulations=16, **sizes) as trainer:
        samples = trainer.algorithm.collect(trainer.model, None, never).experience.samples
    policies, movers = samples.log_probs.exp().numpy(), set()
    assert np.allclose(policies.sum(1), 1, atol=1e-5)
    assert not policies[~unpack_masks(samples.masks.numpy(), 7)].any()
    for row, board in enumerate(samples.observations["observation"].numpy()):
        if wins := list(winning_columns(*board)):
            assert samples.actions[row, 0] in wins and samples.targets[row] == 1
            assert policies[row, wins].sum() == pytest.approx(1)
            movers.add(board.sum() % 2)
    assert movers == {0, 1}


def test_it_learns_a_short_game():
    """With two in a row, the first player wins from any start, with its second disc."""
    sizes = {"n_envs": 32, "steps_per_update": 256, "ppo_batch_size": 64, "random_openings": 0}
    with trainer_for(env_args={"line": 2}, architecture="mlp", **sizes) as trainer:
        for _ in range(12):
            trainer.iterate()
        boards = trainer.iterate()[0].experience.samples.observations["observation"]
        values = trainer.model.policy.predict_values(boards).flatten()
    by_discs = [values[boards.sum((1, 2, 3)) == discs].mean().item() for discs in range(3)]
    assert by_discs == pytest.approx([1, -1, 1], abs=0.25)


def test_some_games_open_with_a_move_that_the_policy_would_never_play():
    with trainer_for(
        n_envs=256, steps_per_update=256, simulations=2, architecture="mlp"
    ) as trainer:
        trainer.model.network.policy.bias.data[3] = 100
        samples = trainer.algorithm.collect(trainer.model, None, never).experience.samples
    assert samples.log_probs.exp()[:, 3].min() > 0.99
    assert (samples.actions != 3).float().mean() == pytest.approx(0.5 * 6 / 7, abs=0.1)


def test_a_stop_ends_a_long_search_at_once():
    with trainer_for(n_envs=2, simulations=10_000) as trainer:
        polls = itertools.count()
        collected, updated = trainer.iterate(stop=lambda: next(polls) > 5)
    assert collected.stopped and updated is None and next(polls) == 7


def test_a_network_that_gives_nan_is_named():
    with trainer_for(n_envs=2) as trainer:
        torch.nn.init.constant_(trainer.model.network.policy.bias, torch.nan)
        with pytest.raises(TrainingError, match=r"Duel-v0 at step 0, the network's outputs"):
            trainer.iterate()


@given(st.lists(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 1)), max_size=6), max_size=9))
def test_the_memo_answers_as_the_network_does_and_asks_once_while_it_has_room(calls):
    def evaluate(seen, masks):
        asked.extend(zip(seen["a"][:, 0].tolist(), masks[:, 0].tolist(), strict=True))
        return seen["a"] + 10.0 * masks, -1.0 * seen["a"][:, 0]

    for room in (0, 1 << 10):
        asked = []
        with mock.patch.object(memo, "MAX_BYTES", room):
            remembering = memo.Memo(evaluate, 1, 6)
        for call in calls:
            seen, masks = np.array(call, np.uint8).reshape(-1, 2, 1).swapaxes(0, 1).copy()
            logits, values = remembering({"a": seen}, masks)
            assert logits[:, 0].tolist() == [a + 10 * mask for a, mask in call]
            assert values.tolist() == [-a for a, _ in call]
    assert sorted(asked) == sorted({*itertools.chain(*calls)})
