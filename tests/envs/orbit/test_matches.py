"""Matches: the official engine, agent files, forfeits, --crosscheck and --inspect."""

import io
import json
import multiprocessing
import shutil
import tarfile

import psutil
import pytest

from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from envs.matches import Conditions, Seat, agent_file
from envs.orbit import official
from envs.orbit.deployed.session import Session
from envs.orbit.game import Game
from envs.orbit.matches import files, host, load_entrant, play_match
from envs.orbit.matches.inspection import Inspector
from envs.orbit.matches.turns import take_turn
from evaluation.arena import play
from evaluation.evaluate import main
from evaluation.matches import play_matches
from evaluation.round_robin import play_tournament

DUEL, FOUR = "orbit/Duel-v0", "orbit/FourPlayer-v0"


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
    match = play_match(DUEL, [load_entrant("noop", DUEL)] * 2, 1, Conditions())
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
    class Broken:
        def to_kaggle_agent(self, seed):
            return lambda observation: "pass" if observation["step"] == 5 else []

    match = play_match(FOUR, [Broken(), *[load_entrant("noop", FOUR)] * 3], 1, Conditions())
    assert ([seat.outcome for seat in match.seats], match.turns) == ([-1, 0, 0, 0], 499)


@pytest.mark.parametrize(
    "action",
    ["go", 5, {}, ([0, 1, 1],), [0, 1.0, 5], [[0, 1]], [[0, "n", 1]], [[0, 1e999, 1]],
     [[0, 1, None]], [[0, 10**400, 1]], [[0, 1, float("nan")]], [[[0], 1, 1]], ["\x1b[2J"]],
    ids=range(13),
)  # fmt: skip
def test_nonsense_forfeits(action):
    seat, sent = Seat(), json.loads(json.dumps(host.plain(action)))
    assert take_turn(lambda _: (sent, 0.0), {"step": 4}, seat, 60) == []
    assert seat.forfeit.startswith("on turn 4, returned") and seat.forfeit.isprintable()


def test_numpy_numbers_and_tuples_are_moves():
    import numpy as np

    action = [(np.int64(3), np.float32(0.5), np.array(2)), np.array([1.0, 2.0, 3.0])]
    assert json.dumps(host.plain(action)) == "[[3, 0.5, 2.0], [1.0, 2.0, 3.0]]"


def test_slow_turns_drain_the_overage_and_then_forfeit():
    seat, offered = Seat(), []

    def slow(observation):
        offered.append(observation["remainingOverageTime"])
        return [], 3.0

    while not seat.forfeit:
        take_turn(slow, {"step": len(offered)}, seat, 5)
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
        files.unpack(tmp_path / "a.tar.gz", tmp_path / "out")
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
        ("--engine official --model-path envs/slay/pretrained", "slay/Combat-v2.*orbit/Duel-v0"),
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
        play_matches("greedy", DUEL, 2, Conditions(), opponent="starter:1,noop:1", workers=workers)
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
    with pytest.raises(SparringError, match=r"orbit/Duel-v7.*orbit/Duel-v0"):
        main(f"--env {DUEL} --episodes 1 {words.format(document.parent)}".split())


def test_a_tournament_checks_every_agent_before_its_first_game(monkeypatch):
    monkeypatch.setattr("envs.orbit.matches.play_match", None)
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
