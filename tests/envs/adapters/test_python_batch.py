import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

from envs.adapters.batch import PythonBatch
from envs.adapters.games import narrow_seed
from envs.errors import SparringError
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_batch
from envs.spec import unpack_masks
from tests.envs.toys import Corridor, Nim, Pennies, everywhere, seeds_from


def started(source, slots=2, **keywords):
    batch = open_batch(source, slots, **keywords)
    batch.reset(seeds=seeds_from(0, slots))
    return batch


def cells(batch):
    return batch.buffers.observations["observation"][:, 0, 0].tolist()


@pytest.mark.parametrize(
    ("masks", "expected"),
    [("method", [0, 1, 0]), ("observation", [0, 1, 0]), ("info", [0, 1, 0]), (None, [1, 1, 1])],
)
def test_masks_come_from_wherever_the_env_keeps_them(masks, expected):
    batch = started(lambda: gym.wrappers.TimeLimit(Corridor(masks), 9))
    batch.step(everywhere(batch, 2))
    assert unpack_masks(batch.buffers.masks[0, 0], 3).tolist() == expected


def test_only_the_chosen_slots_move_though_the_envs_share_an_array():
    shared = np.zeros(2, np.float32)

    def build():
        env = Corridor()
        env.seen = shared
        return env

    batch = started(build, 3)
    batch.step(np.array([1, 1, 2]), np.array([True, False, True]))
    assert cells(batch) == [1, 0, 2]
    assert batch.buffers.rewards[:, 0].tolist() == [1, 0, 2]


def test_an_illegal_action_raises_before_any_slot_moves():
    batch = started(Corridor)
    batch.step(np.array([1, 2]))
    with pytest.raises(SparringError, match="Action 2 is illegal in slot 1"):
        batch.step(np.array([2, 2]))
    batch.step(np.array([0, 1]))
    assert cells(batch) == [1, 3]


def test_the_cap_truncates_and_the_slot_then_needs_a_reset():
    batch = open_batch(Corridor, 1, options={"max_decisions": 2})
    with pytest.raises(SparringError, match="has not been reset"):
        batch.step(everywhere(batch, 0))
    batch.reset()
    for truncated in (False, True):
        batch.step(everywhere(batch, 1))
        assert batch.buffers.truncated[0] == batch.buffers.game_over[0] == truncated
    assert unpack_masks(batch.buffers.masks[0, 0], 3).tolist() == [0, 1, 0]
    with pytest.raises(SparringError, match="has ended"):
        batch.step(everywhere(batch, 1))


def nan_reward(env, result):
    result[1] = float("nan")


def nan_observation(env, result):
    result[0][1] = np.inf


def empty_mask(env, result):
    result[4]["action_mask"][:] = 0


def additive_mask(env, result):
    result[4]["action_mask"] = [0, -np.inf, 0]


def text_reward(env, result):
    result[1] = "1"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (nan_reward, "The reward holds a NaN"),
        (nan_observation, "The observation holds a NaN"),
        (empty_mask, "The action mask is empty"),
        (additive_mask, "The action mask holds -inf"),
        (text_reward, "The reward is '1'"),
    ],
)
def test_a_fault_names_the_env_slot_and_step(fault, cause, workers=0):
    def on_step(env, result):
        if env.cell == 2:
            fault(env, result)

    with started(lambda: Corridor("info", on_step), 3, workers=workers) as batch:
        batch.step(np.array([0, 0, 1]))
        with pytest.raises(SparringError, match=f"^Corridor, slot 2, step 2: {cause}"):
            batch.step(np.array([0, 0, 1]))


def test_a_fault_in_a_worker_is_named_alike():
    test_a_fault_names_the_env_slot_and_step(empty_mask, "The action mask is empty", workers=2)


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("method", ["__init__", "step"])
def test_a_bug_in_the_env_keeps_its_type_file_and_line(method, workers):
    def buggy(*arguments):
        int("door")

    with pytest.raises(ValueError, match="door") as raised:
        started(type("Buggy", (Corridor,), {method: buggy}), 1, workers=workers).step([1])
    shown = "".join(traceback.format_exception(raised.value))
    assert not isinstance(raised.value, SparringError)
    assert f'{__file__}", line {buggy.__code__.co_firstlineno + 1}, in buggy' in shown
    assert method == "__init__" or "Buggy, slot 0, step 1" in shown


