import json
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from tests.envs.toys import Corridor, Nim, perfect_nim
from tests.training.imitate.toys import (
    GAME,
    LEFT,
    Errands,
    dataset,
    demonstrate,
    in_order,
    rows_of,
    teacher,
)
from training.imitate import collecting, shards
from training.imitate.__main__ import main
from training.imitate.collecting import collect
from training.imitate.dataset import count_decisions, is_held_out
from training.imitate.recorder import Recorder
from training.imitate.shards import Collection, read_index
from training.runs.locking import locked

ROOT = Path(__file__).parents[3]
ACTIONS, RETURN = slice(7, 9), 9


def errands_of(longest):
    return lambda: Errands(longest)


def taught(rows):
    return np.array([teacher(row, None) for row in rows])


@pytest.mark.parametrize("gamma", [1.0, 0.9])
def test_each_decision_has_its_action_and_its_discounted_return(gamma, tmp_path):
    result = demonstrate(tmp_path, games=6, env_args={"longest": 200})
    rows = rows_of(dataset(tmp_path, gamma=gamma))
    assert len(rows) == result["decisions"] and rows[:, LEFT].max() > 64
    assert np.array_equal(rows[:, ACTIONS], taught(rows))
    expected = [sum(gamma**step for step in range(int(left))) for left in rows[:, LEFT]]
    np.testing.assert_allclose(rows[:, RETURN], expected, 1e-5)


def test_a_return_that_a_truncation_hides_is_unknown(tmp_path):
    demonstrate(tmp_path, games=20, env_args={"longest": 30, "max_decisions": 10})
    rows = rows_of(dataset(tmp_path))
    for game in np.unique(rows[:, GAME]):
        own = rows[rows[:, GAME] == game]
        assert set(np.isnan(own[:, RETURN])) == {own[:, LEFT].max() > 10}
    assert 0 < np.isnan(rows[:, RETURN]).mean() < 1
    # At this discount, only the last four steps before a cut miss over 5% of their return.
    assert np.isnan(rows_of(dataset(tmp_path, gamma=0.5))[:, RETURN]).sum() == pytest.approx(
        0.4 * np.isnan(rows[:, RETURN]).sum()
    )


def test_exploring_plays_other_moves_and_records_the_teachers(tmp_path):
    demonstrate(tmp_path, games=300, explore=0.4)
    rows = rows_of(dataset(tmp_path))
    assert np.array_equal(rows[:, ACTIONS], taught(rows))
    rewards = read_index(Collection(tmp_path).shards()[0]).rewards
    # A random move is one of four, of which one pays.
    assert rewards.mean() == pytest.approx(1 - 0.4 * 0.75, abs=0.04)


def test_the_games_depend_on_neither_the_slots_nor_the_launches(tmp_path):
    demonstrate(tmp_path / "whole", games=30, explore=0.3)
    demonstrate(tmp_path / "parts", games=11, explore=0.3, num_envs=3)
    assert demonstrate(tmp_path / "parts", games=30)["shards"] == 2
    whole, parts = (in_order(rows_of(dataset(tmp_path / name))) for name in ("whole", "parts"))
    assert np.array_equal(whole, parts)


@pytest.mark.parametrize("interruption", ["signal", "exception"])
def test_an_interrupted_collect_keeps_its_games_and_fills_in_the_rest(
    interruption, tmp_path, monkeypatch
):
    monkeypatch.setattr(collecting, "SHARD_BYTES", 1000)
    calls = iter(range(10**6))

    def tiring(observation, mask):
        if next(calls) == 120:
            if interruption == "exception":
                raise RuntimeError
            os.kill(os.getpid(), signal.SIGINT)
        return teacher(observation, mask)

    settings = {"agent": tiring, "games": 40, "num_envs": 8}
    if interruption == "exception":
        with pytest.raises(RuntimeError):
            demonstrate(tmp_path / "a", **settings)
    else:
        assert not demonstrate(tmp_path / "a", **settings)["finished"]
    before = {path: path.read_bytes() for path in Collection(tmp_path / "a").shards()}
    assert 1 < len(before) < 40
    assert demonstrate(tmp_path / "a", agent=tiring)["games"] == 40
    assert before == {path: path.read_bytes() for path in before}
    demonstrate(tmp_path / "b", games=40)
    assert np.array_equal(*(in_order(rows_of(dataset(tmp_path / name))) for name in "ab"))


