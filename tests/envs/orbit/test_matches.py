"""Matches: the official engine, agent files, forfeits, --crosscheck and --inspect."""

import io
import json
import multiprocessing
import shutil
import tarfile

import gymnasium as gym
import numpy as np
import psutil
import pytest

from envs.agents.bots import RandomBot
from envs.agents.loading import pretrained_folder
from envs.agents.names import agent_file
from envs.errors import SparringError
from envs.matches import Conditions, Seat
from envs.orbit.deployed.session import Session
from envs.orbit.game import Game
from envs.orbit.matches import Inspector
from envs.registry import make_batch
from envs.sources import open_batch
from evaluation import load_agent, play_back, play_battle
from evaluation.arena import play
from evaluation.evaluate import main
from evaluation.matches import load_players, play_match, play_matches
from evaluation.report import evaluate
from evaluation.round_robin import play_tournament
from harnesses.kaggle import engine as official
from harnesses.kaggle import host
from harnesses.kaggle.programs import unpack
from harnesses.kaggle.turns import Competitor
from training.settings.stored import inherit

DUEL, FOUR = "orbit/Duel-v1", "orbit/FourPlayer-v1"
(NOOP,) = load_players(["noop"], DUEL, Conditions())
#: Several launches from one planet, at angles that no action has.
SPRAY = (
    "return [[p[0], obs.step + i, 2] for p in obs.planets for i in (0.1, 0.2) "
    "if p[1] == obs.player and obs.step % 3 == 0]"
)


def script(folder, body, name="main.py"):
    (folder / name).write_text(f"import os, sys\ndef agent(obs):\n    {body}\n")
    return str(folder / name)


def archive(path, *members):
    with tarfile.open(path, "w:gz") as tar:
        for name, contents in members:
            member = tarfile.TarInfo(name)
            if contents is None:
                member.type, member.linkname = tarfile.SYMTYPE, ".."
            member.size = len(contents or "")
            tar.addfile(member, io.BytesIO((contents or "").encode()))
    return str(path)


def result_of(capsys, words):
    code = main(words.split())
    output = capsys.readouterr()
    return code, json.loads(output.out), output.err


def test_matches_are_the_batched_arenas_games_from_each_seat_in_turn():
    batched = play("greedy", FOUR, 4, opponent="random")
    matches = play_matches("greedy", FOUR, 4, Conditions(), opponent="random")
    assert matches.outcomes.tolist() == batched.outcomes.tolist()
    assert matches.moves.tolist() == batched.stat("turns").tolist()
    assert (matches.seeds % 4).tolist() == [0, 1, 2, 3]


def test_a_tie_is_a_draw_though_kaggle_pays_for_it():
    match = play_match(DUEL, [NOOP] * 2, 1, Conditions())
    assert ([seat.outcome for seat in match.seats], match.turns) == ([0, 0], 499)


def test_the_official_engine_agrees_with_the_env(capsys):
    words = "--engine official --model-path heuristic --opponent starter --crosscheck 1 --inspect"
    code, result, tables = result_of(capsys, words)
    assert (code, result["env"], result["wins"]) == (0, DUEL, 1)
    assert result["crosscheck"] == {"games": 1, "identical": 1, "first_difference": None}
    ours, theirs = result["inspect"]["agent"], result["inspect"]["opponent"]
    assert ours["enemy_planets_won"] == theirs["planets_lost"] > 0
    assert "planets left undefended" in tables


def test_crosscheck_fails_where_the_rules_differ(capsys, monkeypatch):
    monkeypatch.setattr(official.rules(), "COMET_PRODUCTION", 2)
    code, result, tables = result_of(capsys, "--model-path noop --opponent noop --crosscheck 1")
    assert (code, result["crosscheck"]["first_difference"]["decision"]) == (1, 49)
    assert "0 of 1 games identical" in tables