@pytest.mark.parametrize("method", ["__init__", "reset", "step"])
def test_an_env_that_hangs_in_this_process_is_named(method, monkeypatch):
    def stuck(*arguments, **keywords):
        while True:
            try:  # noqa: SIM105
                time.sleep(999)
            except Exception:
                pass

    monkeypatch.setenv("SPARRING_WORKER_TIMEOUT", "0.05" if method == "__init__" else "0.5")
    with pytest.raises(
        SparringError, match=r"slot 0, step .*no answer.*test_python_batch.py, line"
    ):
        started(type("Stuck", (Corridor,), {method: stuck})).step([1, 1])


def test_an_env_that_loops_on_another_thread_is_named(monkeypatch):
    done = threading.Event()

    def spin(env, result):
        while not done.wait(0.01):
            pass

    monkeypatch.setenv("SPARRING_WORKER_TIMEOUT", "0.5")
    with ThreadPoolExecutor() as pool:
        try:
            error = pool.submit(started(lambda: Corridor(on_step=spin)).step, [1, 1]).exception(60)
        finally:
            done.set()
    assert str(error).startswith("Corridor, slot 0, step 1: The env gave no answer for 0.5 s")


def test_the_timeout_is_for_one_env_and_not_for_the_batch(monkeypatch):
    monkeypatch.setenv("SPARRING_WORKER_TIMEOUT", "1")
    batch = started(lambda: Corridor(on_step=lambda env, result: time.sleep(0.1)), 16)
    batch.step(everywhere(batch, 1))
    assert cells(batch) == [1] * 16


def test_an_observation_that_its_box_cannot_hold_is_refused():
    env = Corridor()
    env.observation_space = gym.spaces.Box(0, 9, (2,), np.uint8)
    with pytest.raises(SparringError, match=r"slot 0, step 0: The observation holds 0\.\d+.*uint8"):
        started(lambda: env, 1)


def test_an_envs_own_limit_is_kept_however_long():
    class Long(Pennies):
        max_cycles = 30_000

    def limited():
        return gym.Wrapper(gym.wrappers.TimeLimit(Corridor(), 20_000))

    assert open_batch(Corridor, 1).spec.max_decisions == 10_000
    assert open_batch(limited, 1).spec.max_decisions == 20_000
    assert open_batch(Long, 1).spec.max_decisions == 30_000
    assert open_batch(limited, 1, options={"max_decisions": 5}).spec.max_decisions == 5


@pytest.mark.parametrize(
    "name",
    [
        *("horizon", "episode_length", "_time_limit", "maxTurns", "MAX_MOVES", "steps_per_episode"),
        *("limit", "n_steps", "max_timesteps", "game_len", "truncate_after", "round_cap"),
    ],
)
def test_a_limit_is_found_under_any_usual_name(name):
    env = type("Long", (Corridor,), {name: 2e4})
    assert open_batch(env, 1).spec.max_decisions == 20_000


@pytest.mark.parametrize("name", ["max_score", "max_return", "total_steps", "seed_value", "gold"])
def test_another_large_number_is_not_taken_for_a_limit(name):
    assert open_batch(type("Rich", (Corridor,), {name: 10**6}), 1).spec.max_decisions == 10_000


def test_a_limit_that_cannot_be_read_yet_is_passed_over():
    env = type("Lazy", (Corridor,), {"episode_length": property(lambda env: [][0])})
    assert open_batch(env, 1).spec.max_decisions == 10_000


def test_the_default_cap_says_once_that_it_cut_an_episode(monkeypatch, caplog):
    monkeypatch.setattr("envs.adapters.games.DEFAULT_MAX_DECISIONS", 1)
    for name, options in (("Asked", {"max_decisions": 1}), ("Endless", {})):
        batch = started(type(name, (Corridor,), {}), options=options)
        batch.step(everywhere(batch, 0))
        assert batch.buffers.truncated.all()
    (message,) = caplog.messages
    assert "Endless was truncated" in message and "max_decisions" in message