def test_a_count_of_decisions_is_passed_by_less_than_a_game_whatever_the_slots(tmp_path):
    settings = {"decisions": 1000, "env_args": {"longest": 40}}
    result = demonstrate(tmp_path / "a", **settings)
    assert 1000 <= result["decisions"] < 1040
    assert demonstrate(tmp_path / "a") == result
    assert demonstrate(tmp_path / "b", num_envs=3, **settings)["decisions"] == result["decisions"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGSTOP")
def test_time_spent_suspended_does_not_use_up_the_duration(tmp_path):
    flags = f"collect --env connect_four/Duel-v0 --duration 0.3s --num-envs 1 --to {tmp_path}"
    command = [sys.executable, "-m", "training.imitate", *flags.split()]
    with subprocess.Popen(command, cwd=ROOT, stdout=-1, stderr=-1, text=True) as collecting:
        assert "Collecting into" in collecting.stderr.readline()
        collecting.send_signal(signal.SIGSTOP)
        time.sleep(2.5)
        collecting.send_signal(signal.SIGCONT)
        assert 0.3 <= json.loads(collecting.communicate()[0])["seconds"] < 2.5


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"env": errands_of(5)}, "with env=<"),
        ({"seed": None}, "with seed=3, but this asks for 0"),
        ({"env_args": None}, "with env_args"),
    ],
)
def test_the_default_folder_is_never_taken_for_another_experiment(
    second, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    first = {"env": errands_of(9), "agent": teacher, "games": 2, "seed": 3}
    first["env_args"] = {"max_decisions": 50}
    assert collect(**first) == collect(**first)
    with pytest.raises(SparringError, match=message):
        collect(**{name: value for name, value in (first | second).items() if value is not None})


def test_a_teacher_that_has_been_retrained_cannot_extend_its_folder(tmp_path):
    model = shutil.copytree(pretrained_folder("slay/Combat-v2"), tmp_path / "model")
    collect(agent=model, games=1, to=tmp_path / "demos", env_args={"max_decisions": 3})
    document = model / "policy.json"
    document.write_text(document.read_text() + "\n")
    with pytest.raises(SparringError, match="model has changed"):
        collect(to=tmp_path / "demos", games=2)


def test_options_come_back_with_their_types_and_secrets_stay_out(tmp_path):
    def build(**options):
        return Errands(longest=options["sizes"][1][0])

    options = {"sizes": {1: (3, 0)}, "api_token": "hunter2hunter2"}
    demonstrate(tmp_path, env=build, env_args=options, games=2)
    assert "hunter2" not in Collection(tmp_path).manifest.read_text()
    with pytest.raises(SparringError, match=r"Pass env_args\.api_token again"):
        demonstrate(tmp_path, env=build, games=3)
    again = {"api_token": options["api_token"]}
    assert demonstrate(tmp_path, env=build, env_args=again, games=3)["decisions"] == 6


def test_a_teacher_plays_either_seat_against_the_opponent(tmp_path):
    games = {"env": Nim, "agent": perfect_nim, "games": 60, "verbose": 0}
    against_itself = collect(to=tmp_path / "a", opponent="self", **games)
    seeds = read_index(Collection(tmp_path / "a").shards()[0]).seeds
    # Seven sticks are a win for whoever goes first.
    assert against_itself["win_rate"] == np.mean(seeds % 2 == 0)
    against_random = collect(to=tmp_path / "b", **games)
    assert against_random["win_rate"] > against_itself["win_rate"] + 0.2
    assert (against_itself["opponent"], against_random["opponent"]) == ("perfect_nim", "random")


def test_no_game_is_on_both_sides_of_the_split(demos, tmp_path):
    demonstrate(tmp_path / "again", games=100, explore=0.5)
    data = dataset(demos, tmp_path / "again")
    training, held_out = (
        set(rows_of(data, part)[:, GAME]) for part in (data.training, data.held_out)
    )
    assert not training & held_out and len(training | held_out) == 200 and 25 < len(held_out) < 55


@given(st.sets(st.integers(0, 2**62 - 1), min_size=2, max_size=30), st.floats(0.001, 0.5))
def test_the_split_leaves_neither_side_empty(seeds, share):
    held = is_held_out(np.array(list(seeds), np.uint64), share)
    assert held.any() and not held.all()


@given(size=st.integers(1, 300), buffer=st.integers(1, 60_000), skip=st.integers(0, 1500))
def test_an_epoch_serves_each_decision_once_and_resumes_anywhere(_collected, size, buffer, skip):
    data = dataset(_collected)
    part = data.held_out
    whole = rows_of(data, part, size=size, buffer=buffer)
    assert len(np.unique(whole, axis=0)) == len(whole) == count_decisions(part)
    skip %= len(whole) + 1
    assert np.array_equal(rows_of(data, part, size=size, buffer=buffer, skip=skip), whole[skip:])


def test_only_a_buffer_of_decisions_is_read_at_a_time(demos, monkeypatch):
    sizes, read = [], shards.read_pieces

    def measured(path, spans, into):
        sizes.append(sum(rows.nbytes for rows in into))
        read(path, spans, into)

    monkeypatch.setattr(shards, "read_pieces", measured)
    rows_of(dataset(demos), buffer=4000)
    assert max(sizes) < 6000 and sum(sizes) > 35_000


def test_a_piece_that_waits_for_its_shard_takes_only_its_own_size():
    rows = np.zeros(1 << 20, np.uint8)
    tracemalloc.start()
    pieces = [shards.compress(rows) for _ in range(10)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < sum(map(len, pieces)) + 100_000


@given(st.data())
def test_a_changed_byte_is_named_or_harmless(_collected, tmp_path_factory, data):
    folder, source = tmp_path_factory.mktemp("damaged"), Collection(_collected)
    (folder / source.manifest.name).write_bytes(source.manifest.read_bytes())
    contents = bytearray(source.shards()[0].read_bytes())
    at = data.draw(st.integers(0, len(contents) - 1))
    contents[at] ^= data.draw(st.integers(1, 255))
    (folder / source.shards()[0].name).write_bytes(
        contents[: data.draw(st.sampled_from([None, at]))]
    )
    try:
        rows = rows_of(dataset(folder))
    except SparringError as error:
        assert "shard-00001.safetensors is damaged" in str(error)
    else:
        assert np.array_equal(rows, rows_of(dataset(_collected)))


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_each_version_is_read_and_a_newer_one_is_refused_by_name(version, demos):
    rows = rows_of(dataset(Path(__file__).with_name(version)))
    assert np.array_equal(rows[:, ACTIONS], taught(rows))
    assert np.array_equal(rows[:, RETURN], rows[:, LEFT])
    manifest = Collection(demos).manifest
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 3}))
    with pytest.raises(SparringError, match="sparring-demonstrations format version 3"):
        dataset(demos)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"explore": 0.5}, "collected with explore=0.0, but this asks for 0.5"),
        ({"agent": "random"}, "collected with agent=<teacher"),
        ({"env_args": {"longest": 5}}, "collected with no env_args.longest"),
        ({"explore": 2}, "at most 1"),
        ({"game": 5}, "Did you mean 'games'"),
    ],
)
def test_a_folder_never_mixes_settings(settings, message, demos):
    before = {path: path.read_bytes() for path in demos.iterdir()}
    with pytest.raises(SparringError, match=message):
        demonstrate(demos, **settings)
    assert before == {path: path.read_bytes() for path in demos.iterdir()}