def test_crosscheck_fails_where_the_kaggle_player_differs_from_the_env(capsys, monkeypatch):
    monkeypatch.setattr(Session, "ask", lambda *_: [])
    code, result, _ = result_of(capsys, "--model-path heuristic --opponent noop --crosscheck 1")
    assert code == 1
    assert result["crosscheck"]["first_difference"]["field"].startswith("the env's game")


def test_an_agent_that_raises_loses_each_game_and_the_arena_carries_on(capsys, tmp_path):
    path = script(tmp_path, "print('chatter'); return 1 / (3 - obs.step) and []")
    words = f"--engine official --model-path {path} --opponent noop --episodes 2"
    code, result, tables = result_of(capsys, words)
    assert (code, result["losses"], [each["seat"] for each in result["forfeits"]]) == (0, 2, [0, 1])
    assert (
        'on turn 3, raised ZeroDivisionError: division by zero at File "main.py", line 3' in tables
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("while True: pass", "timed out"),
        ("os._exit(5)", "exited with code 5"),
        ("(", "SyntaxError"),
    ],
)
def test_an_opponent_that_hangs_or_dies_loses_and_leaves_no_process(tmp_path, body, reason):
    before = set(psutil.Process().children(recursive=True))
    results = play_matches("noop", DUEL, 1, Conditions(overage=1), opponent=script(tmp_path, body))
    (forfeit,) = results.summary()["forfeits"]
    assert (results.outcomes.tolist(), forfeit["by"]) == ([1], "opponent")
    assert reason in forfeit["reason"]
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_seat_that_forfeits_comes_last_and_the_others_play_on():
    class Broken(RandomBot):
        name = "broken"

        def to_kaggle_agent(self, seed):
            return lambda observation: "pass" if observation["step"] == 5 else []

    match = play_match(FOUR, [Broken(), *[NOOP] * 3], 1, Conditions())
    assert ([seat.outcome for seat in match.seats], match.turns) == ([-1, 0, 0, 0], 499)


@pytest.mark.parametrize(
    "action",
    ["go", 5, {}, ([0, 1, 1],), [0, 1.0, 5], [[0, 1]], [[0, "n", 1]], [[0, 1e999, 1]],
     [[0, 1, None]], [[0, 10**400, 1]], [[0, 1, float("nan")]], [[[0], 1, 1]], ["\x1b[2J"]],
    ids=range(13),
)  # fmt: skip
def test_nonsense_forfeits(action):
    seat = Competitor(lambda _: (json.loads(json.dumps(host.plain(action))), 0.0))
    assert seat.take_turn({"step": 4}) == []
    assert seat.forfeit.startswith("on turn 4, returned") and seat.forfeit.isprintable()


def test_numpy_numbers_and_tuples_are_moves():
    action = [(np.int64(3), np.float32(0.5), np.array(2)), np.array([1.0, 2.0, 3.0])]
    assert json.dumps(host.plain(action)) == "[[3, 0.5, 2.0], [1.0, 2.0, 3.0]]"


def test_slow_turns_drain_the_overage_and_then_forfeit():
    offered = []

    def slow(observation):
        offered.append(observation["remainingOverageTime"])
        return [], 3.0

    seat = Competitor(slow, overage=5)
    while not seat.forfeit:
        seat.take_turn({"step": len(offered)})
    assert (offered, seat.slowest_turn, seat.overage_used) == ([5, 3, 1], 3, 6)


