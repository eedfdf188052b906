"""Self-play's samples, against what the games themselves wrote down."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from envs.agents.mix import Caller, Mix
from envs.masks import sample_actions
from envs.registry import make_batch
from envs.sources import open_batch
from training.networks.base import DenseNetwork
from training.settings.layers import resolve
from training.trainer import Trainer

GAMMA, ACTIONS = 0.9, 3


class Diary:
    """Every observation is a new number. It notes what follows each decision, for that seat."""

    def __init__(self):
        #: By observation: the rewards, the moves, and the next observation or None at an end.
        self.followed = {}
        self.count = 0

    def number(self):
        self.count += 1
        return self.count


class Chaos:
    """Random rewards, forced moves, eliminations, endings and truncations."""

    metadata, render_mode = {"name": "chaos"}, None

    def __init__(self, diary, seats):
        self.diary, self.possible_agents = diary, [f"seat_{seat}" for seat in range(seats)]

    def observation_space(self, agent):
        return spaces.Box(0, np.inf, (1,), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(ACTIONS)

    def start(self, seed):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.open = list(self.possible_agents), {}
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.deal()

    def deal(self):
        self.seen = {agent: self.diary.number() for agent in self.agents}
        self.infos = {
            agent: {"action_mask": np.arange(ACTIONS) < (1 if self.rng.random() < 0.2 else ACTIONS)}
            for agent in self.agents
        }

    def observe(self, agent):
        return np.array([self.seen[agent]], np.float32)

    def play(self, movers):
        for agent in movers:
            if self.infos[agent]["action_mask"].all():
                if agent in self.open:
                    self.open[agent][2] = self.seen[agent]
                self.open[agent] = self.diary.followed[self.seen[agent]] = [0.0, 0, None]
            if agent in self.open:
                self.open[agent][1] += 1
        self.rewards = {agent: float(self.rng.integers(-3, 4)) for agent in self.agents}
        for agent in self.agents:
            if agent in self.open:
                self.open[agent][0] += self.rewards[agent]
        self.deal()
        fate = self.rng.random()
        for agent in self.agents:
            self.terminations[agent] = bool(fate < 0.05 or self.rng.random() < 0.04)
            self.truncations[agent] = not self.terminations[agent] and bool(fate > 0.92)
            if self.truncations[agent] and agent in self.open:
                self.open[agent][2] = self.seen[agent]


class AtOnce(Chaos, ParallelEnv):
    def reset(self, seed=None, options=None):
        self.start(seed)
        return {agent: self.observe(agent) for agent in self.agents}, self.infos

    def step(self, actions):
        self.play(self.agents)
        seen = {agent: self.observe(agent) for agent in self.agents}
        self.agents = [a for a in self.agents if not (self.terminations[a] or self.truncations[a])]
        return seen, self.rewards, self.terminations, self.truncations, self.infos


class InTurn(Chaos, AECEnv):
    """A seat often moves many times in a row."""

    def reset(self, seed=None, options=None):
        self.start(seed)
        self.agent_selection = self.agents[0]

    def step(self, action):
        if action is None:
            self.agents.remove(self.agent_selection)
        else:
            self.play([self.agent_selection])
        if left := [a for a in self.agents if self.terminations[a] or self.truncations[a]]:
            self.agent_selection = left[0]
        elif self.agents and (action is None or self.rng.random() < 0.4):
            self.agent_selection = self.agents[self.rng.integers(len(self.agents))]


def value_of(number):
    return np.sin(number)


class Sine(DenseNetwork):
    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(()))

    def forward(self, observations):
        numbers = observations["observation"][:, 0]
        return self.unused * torch.zeros(len(numbers), ACTIONS), numbers.sin()


def samples_of(kind, seats, horizon, gae_lambda, **settings):
    """The diary, and each rollout's observations, returns and advantages."""
    diary, found = Diary(), []
    given = {"env": lambda: kind(diary, seats), "opponent": "self", "architecture": Sine()}
    given |= {"n_envs": 4, "steps_per_update": 4 * horizon, "threads": 1, "device": "cpu"}
    given |= {"gae_gamma": GAMMA, "gae_lambda": gae_lambda, "standardize_returns": False}
    with Trainer(resolve(given | settings)) as trainer:
        for _ in range(200 // horizon):
            samples = trainer.algorithm.collect(trainer.model, None, bool).experience.samples
            assert len(samples) == 4 * horizon
            numbers = samples.observations["observation"][:, 0].long().tolist()
            found.append(
                [*zip(numbers, samples.targets.tolist(), samples.advantages.tolist(), strict=True)]
            )
    # The diary learns of a decision only once the game has moved.
    return diary, found[: -1 - seats // horizon]


@pytest.mark.parametrize("kind", [AtOnce, InTurn])
@pytest.mark.parametrize(("seats", "horizon", "gae_lambda"), [(2, 1, 0), (3, 7, 0), (4, 25, 0.7)])
def test_each_seats_decisions_are_samples_that_earn_what_it_was_paid(
    kind, seats, horizon, gae_lambda
):
    diary, rollouts = samples_of(kind, seats, horizon, gae_lambda, snapshot_share=0)
    learnt, traced = [], 0
    for rollout in rollouts:
        # Placeholders have no advantage, and an episode with no choice in it has no diary.
        returns = {n: got for n, got, advantage in rollout if advantage and n in diary.followed}
        learnt += returns
        for number, got in returns.items():
            rewards, moves, following = diary.followed[number]
            later = 0 if following is None else value_of(following)
            if following in returns:
                later, traced = later + gae_lambda * (returns[following] - later), traced + 1
            assert got == pytest.approx(rewards + GAMMA**moves * later, abs=1e-4)
    assert len(set(learnt)) == len(learnt) and (traced or horizon == 1)
    assert set(sorted(diary.followed)[:400]) <= set(learnt)


@pytest.mark.parametrize("kind", [AtOnce, InTurn])
@pytest.mark.parametrize(
    "settings", [{"opponent": "self:2,random:1", "actor_groups": 2}, {"opponent": "random"}]
)
def test_a_seat_is_credited_alike_whoever_it_plays(kind, settings):
    diary, rollouts = samples_of(kind, 3, 10, 0, **settings)
    own = [each for rollout in rollouts for each in rollout if each[0] in diary.followed]
    # Against a fixed opponent, an episode's first decision is also paid what came before it.
    later_ones, checked = {following for *_, following in diary.followed.values()}, 0
    for number, got, advantage in own:
        rewards, moves, following = diary.followed[number]
        if advantage and (
            "self" in settings["opponent"] or (number in later_ones and not following)
        ):
            later = 0 if following is None else value_of(following)
            assert got == pytest.approx(rewards + GAMMA**moves * later, abs=1e-4)
            checked += 1
    assert checked > 30 and len(own) < 0.8 * len(diary.followed)


@pytest.mark.parametrize(
    ("env", "script"),
    [("connect_four/Duel-v0", "random"), ("tank/Melee-v0", "walls"), ("civ/Duel-v0", "heuristic")],
)
def test_a_native_game_is_the_same_with_its_seats_shown_one_at_a_time(env, script):
    seeds, rng = np.arange(6, dtype=np.uint64), np.random.default_rng(0)
    mix = Mix([script, Caller()], [1, 2])
    with (
        open_batch(env, 6, opponent=mix, skip_forced=True) as batch,
        make_batch(env, 6, skip_forced=True) as whole,
    ):
        batch.reset(seeds=seeds), whole.reset(seeds=seeds)
        live, spec, out = batch.plays_all.copy(), whole.spec, whole.buffers
        assert 0 < live.sum() < 6
        chosen = np.zeros((6, spec.seats, len(spec.components)), np.int64)
        waiting = np.zeros_like(out.acting)
        for step in range(120):
            if step == 61:
                batch.set_state(batch.get_state())
            rows = np.arange(6), batch.seats[:, 0].copy()
            seen = batch.buffers.observations["observation"][:, 0]
            assert np.array_equal(seen[live], out.observations["observation"][rows][live])
            assert out.acting[rows][live].all() and not waiting[rows][live].any()
            uniforms = rng.random((6, len(spec.components)))
            chosen[rows] = sample_actions(spec, batch.buffers.masks[:, 0], uniforms)
            waiting[rows] = True
            batch.step(chosen[rows][:, None])
            moved = live & batch.player_moves.any(axis=1)
            whole.step(chosen, moved)
            waiting[moved] = False
            for slot in np.flatnonzero(moved):
                paid = np.roll(batch.player_rewards[slot], batch.homes[slot])
                assert np.array_equal(paid, out.rewards[slot])
            live &= ~out.ended
            batch.reset(batch.buffers.ended)
