"""An env of RoyaleGym's shape, with the keywords that RoyaleLearn's users know."""

import math
import pickle

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.utils import parallel_to_aec

from envs.errors import SparringError
from envs.sources import open_batch
from envs.translation import translate_spaces
from evaluation.arena import play
from tests.envs.outposts import ACTIONS, TICKS, Outposts, scoring_action
from tests.envs.toys import Nim
from tests.training.learner.toys import Pointing, metrics
from training import Learner
from training.networks.build import build_network
from training.networks.settings import NetworkSettings
from training.progress import settings_at
from training.settings.layers import resolve
from training.settings.schedules import Position
from training.trainer import Trainer

CHANCES = TICKS // 2


def test_it_learns_and_the_bot_plays_on_the_envs_own_observation(tmp_path):
    with pytest.raises(TypeError, match="pickle"):
        pickle.dumps(Outposts())
    learner = Learner(
        lambda: Outposts(),
        save_dir=tmp_path,
        opponent="noop",
        threads=1,
        steps_per_update=256,
        ppo_batch_size=64,
        policy_lr=3e-3,
        eval_games=8,
    )
    learner.learn(total_steps=4096)
    bot, env, scored = Learner.load_policy(tmp_path, greedy=True), Outposts(), 0
    for seed in range(10):
        observations, _ = env.reset(seed=seed)
        while env.agents:
            observations, *_ = env.step({"blue": 0, "red": bot(observations["red"])})
        scored += env.scores["red"]
    # Guessing scores once in 26 chances.
    assert scored > 0.7 * 10 * CHANCES
    assert metrics(tmp_path)[-1]["eval/win_rate"] == 1


@pytest.mark.parametrize("wrap", [lambda env: env, parallel_to_aec], ids=["parallel", "aec"])
def test_the_outcome_in_info_decides_though_the_last_rewards_are_equal(wrap):
    def build():
        env = Outposts()
        env.render_mode = None
        return wrap(env)

    assert play(scoring_action, build, 4, opponent="noop").outcomes.tolist() == [1] * 4
    assert play("noop", build, 4, opponent=scoring_action).outcomes.tolist() == [-1] * 4


@pytest.mark.parametrize(
    ("stated", "read"), [(1, 1), (np.int8(-1), -1), (0, 0), ("won", 0), (2, 0), (True, 0)]
)
def test_a_gymnasium_env_may_state_its_outcome(stated, read):
    class Stating(Pointing):
        def step(self, action):
            return *super().step(action)[:4], {"outcome": stated}

    assert play("random", Stating, 2).outcomes.tolist() == [read] * 2


def test_noop_says_when_it_cannot_wait():
    class Restless(Outposts):
        def _observe(self, wanted):
            seen = super()._observe(wanted)
            seen["action_mask"][:] = np.arange(ACTIONS) > 0
            return seen

    with pytest.raises(SparringError, match="noop agent plays the env's first action"):
        play("random", Restless, 1, opponent="noop")
    with pytest.raises(SparringError, match="Did you mean 'noop'"):
        open_batch(Nim, 1, opponent="nop")


class Guesser:
    def act(self, observation, mask, rng):
        return scoring_action(observation) if rng.random() < 0.5 else 0


def test_a_script_gets_random_numbers_that_follow_from_its_game_alone():
    few, many = (play(Guesser(), Outposts, games).returns.tolist() for games in (8, 40))
    assert few == many[:8]
    assert len(set(many)) > 2 and np.mean(many) == pytest.approx(CHANCES / 2, abs=0.6)


def test_a_scripts_class_is_not_taken_for_a_function():
    with pytest.raises(SparringError, match=r"Pass Guesser\(\)"):
        open_batch(Outposts, 1, opponent=Guesser)