def test_turns_pay_every_seat_and_give_outcomes():
    batch = PythonBatch(lambda: Nim(3), 1)
    batch.reset()
    assert batch.buffers.acting.tolist() == [[True, False]]
    batch.step(everywhere(batch, 0))
    assert batch.buffers.acting.tolist() == [[False, True]]
    batch.step(everywhere(batch, 1))
    assert batch.buffers.rewards.tolist() == batch.buffers.outcomes.tolist() == [[-1, 1]]
    assert batch.buffers.terminated[0] and not batch.buffers.acting.any()


@pytest.mark.filterwarnings("ignore:The base environment")
@pytest.mark.parametrize("build", [Pennies, lambda: parallel_to_aec(WithInfos())])
def test_a_simultaneous_game_pays_the_same_through_either_api(build):
    batch, paid = PythonBatch(build, 1), np.zeros(2)
    batch.reset()
    while not batch.buffers.ended[0]:
        batch.step(np.array([[0, 1]]))
        paid += batch.buffers.rewards[0]
    assert paid.tolist() == [0, 3]
    assert batch.buffers.outcomes.tolist() == [[-1, 1]]


class WithInfos(Pennies):
    render_mode = None

    def step(self, actions):
        return *super().step(actions)[:4], {agent: {} for agent in self.possible_agents}


class Scripted(WithInfos):
    """Pays each round's rewards, by seat, and gives `infos` at the end."""

    def __init__(self, rounds, truncates=False, infos=()):
        self.possible_agents = list(range(len(rounds[0])))
        self.rounds, self.truncates, self.last_infos = rounds, truncates, dict(enumerate(infos))

    def look(self):
        return {agent: np.zeros(2, np.int8) for agent in self.possible_agents}

    def step(self, actions):
        self.round += 1
        over, agents = self.round == len(self.rounds), self.possible_agents
        self.agents = [] if over else agents
        rewards = dict(enumerate(self.rounds[self.round - 1]))
        endings = (dict.fromkeys(agents, over and self.truncates == cut) for cut in (False, True))
        return self.look(), rewards, *endings, {a: self.last_infos.get(a, {}) for a in agents}


@pytest.mark.filterwarnings("ignore:The base environment")
@pytest.mark.parametrize("convert", [lambda env: env, parallel_to_aec])
@pytest.mark.parametrize(
    ("script", "outcomes"),
    [
        ({"rounds": [(1, -1), (1, -1), (-1, 1)]}, [1, -1]),
        ({"rounds": [(0, 15), (0, 0)], "truncates": True}, [-1, 1]),
        ({"rounds": [(0.1, 0.3), (0.2, 0)]}, [0, 0]),
        ({"rounds": [(2, 1, 2)]}, [1, -1, 1]),
        ({"rounds": [(5,)]}, [0]),
        ({"rounds": [(5,)], "infos": [{"is_success": True}]}, [1]),
        ({"rounds": [(3, 3)], "infos": [{"is_success": False}] * 2}, [-1, -1]),
        ({"rounds": [(9, 0)], "infos": [{"outcome": 0}] * 2}, [0, 0]),
        ({"rounds": [(9, 0)], "infos": [{}, {"outcome": 1}]}, [-1, 1]),
    ],
)
def test_the_highest_return_wins_unless_the_env_says_otherwise(script, outcomes, convert):
    batch = PythonBatch(lambda: convert(Scripted(**script)), 1)
    for _ in range(2):
        batch.reset()
        while not batch.buffers.ended[0]:
            batch.step(everywhere(batch, 0))
        assert batch.buffers.outcomes[0].tolist() == outcomes


