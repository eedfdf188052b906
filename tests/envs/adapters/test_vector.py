"""A Gymnasium vector env is played as its envs would be one by one."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper

from envs.errors import SparringError
from envs.figures import figure_means
from envs.masks import sample_actions
from envs.sources import open_batch
from envs.spec import unpack_masks
from evaluation.arena import play
from tests.envs.mixed import MIXED, Echo

NEXT, SAME, DISABLED = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP, AutoresetMode.DISABLED


class Countdown(gym.Env):
    """It shows the steps that are left, and whether the end will be a truncation.

    A step pays the steps that were left. Only the action `left % 3` is legal.
    """

    observation_space = spaces.Dict(left=spaces.Box(0, 9, (1,)), cut=spaces.Discrete(2))
    action_space = spaces.Discrete(3, start=1)

    def __init__(self, mask_in="info"):
        self.metadata, self.mask_in = {}, mask_in
        if mask_in == "method":
            self.action_masks = self._mask

    def _mask(self):
        return np.arange(3) == self.left % 3

    def _shown(self, **info):
        info |= {"action_mask": self._mask()} if self.mask_in == "info" else {}
        return {"left": np.float32([self.left]), "cut": self.cut}, info

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left, self.cut = int(self.np_random.integers(1, 6)), int(self.np_random.integers(2))
        return self._shown(paid=1000.0)

    def step(self, action):
        assert self.left and action == 1 + self.left % 3
        paid, self.left = self.left, self.left - 1
        over = not self.left
        observation, info = self._shown(
            paid=float(paid), **({"is_success": self.cut} if over else {})
        )
        return observation, paid, over and not self.cut, over and bool(self.cut), info


def vector(mode, kind=SyncVectorEnv, wrapped=False, mask_in="info", size=3):
    env = kind([partial(Countdown, mask_in)] * size, autoreset_mode=mode)
    return VectorWrapper(env) if wrapped else env


KINDS = [
    *(
        partial(vector, mode, wrapped=wrapped)
        for mode in AutoresetMode
        for wrapped in (False, True)
    ),
    partial(vector, NEXT, wrapped=True, mask_in="method"),
    partial(vector, SAME, AsyncVectorEnv, mask_in="method", size=2),
]


@pytest.mark.parametrize("build", KINDS)
@pytest.mark.parametrize("slots", [2, 5])
def test_every_step_is_a_true_one_and_an_episode_ends_on_its_final_observation(build, slots):
    with open_batch(lambda: build(), slots, skip_forced=True) as batch:
        out, paid, endings = batch.buffers, [], 0
        batch.reset(seeds=np.arange(slots))
        for _ in range(40):
            acting, left = out.acting[:, 0].copy(), out.observations["left"].ravel().copy()
            cut = out.observations["cut"][:, 0, 1] == 1
            assert (left[acting] > 0).all() and (batch.may_wait or acting.all())
            legal = unpack_masks(out.masks[acting, 0], 3)
            assert legal.tolist() == (np.arange(3) == left[acting, None] % 3).tolist()
            batch.step((left % 3).astype(int))
            assert out.rewards[:, 0].tolist() == (left * acting).tolist()
            assert out.elapsed.tolist() == acting.tolist()
            assert (out.observations["left"].ravel() == left - 1)[acting].all()
            over = acting & (left == 1)
            assert out.terminated.tolist() == (over & ~cut).tolist()
            assert out.truncated.tolist() == (over & cut).tolist()
            assert out.outcomes[over, 0].tolist() == np.where(cut, 1, -1)[over].tolist()
            paid, endings = [*paid, *left[acting]], endings + over.sum()
            batch.reset(out.ended)
        assert endings > 5 * slots
        means = figure_means(batch.take_figures())
        assert means["info/paid"] == pytest.approx(np.mean(paid)) and means["final_info/paid"] == 1


@pytest.mark.parametrize("build", KINDS[:6])
def test_an_evaluation_counts_whole_games_and_repeats(build):
    first, again = (play("random", lambda: build(size=8), 45) for _ in range(2))
    assert (
        first.returns.tolist() == again.returns.tolist() == [n * (n + 1) / 2 for n in first.moves]
    )
    assert set(first.moves) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_gymnasiums_own_plays_the_games_that_single_envs_would(mode):
    one_by_one = play("random", Countdown, 40).returns
    assert play("random", vector(mode), 40).returns.tolist() == one_by_one.tolist()


def test_a_native_one_is_sized_by_num_envs_and_has_no_phantom_step():
    build = partial(gym.make_vec, "CartPole-v1", vectorization_mode="vector_entry_point")
    with open_batch(build, 7) as batch:
        assert batch.first_env.num_envs == 7
    results = play(lambda observation: 0, build, 50)
    assert results.returns.tolist() == results.moves.tolist() and 8 <= results.moves.min() <= 11


def test_an_async_one_under_wrappers_is_copied_and_left_as_it_was():
    env = gym.wrappers.vector.TransformReward(vector(NEXT, AsyncVectorEnv, size=2), lambda r: -r)
    assert play("random", env, 3).returns.max() < 0
    assert not env.unwrapped.closed and env.reset(seed=0)[0]["left"].shape == (2, 1)
    env.close()


def test_mixed_actions_and_nested_masks_reach_each_env():
    envs = [Echo(mask={"gun": np.int8([0, 0, 1])}, length=length) for length in (2, 3)]
    play("random", lambda: SyncVectorEnv([lambda env=env: env for env in envs]), 2)
    got = [action for env in envs for action in env.got]
    assert len(got) > 4 and all(MIXED.contains(each) and each["gun"] == 3 for each in got)


def test_a_part_that_only_some_envs_mask_is_free_in_the_others():
    envs = [Echo(mask={"gun": np.int8([0, 0, 1])}), Echo(mask={"keys": np.int8([1, 0])})]
    play("random", lambda: SyncVectorEnv([lambda env=env: env for env in envs]), 2)
    assert [{each["gun"] for each in env.got} == {3} for env in envs] == [True, False]


def test_a_box_with_no_axes_gets_an_array():
    env = Echo(spaces.Box(2, 3, ()))
    play("random", lambda: env, 1)
    assert type(env.got[0]) is np.ndarray


def test_an_endless_one_is_cut_at_the_cap():
    build = lambda: VectorWrapper(SyncVectorEnv([partial(Echo, length=-1)] * 2))  # noqa: E731
    with open_batch(build, 2, options={"max_decisions": 3}) as batch:
        batch.reset()
        for step in range(1, 10):
            rows = sample_actions(batch.spec, batch.buffers.masks[:, 0], np.zeros((2, 5)))
            batch.step(rows[:, None])
            assert batch.buffers.truncated.tolist() == [step % 3 == 0] * 2
            batch.reset(batch.buffers.ended)


class Mislabelled(VectorWrapper):
    metadata = {"autoreset_mode": NEXT}  # noqa: RUF012


class Adding(VectorWrapper):
    def __init__(self, env, **more):
        super().__init__(env)
        self.more = more

    def step(self, actions):
        *results, info = super().step(actions)
        return *results, info | self.more


@pytest.mark.parametrize(
    ("build", "how", "message"),
    [
        (lambda: Adding(vector(NEXT), final_observation=[]), {}, "resets in the same step"),
        (lambda: Adding(vector(SAME), final_info=[{}] * 3), {}, "final_info is no dict"),
        (lambda: Mislabelled(vector(SAME)), {}, "resets in the same step. Set metadata"),
        (lambda: vector(NEXT), {"workers": 1}, "steps its own envs. Leave out workers"),
        (
            lambda: gym.wrappers.vector.TransformReward(vector(NEXT), lambda r: r * np.nan),
            {},
            "NaN",
        ),
        (lambda env=vector(NEXT): env, {}, "same vector env each time"),  # noqa: B008
    ],
)
def test_a_fault_is_named(build, how, message):
    with pytest.raises(SparringError, match=message):
        play("random", build, 8, **how)


def test_an_async_one_whose_process_has_died_is_named_and_closed():
    with open_batch(lambda: vector(NEXT, AsyncVectorEnv, size=2), 2) as batch:
        first, second = batch.first_env.processes
        first.kill()
        first.join()
        with pytest.raises(OSError, match="AsyncVectorEnv, step 0: The env raised this"):
            batch.reset()
    assert not second.is_alive()


def test_a_search_is_refused():
    with pytest.raises(SparringError, match=r"vector env.*builds one of its envs"):
        play("search+budget=2", vector(NEXT), 1)