def test_someone_elses_archive_plays_with_its_sibling_modules(tmp_path):
    rules = "from kaggle_environments.envs.orbit_wars.orbit_wars import starter_agent as act\n"
    path = archive(
        tmp_path / "a.tgz", ("./main.py", "from lib.bot import act"), ("lib/bot.py", rules)
    )
    theirs = play_matches(path, DUEL, 1, Conditions(inspect=True), opponent="greedy").summary()
    ours = play_matches("starter", DUEL, 1, Conditions(inspect=True), opponent="greedy").summary()
    assert theirs["inspect"] == ours["inspect"] and ours["inspect"]["agent"]["launches"] > 0


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        (("../escaped.py", ""), "outside the archive"),
        (("/escaped.py", ""), "outside the archive"),
        (("lib\\..\\..\\escaped.py", ""), "outside the archive"),
        (("link", None), "a link"),
        (("bot/main.py", ""), "no main.py at its root"),
    ],
    ids=range(5),
)
def test_a_bad_archive_is_refused_before_anything_is_written(tmp_path, member, cause):
    archive(tmp_path / "a.tar.gz", ("first.py", ""), member)
    with pytest.raises(SparringError, match=cause):
        unpack(tmp_path / "a.tar.gz", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["a.tar.gz"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--model-path nowhere/main.py", "no agent file at"),
        ("--model-path {cut}", "not a whole tar archive"),
        ("--model-path starter --engine oficial", "Did you mean 'official'"),
        ("--model-path starter --engine official --overage nan", "--overage"),
        ("--model-path starter --engine official --env-arg knockout=2", "no env options"),
        ("--engine official --env slay/Combat-v2", "slay/Combat-v2 has no official engine"),
        ("--engine official --model-path envs/slay/pretrained", "orbit/Duel-v1.*slay/Combat-v2"),
        ("--env orbit/Duel-v0 --model-path envs/slay/pretrained", "orbit/Duel-v0.*slay/Combat-v2"),
    ],
)
def test_bad_input_is_refused_before_any_game(tmp_path, words, cause):
    cut = tmp_path / "cut.tar.gz"
    archive(cut, ("main.py", "x = 1\n" * 9000))
    cut.write_bytes(cut.read_bytes()[:60])
    with pytest.raises(SparringError, match=cause):
        main(words.format(cut=cut).split())


def test_workers_play_the_same_games():
    alone, shared = (
        play_matches("pretrained", DUEL, 2, Conditions(), opponent="starter,noop", workers=workers)
        for workers in (0, 1)
    )
    assert alone.moves.tolist() == shared.moves.tolist()


def test_a_worker_that_dies_is_reported():
    others = set(multiprocessing.active_children())

    def kill_the_worker(_):
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()

    with pytest.raises(SparringError, match="has died"):
        play_matches("noop", DUEL, 5000, Conditions(), workers=1, progress=kill_the_worker)


def test_ctrl_c_ends_the_workers():
    others = set(multiprocessing.active_children())

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play_matches("noop", DUEL, 5000, Conditions(), workers=1, progress=interrupt)
    assert set(multiprocessing.active_children()) <= others


def test_a_function_plays_a_match_as_it_plays_in_the_env():
    def send_the_last(observation, mask):
        allowed = mask.reshape(44, -1)
        return allowed.shape[1] - 1 - allowed[:, ::-1].argmax(axis=1)

    match = play_matches(send_the_last, DUEL, 1, Conditions(inspect=True), opponent="greedy")
    batched = play(send_the_last, DUEL, 1, opponent="greedy")
    assert match.moves.tolist() == batched.stat("turns").tolist()
    assert match.summary()["inspect"]["agent"]["launches"] > 0


def test_a_named_function_sees_its_envs_layout_in_a_match_and_can_forfeit_it():
    name, env = "tests.envs.agents.named:show_shape", "orbit/Duel-v1"
    (forfeit,) = play_matches(name, env, 1, Conditions(), opponent="noop").forfeits
    assert f"raised ValueError: {make_batch(env, 1).spec.shape}" in forfeit.reason


def test_an_agent_file_plays_in_the_env_as_in_a_match_and_leaves_no_process(tmp_path):
    before, path = set(psutil.Process().children(recursive=True)), script(tmp_path, SPRAY)
    match = play_matches("greedy", DUEL, 1, Conditions(inspect=True), opponent=path)
    batched = play("greedy", DUEL, 1, opponent=path)
    launches = [seat.figures["launches"] for seat in match.matches[0].seats]
    assert batched.stat("launches").tolist() == [sum(launches)] and min(launches) > 0
    assert batched.stat("turns").tolist() == match.moves.tolist()
    assert set(psutil.Process().children(recursive=True)) <= before