@pytest.mark.filterwarnings("ignore:The base environment")
@pytest.mark.parametrize("convert", [lambda env: env, parallel_to_aec])
@pytest.mark.parametrize(("cap", "outcomes"), [(1, [1, -1]), (2, [-1, 1])])
def test_at_the_cap_every_seat_has_had_its_turn_and_the_highest_return_wins(cap, outcomes, convert):
    batch = PythonBatch(lambda: convert(Scripted([(1, 0), (0, 15), (99, 0)])), 1, cap)
    batch.reset()
    while not batch.buffers.ended[0]:
        batch.step(everywhere(batch, 0))
    assert batch.buffers.truncated[0] and batch.buffers.outcomes[0].tolist() == outcomes


def test_seeds_fit_any_env_and_their_ranges_stay_apart():
    ranges = [{narrow_seed(int(seed)) for seed in draw_seeds(each, 0, 500)} for each in SeedRange]
    assert (
        max(ranges[0]) < min(ranges[1]) <= max(ranges[1]) < min(ranges[2]) <= max(ranges[2]) < 2**31
    )
    assert narrow_seed(12345) == 12345


def test_a_gymnasium_id_takes_options():
    batch = started("FrozenLake-v1", options={"map_name": "8x8"})
    assert batch.spec.observation_space.shape == (64,)


ONE_ENV = Corridor()


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        ("slay/combat-v1", {}, "Did you mean 'slay/Combat-v2'"),
        ("CartPol-v1", {}, "Did you mean 'CartPole-v1'"),
        ("this:Env-v0", {}, "Unknown env id"),
        ("slay/Combat-v2", {"workers": 2}, "Set threads"),
        (ONE_ENV, {}, "a function that builds the env"),
        (lambda: ONE_ENV, {}, "the same env each time"),
        (lambda: None, {}, "returned a NoneType"),
        (Corridor, {"options": {"colour": 1}}, "builder raised TypeError.*colour"),
        (lambda **given: Corridor(**given), {"options": {"colour": 1}}, "TypeError.*colour"),
        ("CartPole-v1", {"options": {"colour": 1}}, "TypeError.*colour"),
        (Corridor, {"opponent": "heuristic"}, "one seat"),
        (Nim, {"opponent": "heuristic"}, "Unknown agent 'heuristic'"),
        (Corridor, {"workers": -1}, "workers is -1"),
    ],
)
def test_a_bad_source_gets_one_line(source, keywords, message):
    with pytest.raises(SparringError, match=message) as raised:
        open_batch(source, 2, **keywords)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("registered", [False, True])
@pytest.mark.parametrize("kind", [TypeError, gym.error.Error])
def test_a_bug_in_a_builder_is_not_taken_for_a_wrong_option(kind, registered, monkeypatch):
    def build(size):
        if kind is TypeError:
            return Corridor(size=size)
        raise kind("The level is not ready.")

    monkeypatch.setitem(gym.registry, "Buggy-v0", gym.envs.registration.EnvSpec("Buggy-v0", build))
    with pytest.raises(kind):
        open_batch("Buggy-v0" if registered else build, 1, options={"size": 3})


@pytest.mark.parametrize("kind", [Corridor, Pennies])
@pytest.mark.parametrize(
    ("method", "older"),
    [("reset", lambda new: new[0]), ("step", lambda new: (*new[:3], new[4]))],
)
def test_an_env_of_the_older_api_is_told_what_to_return(kind, method, older, monkeypatch):
    current = getattr(kind, method)
    monkeypatch.setattr(kind, method, lambda *args, **kwargs: older(current(*args, **kwargs)))
    with pytest.raises(SparringError, match=rf"{method} did not return \(observation, .*info\)"):
        started(kind, skip_forced=True).step(np.ones(2, int))


@pytest.mark.parametrize("base", [gym.Env, AECEnv, ParallelEnv])
def test_an_env_that_declares_no_spaces_is_named(base):
    with pytest.raises(SparringError, match="Bare does not declare its spaces or agents"):
        open_batch(type("Bare", (base,), {}), 1)


def test_a_module_is_not_taken_for_its_builder():
    with pytest.raises(SparringError, match="is the module gymnasium"):
        open_batch(gym, 1)


def test_a_builders_name_is_not_taken_for_an_id():
    with pytest.raises(SparringError, match="Pass the function itself"):
        open_batch("my_module:build_env", 1)
