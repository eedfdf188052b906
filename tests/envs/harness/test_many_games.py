"""A server that offers `batch`."""

import contextlib
import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.agents.loading import as_agent
from envs.buffers import Buffers
from envs.harness.batch import HarnessBatch
from envs.harness.codec import Codec
from envs.harness.many import ManyGames
from envs.harness.shared import Shared
from envs.sources import open_batch
from envs.wrappers import without_waits
from evaluation.arena import play_games
from harnesses import HarnessError, Refused
from harnesses.declaration import read_declaration
from harnesses.errors import Violation
from harnesses.records import Records
from harnesses.servers import loop
from harnesses.servers.civ import CivGame
from harnesses.smoke import smoke
from tests.envs.toys import everywhere, seeds_from
from tests.harnesses.servers import assert_gone, needs_open_spiel, nim, nim_batch, open_spiel

ENV = "harness/Game-v0"


def play(options, games=12, slots=4, opponent="heuristic:1,random:1", skip_forced=False):
    given = {"opponent": opponent, "options": options, "skip_forced": skip_forced}
    with open_batch(ENV, slots, **given) as batch:
        return play_games(batch, as_agent("random", batch, ENV, True), seeds_from(0, games))


@pytest.mark.parametrize("skip_forced", [False, True])
def test_games_are_the_same_as_with_a_process_for_each(skip_forced):
    alone = play(nim(), skip_forced=skip_forced)
    for processes in (1, 3):
        together = play(nim_batch() | {"processes": processes}, skip_forced=skip_forced)
        for part in ("outcomes", "returns", "moves", "stats"):
            assert getattr(together, part).tolist() == getattr(alone, part).tolist(), part
    assert len(set(alone.outcomes)) == 2


@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_server_that_plays_the_opponent_itself_gives_the_native_games(skip_forced):
    seating = {"opponent": "heuristic:1,random:1", "skip_forced": skip_forced}
    native = open_batch("civ/Duel-v0", 3, options={"max_turns": 5}, **seating)
    options = {"env_vars": {"CP_MAX_TURNS": 5}, "processes": 1}
    with without_waits(open_batch(ENV, 3, options=options, **seating)) as served:
        ours, theirs, games = served.buffers, native.buffers, 0
        for batch in (native, served):
            batch.reset(seeds=seeds_from(0, 3))
        while games < 6:
            assert np.array_equal(ours.masks, theirs.masks)
            assert np.array_equal(*(each.observations["observation"] for each in (ours, theirs)))
            actions = native.agent_actions("random")
            for batch in (native, served):
                batch.step(actions)
            assert ours.rewards == pytest.approx(theirs.rewards, abs=1e-5)
            for part in ("elapsed", "terminated", "outcomes"):
                assert np.array_equal(getattr(ours, part), getattr(theirs, part)), part
            games += (ended := theirs.ended).sum()
            for batch in (native, served):
                batch.reset(ended)


@pytest.mark.parametrize(("agent", "plays_on"), [("heuristic", True), ("mcts", False)])
def test_how_far_our_server_plays_on_depends_on_the_agent_and_not_on_the_clock(
    monkeypatch, agent, plays_on
):
    monkeypatch.setattr(loop, "monotonic", itertools.count(step=60).__next__)
    server, one = loop.Server(CivGame("duel", 3)), {"games": [0]}
    records = Records(read_declaration(json.loads(json.dumps(server._declared))))
    list(server.answer(one | {"type": "reset_batch", "full_seeds": ["0"]})[1])
    request = {"type": "act_batch", "actions": ["end_turn"], "agents": [[agent] * 2]}
    (record,) = server.answer(one | request | {"max_moves": 1000})[1]
    assert records.read_view(record, 1000)[0].over == plays_on


@needs_open_spiel
def test_a_game_that_plays_on_stops_at_the_cap():
    options = open_spiel("connect_four", "--simulations", "2") | {"max_decisions": 3}
    with open_batch(ENV, 1, opponent="mcts", options=options) as batch:
        batch.reset(seeds=seeds_from(1, 1))
        for column in range(2):
            batch.step(everywhere(batch, column))
        assert batch.buffers.truncated[0]
        assert (batch.render(0).count("x"), batch.render(0).count("o")) == (3, 2)


