import json
import os
import signal
import tracemalloc
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from envs.agents.loading import as_agent
from envs.errors import SparringError
from envs.grid import Grid
from envs.harness.batch import HarnessBatch
from envs.harness.codec import Codec
from envs.harness.encoders import load_encoder
from envs.masks import is_legal
from envs.sources import open_batch
from evaluation import evaluate
from evaluation.arena import play_games
from harnesses import HarnessError
from harnesses.declaration import read_declaration
from harnesses.view import read_view
from tests.envs.toys import everywhere, seeds_from
from tests.harnesses.servers import EXAMPLE, NIM, NimEncoder, assert_gone, needs_node, nim

ENV = "harness/Game-v0"
BYTE = spaces.Box(0, 255, (1,), np.uint8)


def play(agent, games, slots=2, opponent="random", **options):
    with open_batch(ENV, slots, opponent=opponent, options=options) as batch:
        return play_games(batch, as_agent(agent, batch, ENV, True), seeds_from(0, games))


def step_until(batch, done):
    while not done():
        batch.step(everywhere(batch, 0))


@needs_node
def test_the_example_server_passes_gymnasiums_checker():
    with gym.make(ENV, command=EXAMPLE, opponent="heuristic", render_mode="ansi") as env:
        check_env(env)
        assert env.batch.spec.grid == Grid("observation", tiles=(0,))
        board, _ = env.reset(seed=1)
        assert board[1].sum() == 1 and env.render().count("X") == 1
        assert env.action_masks().tolist() == (board[1] == 0).ravel().tolist()


@pytest.mark.parametrize(
    "options",
    [
        nim(),
        nim(style="godot"),
        nim(style="own") | {"encoder": f"{NimEncoder.__module__}:NimEncoder"},
    ],
    ids=["declared", "godot", "encoded"],
)
def test_the_games_own_agent_plays_either_seat(options):
    # From 9, 10 or 11 sticks the first player wins with best play, and even seeds move first.
    results = play("heuristic", 6, opponent="heuristic", **options)
    assert results.outcomes.tolist() == results.returns.tolist() == [1, -1] * 3
    assert results.stat("left").tolist() == [0] * 6 and results.stat("turns").tolist() == [3] * 6


def test_games_depend_on_their_seeds_alone():
    alone, together = (
        play("random", 12, slots, "heuristic:1,random:1", **nim()) for slots in (1, 4)
    )
    assert alone.outcomes.tolist() == together.outcomes.tolist()
    assert alone.moves.tolist() == together.moves.tolist() and len(set(alone.outcomes)) == 2


def test_forced_moves_are_played_and_the_reward_is_weighted():
    options = nim() | {"lockstep": True, "reward": {"game": 0.5, "outcome": 2}}
    with HarnessBatch(1, skip_forced=True, **options) as batch:
        batch.reset(options={"sticks": 2})
        batch.step(everywhere(batch, 0))
        out = batch.buffers
        assert (out.terminated[0], out.elapsed[0], out.rewards[0].tolist()) == (
            True,
            2,
            [-2.5, 2.5],
        )


def test_elapsed_counts_a_seats_own_moves_whether_or_not_forced_ones_are_skipped():
    """From two sticks, the first seat takes one, and the last move is the other's, and forced."""
    for skip in (False, True):
        options = nim() | {"lockstep": True}
        with open_batch(ENV, 1, opponent="heuristic", skip_forced=skip, options=options) as batch:
            batch.reset(seeds=seeds_from(0, 1), options={"sticks": 2})
            batch.step(everywhere(batch, 0))
            assert batch.buffers.terminated[0] and batch.buffers.elapsed[0] == 1


def test_a_reward_function_pays_nothing_for_a_late_start():
    with HarnessBatch(2, reward=lambda terms: 1.0, **nim()) as batch:
        batch.reset()  # The second harness has yet to start.
        while (late := ~batch.buffers.acting.any(axis=1)).any():
            batch.step(everywhere(batch, 0), late)
        assert not batch.buffers.rewards.any()


def test_the_cap_truncates_a_live_position():
    with gym.make(ENV, max_decisions=2, opponent="heuristic", **nim()) as env:
        env.reset(seed=0)
        assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]
        assert env.action_masks().any()


