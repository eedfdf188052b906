from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.utils import parallel_to_aec

from envs.figures import MAX_NAMES, VectorSums, figure_means, info_sums
from envs.sources import open_batch
from evaluation.arena import Arena, as_agent
from tests.envs.mixed import Echo, Signal

numbers = st.integers(-9, 9) | st.booleans() | st.floats(-9, 9, width=16)
kinds = st.sampled_from([lambda x: x, np.float32, lambda x: np.array([x]), np.array])
others = st.sampled_from([None, "text", np.nan, np.inf, [1], np.zeros(2), 1j, 10**400])


@given(st.lists(st.tuples(st.none() | numbers, kinds, others, st.booleans()), min_size=1))
def test_the_means_are_those_of_the_numbers_whatever_else_is_there(steps):
    sums = info_sums()
    for number, kind, other, is_last in steps:
        sums.add({"a": {"b": other if number is None else kind(number)}, "c": other, 3: 1}, is_last)
    given = [(number, is_last) for number, *_, is_last in steps if number is not None]
    parts = {"info/a/b": [n for n, _ in given], "final_info/a/b": [n for n, last in given if last]}
    expected = {name: np.mean(values) for name, values in parts.items() if values}
    assert figure_means(sums.take()) == pytest.approx(expected) and not sums.take()


def test_names_and_depth_are_bounded():
    single, vector, loop = info_sums(), VectorSums(), {}
    loop["again"] = loop
    for step in range(1000):
        single.add({f"step {step}": 1, "loop": loop, "_private": 1}, False)
        vector.add({f"step {step}": np.ones(1), "loop": loop}, np.ones(1, bool), np.ones(1, bool))
    for taken in (single.take(), vector.take()):
        assert MAX_NAMES - 3 <= len(taken) <= MAX_NAMES and all("step" in name for name in taken)


def means_after(batch, games):
    with batch:
        for _ in Arena(batch, [as_agent("random", batch, None, None)]).play(range(games)):
            pass
        return figure_means(batch.take_figures())


class Timed(gym.Wrapper):
    def step(self, action):
        *result, info = super().step(action)
        self.steps = getattr(self, "steps", 0) % 5 + 1
        return *result, info | {"time": self.steps}


@pytest.mark.parametrize("workers", [0, 1])
def test_a_gymnasium_envs_numbers_are_counted_at_each_step_and_at_the_last(workers):
    batch = open_batch(lambda: Timed(Echo()), 3, workers=workers, skip_forced=True)
    assert means_after(batch, 7) == {"info/time": 3, "final_info/time": 5}


def test_a_vector_envs_numbers_count_only_for_the_envs_that_have_them():
    builders = [partial(Echo, length=length) for length in (2, 6)]
    build = lambda: RecordEpisodeStatistics(gym.vector.SyncVectorEnv(builders))  # noqa: E731
    assert means_after(open_batch(build, 2), 2)["info/episode/l"] == 4


def test_one_of_our_envs_adds_nothing_to_its_wrappers_numbers():
    batch = open_batch(lambda: Timed(gym.make("envs:slay/Combat-v2")), 1)
    assert means_after(batch, 1).keys() == {"info/time", "final_info/time"}


class Numbered(Signal):
    def step(self, actions):
        *result, infos = super().step(actions)
        return *result, {name: {"seat": seat} for seat, name in enumerate(infos)}


@pytest.mark.parametrize("build", [Numbered, lambda: parallel_to_aec(Numbered())])
def test_an_opponents_numbers_are_left_out(build):
    # The seeds 0, 1 and 2 seat the caller first, second and first.
    means = means_after(open_batch(build, 1), 3)
    assert means == pytest.approx({"info/seat": 1 / 3, "final_info/seat": 1 / 3})