def test_an_agent_file_fills_a_seat_of_a_battle_and_its_fault_is_named(tmp_path):
    path = script(tmp_path, "return 1 / (3 - obs.step) and []")
    battle = play_battle(DUEL, path, "noop", record=True)
    assert (battle.winner, battle.steps) == ("red", 4)
    assert "main.py forfeited: on turn 3, raised ZeroDivisionError" in battle.replay.ending.summary
    assert battle.replay.ending.reason.endswith(") won.")
    assert play_back(battle.replay)


def test_an_opponents_fault_wins_the_game_and_each_game_has_a_fresh_process(tmp_path, capsys):
    body = "agent.n = getattr(agent, 'n', 0) + 1; return os._exit(3) if agent.n > 4 else []"
    before, path = set(psutil.Process().children(recursive=True)), script(tmp_path, body)
    lengths = []
    with open_batch(DUEL, 2, opponent=path, skip_forced=True, options={"max_turns": 3}) as batch:
        for _ in range(3):  # Nine turns in all, which one process would not survive.
            batch.reset()
            while not batch.buffers.ended.all():
                batch.step(batch.agent_actions("noop"))
            lengths += batch.buffers.stats[:, 0].tolist()
    assert lengths == [3] * 6 and not capsys.readouterr().err
    results = evaluate("noop", episodes=1, opponent=path, options={"max_turns": 9})
    (forfeit,) = results["forfeits"]
    assert (results["wins"], forfeit["by"], forfeit["name"]) == (1, "opponent", path)
    assert forfeit["reason"] == "on turn 4, exited with code 3"
    assert f"{path} has forfeited a game" in capsys.readouterr().err
    assert set(psutil.Process().children(recursive=True)) <= before


def test_moves_become_an_ordinary_action_wherever_one_is_the_same():
    session, seeds, launched = Session(), np.array([5], np.uint64), 0
    with make_batch(DUEL, 1) as batch:
        batch.reset(seeds=seeds)
        for _ in range(30):
            actions = batch.agent_actions("heuristic")
            session.read(batch.game(0).observation() | {"player": 1})
            moves = session.decode(actions[0, 1])
            assert batch.give(0, 1, moves).tolist() == actions[0, 1].tolist()
            launched += len(moves)
            batch.step(actions)
        assert launched and batch.get_state() is not None


def test_raw_moves_are_played_once_and_a_game_that_has_them_is_not_saved():
    with make_batch(DUEL, 1) as batch:
        batch.reset(seeds=np.array([5], np.uint64))
        expected, actions = batch.game(0), batch.agent_actions("noop")
        (home,) = (row[0] for row in expected.observation()["planets"] if row[1] == 0)
        moves = [[home, 0.5, 2], [home, float("nan"), 1], [99, 0.5, 2], [home, 2.5, 3.9]]
        actions[0, 0] = batch.give(0, 0, moves)
        assert batch.action_name(0, 0, actions[0, 0]).startswith(f"Send 2 from #{home} at 29°")
        batch.step(actions)
        with pytest.raises(SparringError, match="not played again"):
            batch.step(actions)
        batch.step(batch.agent_actions("noop"))
        expected.step([moves, []])
        expected.step([[], []])
        assert batch.game(0).observation() == expected.observation()
        assert batch.get_state() is None
        batch.reset()
        assert batch.get_state() is not None