@pytest.mark.parametrize(
    ("at", "opponent"), [("act", "random"), ("suggest", "heuristic"), ("reset", "random")]
)
def test_a_stuck_harness_does_not_stall_the_rest(at, opponent, tmp_path):
    options = nim(fault="slow", at=at, seed=0, gate=tmp_path / "gate") | {"reply_timeout": 600}
    with open_batch(ENV, 2, opponent=opponent, options=options) as batch:
        batch.reset(seeds=seeds_from(0, 2))
        out = batch.buffers
        for _ in range(3):
            step_until(batch, lambda: out.ended.any())
            assert out.ended.tolist() == [False, True]
            batch.reset(out.ended)
        (tmp_path / "gate").touch()
        while not out.ended[0]:
            batch.step(everywhere(batch, 0), np.array([True, False]))
        assert out.terminated[0]


def test_a_reset_drops_the_answer_that_was_still_to_come(tmp_path):
    with HarnessBatch(1, **nim(fault="slow", at="act", seed=0, gate=tmp_path / "gate")) as batch:
        batch.reset(seeds=seeds_from(0, 1))
        step_until(batch, batch.buffers.acting.any)
        batch.step(everywhere(batch, 0))
        batch.reset(seeds=seeds_from(2, 1))
        (tmp_path / "gate").touch()
        step_until(batch, batch.buffers.acting.any)
        assert batch.buffers.observations["observation"][0].tolist() == [[11], [0]]


@pytest.mark.parametrize(
    ("fault", "at", "cause"),
    [
        ("exit", "act", "exited with code 3"),
        ("exit", "reset", "exited with code 3"),
        ("exit", "suggest", "exited with code 3"),
        ("broken", "act", "broken JSON"),
        ("refuse", "act", "not today"),
        ("patch", "act", "from 0 to 12"),
    ],
)
def test_a_crash_truncates_one_game_and_the_next_ones_go_on(fault, at, cause):
    options = nim(fault=fault, at=at, seed=2, patch={"observation": {"sticks": [-1]}})
    results = play("heuristic", 5, slots=1, **options)
    assert results.truncated.tolist() == [False, False, True, False, False]
    assert list(results.failures) == [2] and results.summary()["failed"] == 1
    assert cause in results.failures[2] and "the last words" in results.failures[2]


def test_an_evaluation_whose_games_all_crash_shows_why_and_fails(capsys):
    flags = ["--env", ENV, "--model-path", "random", "--episodes", "2"]
    flags += ["--env-arg", f"command={json.dumps(NIM)}"]
    assert evaluate.main(flags) == 0
    assert "first_failure" not in capsys.readouterr().out
    assert evaluate.main([*flags, "--env-arg", 'env_vars={FAULT="exit", AT="act"}']) == 1
    shown = capsys.readouterr()
    assert "exited with code 3" in json.loads(shown.out)["first_failure"]
    assert "the last words" in shown.err


def test_a_killed_harness_is_replaced_and_counted():
    with HarnessBatch(2, lockstep=True, **nim()) as batch:
        batch.reset()
        before = batch.process_ids
        os.kill(before[1], signal.SIGTERM)
        assert_gone(before[1:])
        batch.step(everywhere(batch, 0))
        assert batch.buffers.failed.tolist() == batch.buffers.truncated.tolist() == [False, True]
        batch.reset(batch.buffers.ended)
        after = batch.process_ids
        assert batch.crashes == 1 and after[0] == before[0] and after[1] not in (None, before[1])
        assert batch.buffers.acting.any(axis=1).all()
    assert_gone(after)


def test_repeated_crashes_stop_the_run_and_end_every_harness():
    batch = HarnessBatch(2, max_crashes=3, lockstep=True, **nim(fault="exit", at="act"))
    seen = []
    with pytest.raises(
        HarnessError, match=r"crashed 3 times in a row.*exited with code 3"
    ) as caught:
        for _ in range(3):
            batch.reset()
            seen += batch.process_ids
            batch.step(everywhere(batch, 0))
    assert isinstance(caught.value, SparringError) and len(seen) == 6
    assert_gone(seen)