@pytest.mark.parametrize(
    ("fault", "at", "patch", "cause"),
    [
        ("exit", "act_batch", {}, "exited with code 3"),
        ("exit", "suggest_batch", {}, "exited with code 3"),
        ("refuse", "act_batch", {}, "not today"),
        ("miscount", "act_batch", {}, "bytes is 59. Make it 58: a record of 29"),
        ("patch", "act_batch", {"sticks": [13]}, "from 0 to 12"),
        ("patch", "act_batch", {"legal": [8]}, "no legal action"),
        ("patch", "act_batch", {"moves": [0, 0]}, "the sum of a record's moves is 0"),
        ("patch", "suggest_batch", {"action": 7}, "suggested 7"),
    ],
    ids=str,
)
def test_a_fault_truncates_the_games_of_one_process_and_no_others(fault, at, patch, cause):
    options = nim_batch(fault=fault, at=at, seed=3, patch=patch)
    with HarnessBatch(4, processes=2, **options) as batch:
        batch.reset(seeds=seeds_from(0, 4))
        before, out = batch.process_ids, batch.buffers
        batch.step(batch.agent_actions("heuristic"))
        assert out.failed.tolist() == out.truncated.tolist() == [False, False, True, True]
        assert cause in batch.failure(2) and "the last words" in batch.failure(3)
        assert_gone(before[2:])
        batch.reset(out.ended)
        batch.step(everywhere(batch, 0))
        assert batch.crashes == 1 and batch.process_ids[0] == before[0] and not out.ended.any()


def test_a_game_that_was_not_asked_reports_the_crash_at_its_own_next_step():
    with HarnessBatch(2, processes=1, **nim_batch(fault="exit", at="act_batch", seed=0)) as batch:
        batch.reset(seeds=seeds_from(0, 2))
        first, out = np.array([True, False]), batch.buffers
        batch.step(everywhere(batch, 0), first)
        assert out.failed.tolist() == [True, False] and out.acting[1].any()
        batch.reset(first)
        batch.step(batch.agent_actions("heuristic"))
        assert out.failed.tolist() == [False, True] and "code 3" in batch.render(1)


def test_the_timeout_is_for_each_game_and_not_for_the_message():
    options = {"processes": 1, "reply_timeout": 1.2, "max_crashes": 1}
    with HarnessBatch(5, **options, **nim_batch(fault="slow", at="reset_batch")) as batch:
        batch.reset()
        assert batch.buffers.acting[:, 0].all()
    with HarnessBatch(5, **options, **nim_batch(fault="hang", at="act_batch")) as batch:
        batch.reset()
        with pytest.raises(
            HarnessError, match=r"seeds 0, 1, .*in 1.2 s. It sent 2 of its 145 bytes"
        ):
            batch.step(everywhere(batch, 0))


def test_refused_options_are_the_callers_mistake():
    with HarnessBatch(2, **nim_batch()) as batch, pytest.raises(Refused, match="not today"):
        batch.reset(options={"sticks": 3})


def test_a_request_longer_than_a_pipe_is_answered():
    with HarnessBatch(4000, processes=1, **nim_batch()) as batch:
        batch.reset(seeds=seeds_from(3 << 60, 4000))
        assert batch.render(3999) == "9 sticks" and batch.buffers.acting[:, 0].all()


@pytest.mark.parametrize(
    ("patch", "cause"),
    [({}, None), ({"sticks": [12]}, "another position"), ({"seat": [2]}, "view.seat is 2")],
)
def test_the_smoke_check_compares_the_records_with_the_plain_views(patch, cause):
    report = smoke(8, **nim_batch(fault="patch", at="act_batch", patch=patch))
    assert cause in report.error if cause else report.passed and report.batch_steps > 3


GAME = read_declaration(
    json.loads(
        """{"protocol": 1, "seats": 2, "stats": ["gold"], "actions": [2, 3], "depends_on": {"1": 0},
        "observation": {"seat": {"shape": [2], "dtype": "int16", "high": 9},
        "x": {"shape": [1]}}}"""
    )
)
LAYOUT, CODEC = Records(GAME), Codec(GAME, None, None)
#: Seat 1 may play [0, 2], [1, 0] or [1, 1].
SOUND = LAYOUT.head.pack(1, 0, 7, 0, 0, 1, 0, 0.5, -0.5, 3) + bytes([0b10011111, 0b011, *[0] * 8])


def test_a_record_reads_as_the_page_lays_it_out():
    view, moves = LAYOUT.read_view(SOUND, 1)
    assert (view.seat, view.turn, view.rewards, moves) == (1, 7, (0.5, -0.5), (1, 0))
    assert view.legal.parts == [[0, 1], {0: [2], 1: [0, 1]}] and view.stats == {"gold": 3}


@given(
    st.dictionaries(st.integers(0, len(SOUND) - 1), st.sampled_from([0, 1, 2, 9, 127, 128, 255]))
)
def test_the_env_and_the_standard_library_agree_on_any_record(changes):
    record = bytes(changes.get(at, byte) for at, byte in enumerate(SOUND))
    games = ManyGames(Shared(None, CODEC, False, 1, [], True), None, 1, 1, True)
    out, view = Buffers.allocate(CODEC.spec, 1), None
    with contextlib.suppress(Violation):
        view, _ = LAYOUT.read_view(record, 3)
    assert games._writer(out).write([0], record, 3) == (None if view else 0)
    if view and not view.over:
        assert out.masks[0, view.seat].tolist() == CODEC.mask(view.legal).tolist()
        for name, numbers in view.observation.items():
            assert out.observations[name][0, view.seat].tolist() == numbers.tolist()