def test_bad_input_is_named(demos, tmp_path):
    with pytest.raises(SparringError, match="holds demos, and no demonstrations"):
        demonstrate(tmp_path)
    with pytest.raises(SparringError, match="Pass agent again"):
        collect(to=demos)
    with locked(demos, "test", "--to"), pytest.raises(SparringError, match="Another collect"):
        demonstrate(demos)
    with pytest.raises(SparringError, match="chose the illegal action"):
        demonstrate(tmp_path / "b", agent=lambda seen, mask: [mask[:3].argmin(), 0])
    # A folder that got no game is not held to its first settings.
    assert demonstrate(tmp_path / "b", games=1)["games"] == 1
    with pytest.raises(SparringError, match="holds one game"):
        dataset(tmp_path / "b")
    with pytest.raises(SparringError, match="other spaces"):
        dataset(demos, env="CartPole-v1")
    for words, message in (([], "collect, clone"), (["colect"], "Did you mean 'collect'")):
        with pytest.raises(SparringError, match=message):
            main(words)


def test_raw_moves_are_stored_as_their_nearest_actions_with_the_share_that_is_exact(tmp_path):
    short = {"env": "orbit/Duel-v0", "games": 2, "env_args": {"max_turns": 60}}
    wild = collect(to=tmp_path / "a", agent="random", **short)
    tame = collect(to=tmp_path / "b", agent="heuristic", **short)
    assert (wild["exact_share"], tame["exact_share"], tame["alike_share"]) == (0, 1, 1)
    data = dataset(tmp_path / "a", env="orbit/Duel-v0")
    assert all(each.taught.all() for each in data.batches(data.training, 64, 1 << 20, [0]))