def test_a_fault_before_the_first_view_raises_at_once():
    env = gym.make(ENV, **nim(fault="patch", at="reset", patch={"legal": []}))
    with pytest.raises(HarnessError, match=r"^\S+ .*offered no legal action"):
        env.reset()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (nim(style="own"), "declares no observation"),
        (nim(style="own") | {"encoder": "no_such_module:Encoder"}, "Cannot load the encoder"),
        (nim(style="own") | {"encoder": dict}, "has no observation_space or observe"),
        (nim(declare={"grid": {"field": "stick"}}), "Did you mean 'sticks'"),
        (nim(declare={"grid": {"field": "sticks"}}), r"Make it \[channels, height, width\]"),
        (nim() | {"max_crashes": 0}, "max_crashes is 0"),
        ({"command": "no-such-game"}, "no such program"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_options_and_declarations_are_named(options, cause):
    with pytest.raises(SparringError, match=cause):
        gym.make(ENV, **options)


def encode(legal, **changes):
    """A view through an encoder that is NimEncoder but for `changes`."""
    own = NimEncoder()
    own = SimpleNamespace(**{**vars(own), "observe": own.observe, "index": own.index, **changes})
    codec = Codec(game := read_declaration({"protocol": 1}), own, None)
    view = read_view({"view": {"sticks": 3, "legal": legal}}, game)
    return codec, codec.read(view, own)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"observe": lambda view: "three"}, "not made of numbers"),
        ({"observe": lambda view: [0.4], "observation_space": BYTE}, "holds 0.4"),
        ({"observe": lambda view: [300], "observation_space": BYTE}, "holds 300"),
        ({"observe": lambda view: [1, 2]}, "has shape"),
        ({"observe": lambda view: [np.nan]}, "NaN"),
        ({"observe": lambda view: [13]}, "outside its bounds"),
        ({"index": lambda view, action: 3}, "Give a value of Discrete"),
        ({"index": lambda view, action: 0}, "for both"),
        ({"index": lambda view, action: None}, "left out all"),
        (
            {
                "action_space": spaces.MultiDiscrete([3, 3]),
                "index": lambda view, a: [a["take"]] * 2,
            },
            r"would allow \[1, 2\]",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_encoders_mistakes_are_named(changes, cause):
    with pytest.raises(SparringError, match=cause):
        encode([{"take": 1}, {"take": 2}], **changes)


def test_a_bug_in_an_encoder_keeps_its_traceback(tmp_path, monkeypatch):
    with pytest.raises(KeyError, match=r'given {"sticks": 3'):
        encode([{"take": 1}], observe=lambda view: view["stick"])
    (tmp_path / "buggy_encoder.py").write_text("int('x')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError) as caught:
        load_encoder("buggy_encoder:Encoder", needs_actions=True)
    assert caught.traceback[-1].path.name == "buggy_encoder.py"


def test_the_largest_observation_costs_each_slot_no_more_than_its_own_buffer():
    size, slots = 1 << 22, 8
    options = nim(declare={"observation": {"cells": {"shape": [size], "dtype": "uint8"}}})
    tracemalloc.start()
    try:
        HarnessBatch(slots, **options).close()
        assert tracemalloc.get_traced_memory()[1] < (2 * slots + 12) * size  # Nim has two seats.
    finally:
        tracemalloc.stop()


@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1))
def test_a_dependent_mask_allows_exactly_the_legal_pairs(pairs):
    every = np.array([(unit, tile) for unit in range(4) for tile in range(5)])
    rows = {str(unit): [t for u, t in pairs if u == unit] for unit, _ in pairs}
    game = read_declaration(
        {
            "protocol": 1,
            "observation": {"x": {"shape": [1]}},
            "actions": [4, 5],
            "depends_on": {"1": 0},
        }
    )
    codec = Codec(game, None, None)
    view = {"observation": {"x": [0]}, "legal": [[unit for unit, _ in pairs], rows]}
    declared = codec, codec.read(read_view({"view": view}, game))
    encoded = encode(
        [list(pair) for pair in pairs],
        action_space=spaces.MultiDiscrete([4, 5]),
        depends_on={1: 0},
        index=lambda view, action: action,
    )
    for codec, position in (declared, encoded):
        allowed = is_legal(codec.spec, np.tile(codec.mask(position.legal), (len(every), 1)), every)
        assert set(map(tuple, every[allowed].tolist())) == pairs
        assert codec.to_game(position, list(min(pairs))) == list(min(pairs))