def test_royalelearns_keywords_are_taken_as_its_users_write_them(tmp_path):
    unset = ("threads", "seed", "ppo_batch_size", "ppo_minibatch_size", "ppo_ent_coef", "gae_gamma")
    unset += ("wandb_project_name", "wandb_group_name", "wandb_run_name", "extensions")
    written = Learner(
        build_env=Outposts,
        save_dir=tmp_path,
        vram_fraction="auto",
        verbose=False,
        **dict.fromkeys(unset),
    )
    assert written.settings == Learner(Outposts, save_dir=tmp_path, verbose=0).settings


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_vram_fraction_caps_the_gpu_while_the_trainer_is_open():
    with Trainer(resolve({"env": Outposts, "vram_fraction": 0.5})):
        assert torch.cuda.get_per_process_memory_fraction() == pytest.approx(0.5)
    assert torch.cuda.get_per_process_memory_fraction() == pytest.approx(1)


def test_the_royalelearn_preset_makes_the_update_that_it_describes(tmp_path):
    learner = Learner(Outposts, save_dir=tmp_path, preset="royalelearn", critic_lr=0, threads=1)
    with Trainer(learner.settings) as trainer:
        network, passes = trainer.model.policy.network, []
        before = {name: weights.detach().clone() for name, weights in network.named_parameters()}
        network.register_forward_hook(
            lambda module, given, out: passes.append((out[0].requires_grad, len(out[0])))
        )
        collected, updated = trainer.iterate(Position(0, 0, 0))
        early, late = (settings_at(learner.settings, Position(steps, 0, 0)) for steps in (0, 10**8))

    assert collected.decisions == 1024 and updated.optimizer_steps == 3 * 1024 // 512
    assert set(passes) == {(False, 8), (True, 128)} and passes.count((True, 128)) == 3 * 8
    assert (early.ppo_ent_coef, late.ppo_ent_coef) == (0.01, 0.003)
    assert (early.gae_gamma, late.gae_gamma) == (0.997, 0.999)
    moved = {
        name: float((weights.detach() - before[name]).abs().max())
        for name, weights in network.named_parameters()
    }
    assert not any(moved[name] for name in moved if name.startswith("critic."))
    # Adam moves a weight whose gradient is steady by the rate at each step.
    assert max(moved.values()) == pytest.approx(6 * 2e-4, rel=0.05)
    assert Learner(Outposts, save_dir=tmp_path).settings.preset is None


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.tuples(*[st.integers(1, 4)] * 3), st.integers(0, 3), st.data())
def test_a_tile_decides_where_a_plane_is_played_and_not_whether(shape, buttons, data):
    planes, height, width = shape = (*shape[:2], shape[2] + 1)
    board, count = spaces.Box(0, 1, shape, np.float32), 1 + math.prod(shape) + buttons
    spec = translate_spaces(spaces.Dict(mask_planes=board, units=board), spaces.Discrete(count))
    network = build_network(spec, NetworkSettings(trunk_blocks=0))
    # With the trunk blind, a tile's features can reach a logit only through the pointer.
    torch.nn.init.zeros_(network.trunk[0].weight)
    row, column = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    seen = {"mask_planes": torch.ones(3, *shape), "units": torch.zeros(3, *shape)}
    seen["units"][1, :, row, column] = 1
    seen["mask_planes"][2, :, row, column] = 0
    logits = network(seen)[0].detach()
    assert logits.shape == (3, count)

    plain, marked, barred = logits[:, 1 : count - buttons].unflatten(1, (planes, -1))
    tile = row * width + column
    others = [each for each in range(height * width) if each != tile]
    shift = (marked - plain) - (marked - plain)[:, others[:1]]
    assert shift[:, others].abs().max() < 2e-6 < shift[:, tile].abs().min()
    assert barred[:, tile].exp().sum() == 0
    for each in (marked, barred):
        assert torch.allclose(each.logsumexp(1), plain.logsumexp(1), atol=1e-5)


def test_planes_that_are_not_the_mask_are_refused():
    class Muddled(Outposts):
        def _observe(self, wanted):
            seen = super()._observe(wanted)
            return seen | {"mask_planes": 1 - seen["mask_planes"]}

    with pytest.raises(SparringError, match="mask_planes is not the action mask"):
        play("random", Muddled, 1)