def test_forced_moves_are_stored_only_if_asked_or_if_the_teacher_has_a_memory(tmp_path):
    class Walker:
        sees_forced_moves = False

        def choose(self, decisions):
            return np.ones((len(decisions.slots), 1), int)

    class Rememberer(Walker):
        sees_forced_moves = True

    def decisions(folder, agent, **more):
        return collect(to=tmp_path / folder, env=Corridor, agent=agent, games=1, **more)[
            "decisions"
        ]

    assert (decisions("a", Walker()), decisions("b", Walker(), forced=True)) == (4, 6)
    assert decisions("c", Rememberer()) == 6
    with pytest.raises(SparringError, match="no forced, but this asks for"):
        decisions("a", Walker(), forced=True)


def test_harder_wins_are_counted_beside_the_win_rate_over_all_launches(tmp_path, monkeypatch):
    after_step = Recorder.after_step

    def even_games_beat_the_heart(self, arena, over):
        column = arena.batch.spec.stats.index("heart_wins")
        arena.batch.buffers.stats[over, column] = arena.games[over] % 2 == 0
        after_step(self, arena, over)

    monkeypatch.setattr(Recorder, "after_step", even_games_beat_the_heart)
    assert collect(to=tmp_path, agent="random", games=3)["heart_wins"] == 2
    assert collect(to=tmp_path, games=4)["heart_wins"] == 3


def test_an_agent_file_teaches_in_its_own_game(tmp_path):
    (tmp_path / "main.py").write_text("def agent(observation):\n    return []\n")
    short = {"games": 1, "env_args": {"max_decisions": 5}}
    result = collect(to=tmp_path / "demos", agent=tmp_path / "main.py", **short)
    assert (result["env"], result["decisions"]) == ("orbit/Duel-v1", 5)


def test_the_command_stores_slay_compactly_without_torch(tmp_path):
    command = ["-X", "importtime", "-m", "training.imitate", "collect", "--games", "4", "--to"]
    done = subprocess.run(
        [sys.executable, *command, tmp_path], cwd=ROOT, capture_output=True, text=True, check=True
    )
    result = json.loads(done.stdout)
    assert result["games"] == 4 and result["bytes"] / result["decisions"] < 200
    assert " numpy\n" in done.stderr and " torch\n" not in done.stderr


def test_a_tanks_intents_all_become_actions_though_those_are_known_only_later(tmp_path):
    short = {"env": "tank/Duel-v0", "env_args": {"max_decisions": 150}, "opponent": "trackfire"}
    result = collect(to=tmp_path, agent="walls", games=2, **short)
    data = dataset(tmp_path, env="tank/Duel-v0")
    examples = [*data.batches(np.append(data.training, data.held_out), 512, 1 << 20, [0])]
    assert sum(int(each.taught.sum()) for each in examples) == result["decisions"] > 128
    assert 0 == result["exact_share"] < result["alike_share"] < 1
    # It fires only with power 2, and only that or holding is ever stored.
    assert {power for each in examples for power in each.actions[:, 2].tolist()} == {0, 3}
