"""`evaluation.play` with --record, --watch and --check."""

import io
import json
import re
import shutil

import pytest
from PIL import Image

from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from evaluation import load_replay
from evaluation.play import main
from tests.evaluation.replays.toys import FIXTURE, edited

NIM = "tests.evaluation.replays.toys:DrawnNim"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Gives the last line printed, which is the JSON, and the screens before it."""
    monkeypatch.chdir(tmp_path)

    def run(line, typed="", code=0):
        stdin = io.TextIOWrapper(io.BufferedReader(io.BytesIO(typed.encode())), encoding="utf-8")
        monkeypatch.setattr("sys.stdin", stdin)
        assert main(line.split()) == code
        screens, _, last = capsys.readouterr().out.rstrip().rpartition("\n")
        return (json.loads(last) if last.startswith("{") else None), screens

    return run


def test_an_agents_game_is_recorded_watched_and_checked(run, tmp_path):
    game = "--env tank/Melee-v0 --env-arg max_decisions=3 --seed 7 --seat 2 --opponent walls"
    recorded, _ = run(f"{game} --model-path pretrained --record a.replay")
    assert recorded["players"] == ["walls", "walls", "pretrained", "walls"]
    assert (recorded["seed"], recorded["steps"], recorded["state"]) == ("7", 3, "truncated")
    assert run("--watch a.replay")[0]["output"] == "a.html"
    assert (tmp_path / "a.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    run("--watch a.replay --output a.GIF")
    with Image.open(tmp_path / "a.GIF") as gif:
        assert gif.n_frames == 4
    assert run("--check a.replay")[0] == {"same": True, "steps": 3, "difference": None}


def test_a_replay_that_diverges_fails_the_check_and_can_still_be_watched(run):
    edited(load_replay(FIXTURE), 1, seen=1).save("a.replay")
    assert run("--check a.replay", code=1)[0]["steps"] == 0
    assert run("--watch a.replay")[0]["steps"] == 12


def test_a_model_is_recorded_in_its_own_env(run):
    shutil.copytree(pretrained_folder("tank/Duel-v0"), "model")
    recorded, _ = run("--model-path model --env-arg max_decisions=2 --record a")
    assert (recorded["env"], recorded["players"]) == ("tank/Duel-v0", ["model", "walls"])


def test_a_kaggle_agents_own_moves_are_recorded_and_play_back(run, tmp_path):
    pytest.importorskip("kaggle_environments")
    (tmp_path / "rival").mkdir()
    (tmp_path / "rival" / "main.py").write_text(
        "def agent(seen):\n"
        "    return [[p[0], 0.5, 2] for p in seen['planets'] if p[1] == seen['player']]\n",
        encoding="utf-8",
    )
    recorded, _ = run("--model-path rival --env-arg max_turns=3 --seed 42 --record a")
    assert (recorded["env"], recorded["players"][1]) == ("orbit/Duel-v1", "heuristic")
    move = load_replay("a")[0].moves[0]
    assert re.fullmatch(r"Send 2 from #\d+ at 29°", move.name) and move.raw[0][1:] == [0.5, 2]
    assert run("--check a")[0]["same"]


def test_with_no_input_an_agent_plays_the_recorded_game(run):
    recorded, screens = run("--env tank/Duel-v0 --env-arg max_decisions=2 --record a")
    assert recorded["players"] == ["pretrained", "walls"] and not screens


def test_a_person_can_win_a_game_of_their_own_env(run):
    recorded, screens = run(f"--env {NIM} --env-arg sticks=4 --seat 0 --record a", "1\n2\n")
    assert "You won." in screens and recorded["outcomes"] == [1, -1]
    assert run(f"--check a --env {NIM} --env-arg sticks=4")[0]["same"]


@pytest.mark.parametrize("env", ["civ/Duel-v0", "orbit/FourPlayer-v0", "tank/Duel-v0"])
def test_a_person_who_leaves_keeps_the_game_so_far(run, env):
    recorded, screens = run(f"--env {env} --seed 1 --record a", "2\n" * 9 + "quit\n")
    assert recorded["players"][1] == "you" and recorded["state"] == "stopped"
    assert "  2. " in screens and run("--check a")[0]["same"]
    assert any(move.seat == 1 and any(move.action) for s in load_replay("a") for move in s.moves)


def test_a_battles_card_row_and_column_are_asked_in_turn(run):
    pytest.importorskip("royalesim")
    _, screens = run("--env royale/Battle-v0 --seed 0 --record a", "2\n3\n4\n")
    card = re.search(r"Where to play (.+):", screens)[1]
    played = [move.name for step in load_replay("a") for move in step.moves if move.seat == 0]
    assert f"{card} at row 2, column 3" in played and run("--check a")[0]["same"]


def test_a_long_menu_is_narrowed_down_by_its_words(run, monkeypatch):
    monkeypatch.setattr("evaluation.terminal.MAX_MENU_LENGTH", 2)
    _, screens = run("--opponent random --seed 1 --record a", "1\n1\n")
    assert re.search(r"  1\. Play.* \.\.\.\n", screens)
    assert f"  1. {load_replay('a')[0].moves[0].name}\n" in screens


def test_answers_from_a_file_may_start_with_a_byte_order_mark(run):
    assert run("--seed 1 --record a", "\ufeff1\r\n")[0]["steps"] == 1


def test_a_whole_slay_run_is_recorded_as_the_person_played_it(run):
    typed = "1\n1 2\n3 4\n" * 2000
    recorded, screens = run("--seed 2 --record a", typed)
    assert screens.startswith(run("--seed 2", typed)[1]) and recorded["outcomes"] == [-1]
    replay = load_replay("a")
    assert replay.ending.summary.startswith("You died on floor")
    assert f"1. {replay[0].moves[0].name}" in screens and run("--check a")[0]["same"]
    edited(replay, 3, moves=[{"seat": 0, "action": [99], "name": ""}]).save("b")
    assert run("--check b", code=1)[0]["steps"] == 2


def test_an_agent_plays_a_seed_as_slay_writes_it(run):
    # The game's seeds are in base 35, with no letter O.
    recorded, _ = run("--model-path random --seed 1z --record a")
    assert recorded["seed"] == str(35 + 34)


def test_watching_never_writes_over_the_replay(run, tmp_path):
    shutil.copy(FIXTURE, "a.html")
    with pytest.raises(SparringError, match="is the replay itself"):
        run("--watch a.html")
    assert (tmp_path / "a.html").read_bytes() == FIXTURE.read_bytes()


def test_watching_never_writes_over_another_page_unless_it_is_named(run, tmp_path):
    shutil.copy(FIXTURE, "a.replay")
    edited(load_replay(FIXTURE), 0, seed="9").save("other.replay")
    run("--watch other.replay")
    page = tmp_path / "a.html"
    run("--watch a.replay")
    changed = page.read_bytes().replace(b"<body>", b"<body>My notes")
    for theirs in b"<p>My notes</p>", (tmp_path / "other.html").read_bytes(), changed:
        page.write_bytes(theirs)
        with pytest.raises(SparringError, match=r"a\.html exists.*--output"):
            run("--watch a.replay")
        assert page.read_bytes() == theirs
    run("--watch a.replay --output a.html")
    assert b"My notes" not in page.read_bytes()


def test_watching_renews_the_page_that_it_made_of_a_replay(run, tmp_path):
    load_replay(shutil.copy(FIXTURE, "a.replay")).save("a.html")
    run("--watch a.replay")
    edited(load_replay(FIXTURE), 0, env="again").save("a.replay")
    run("--watch a.replay")
    assert "<title>again" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_leaving_before_a_move_keeps_the_older_file(run, tmp_path):
    older = shutil.copy(FIXTURE, tmp_path / "a")
    run("--seed 1 --record a", "quit\n")
    assert older.read_bytes() == FIXTURE.read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--watch nothing", "Cannot read nothing"),
        ("--watch .", "not a file"),
        ("--watch a --record b", "--record does not go with --watch"),
        ("--watch a --output a.mp4", r"End it with \.html"),
        ("--show --record a", "--record does not go with --show"),
        ("--record .", "Cannot write --record"),
        ("--watch ~no-such-user/a", "start with ~/"),
        ("--record ~no-such-user/a", "start with ~/"),
        ("--record a --env tank/Duel-v0 --seed XYZ", "Use a whole number"),
        ("--record a --model-path random --seed X!Z", "game_seed"),
        ("--record a --model-path random --opponent heuristic", "one seat"),
        ("--record a --env tank/Duel-v0 --seat 2", "seat is 2"),
        ("--record a --model-path runs/none", "no model at"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(run, tmp_path, line, message):
    with pytest.raises(SparringError, match=message):
        run(line)
    assert not any(tmp_path.iterdir())