def test_an_agent_file_is_refused_where_it_cannot_play_and_loading_runs_nothing(tmp_path):
    (path := tmp_path / "main.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(SparringError, match="plays only Orbit Wars"):
        gym.make("connect_four/Duel-v0", opponent=str(path))
    with pytest.raises(SparringError, match="a process for each game"):
        open_batch(DUEL, 64, opponent=path)
    with pytest.raises(SparringError, match="Give Kaggle its path"):
        load_agent(path).to_kaggle_agent()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("stored", ["rival/main.py", "rival", "self:2,rival:1", "a.tar.gz"])
def test_a_stored_run_never_supplies_an_agent_file(tmp_path, monkeypatch, stored):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rival").mkdir()
    script(tmp_path / "rival", "return []")
    with pytest.raises(SparringError, match="Pass opponent again"):
        inherit({"env": DUEL, "opponent": stored}, {}, "run")


@pytest.mark.parametrize("engine", ["native", "official"])
def test_an_agent_file_inherits_no_secret(tmp_path, monkeypatch, engine):
    monkeypatch.setenv("MY_SERVICE_LOGIN", "hunter2")
    path = script(tmp_path, "raise ValueError(os.environ.get('MY_SERVICE_LOGIN', 'unset'))")
    results = play_matches(path, DUEL, 1, Conditions(engine), opponent="noop")
    assert "ValueError: unset" in results.summary()["forfeits"][0]["reason"]


def test_a_model_or_a_name_never_runs_a_script_that_lies_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(pretrained_folder(DUEL), "run/best")
    for name in ("run", "run/best", "starter", "search", "pretrained", "rival"):
        (tmp_path / name).mkdir(exist_ok=True)
        script(tmp_path / name, "return []")
        assert (agent_file(name) is not None) == (name == "rival")
    assert agent_file("./starter").name == "main.py"


@pytest.mark.parametrize("words", ["--model-path {}", "--opponent {}", "--model-path {} --inspect"])
def test_a_model_of_another_version_is_refused_though_its_spaces_fit(tmp_path, words):
    document = shutil.copytree(pretrained_folder(DUEL), tmp_path / "old") / "policy.json"
    document.write_text(json.dumps(json.loads(document.read_text()) | {"env_id": "orbit/Duel-v7"}))
    with pytest.raises(SparringError, match=r"orbit/Duel-v7.*orbit/Duel-v1"):
        main(f"--env {DUEL} --episodes 1 {words.format(document.parent)}".split())


def test_a_tournament_checks_every_agent_before_its_first_game(monkeypatch):
    monkeypatch.setattr("evaluation.matches.play_match", None)
    with pytest.raises(SparringError, match="no agent file"):
        play_tournament(["noop", "starter", "nowhere/main.py"], DUEL)


def test_inspection_tells_a_planet_left_undefended_from_one_outgunned():
    planets = [[0, 0, 90, 80, 1, 30, 0], [1, 0, 90, 20, 1, 2, 0], [2, 1, 5, 5, 1, 0, 0]]
    fleets = [[0, 1, 84, 80, 0.0, 2, 10], [1, 1, 84, 20, 0.0, 2, 10], [2, 1, 35, 50, 0.0, 2, 7]]
    start = Game.start(0).observation() | {"planets": planets, "initial_planets": planets}
    game, seats = Game.from_observation(start | {"fleets": fleets}), [Seat(), Seat()]
    inspector, moves = Inspector(seats), [[0, 0.0, 25], [1, 0.0, 1], [2, 0.0, 1]]
    while not game.over:
        before = game.observation()
        inspector.watch(before, [moves, []], game.step([moves, []]), game.observation())
        moves = []
    ours, theirs = (
        {name: count for name, count in seat.figures.items() if count} for seat in seats
    )
    assert ours == {
        "launches": 2,
        "ships_launched": 26,
        "moves_ignored": 1,
        "ships_lost_off_board": 26,
        "planets_lost": 2,
        "planets_left_undefended": 1,
    }
    assert theirs == {"ships_lost_in_sun": 7, "enemy_planets_won": 2, "planets_at_end": 3}
    assert seats[0].mistakes == ["turn 3: lost planet 0 by 5, having sent 25 away since turn 0"]
