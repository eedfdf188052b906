"""The page beside a person's game: what it reads, what it shows, and that it never plays."""

import copy
import json
import os
import queue
import socket
import subprocess
import sys
import threading
from contextlib import closing
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.slay.positions import make_position
from evaluation.advisor.advice import Advice, Option
from evaluation.companion import sights
from evaluation.companion.__main__ import main
from evaluation.companion.board import Board, open_server
from evaluation.companion.sights import MessageReader, Sight
from harnesses.slay.server.game import MENU, Game
from tests.evaluation.live.person import TINY_BUDGET, person_plays, started_companion
from tests.evaluation.live.playing import message_at
from tests.evaluation.live.test_config import java_value


def changed(message, **fields):
    return message | {"game_state": message["game_state"] | fields}


def read(reader, message):
    return reader.read(json.dumps(message))


def test_the_written_command_advises_and_sends_the_game_nothing(tmp_path):
    config = tmp_path / "config.properties"
    config.write_text("command=bot.py\nverbose=false\n")
    main(["--write-config", str(config), f"--budget={TINY_BUDGET}", "--port=0", "--no-browser"])
    words = java_value(config.read_text("latin-1"), "command").split()
    with started_companion(tmp_path, words) as mod:
        mod.send(*islice(person_plays(Game(), character="silent"), 30), b"\xff{", {"error": "No"})
        assert "damaged" in mod.news(lambda news: news["state"] == "unreadable")["text"]
        mod.send(MENU, message_at("combat", character="watcher", hp=33))
        news = mod.news(lambda news: news["state"] == "advice" and news["position"]["hp"] == 33)
    assert (news["position"]["character"], news["advice"]["kind"]) == ("watcher", "turn")
    assert sorted(os.listdir(tmp_path)) == ["config.properties", "config.properties.bak"]  # noqa: PTH208


def test_after_ready_no_print_or_child_can_reach_the_game():
    program = """if True:
        import os, subprocess, sys
        from harnesses.slay.connection import listen
        lines = listen()
        print("end", flush=True), os.write(1, b"end\\n")
        subprocess.run([sys.executable, "-S", "-c", "print('end', *open(0))"], close_fds=False)
        print(lines.get(), file=sys.stderr)
    """
    words = [sys.executable, "-S", "-c", program]
    done = subprocess.run(words, input="state\n", capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("ready\n", "end\nend\nend\nstate\n")


def test_nothing_slow_is_imported_while_the_game_waits():
    """`-S` leaves out every installed package."""
    words = [sys.executable, "-S", "-m", "evaluation.companion", "--from-mod"]
    assert subprocess.run(words, input="", capture_output=True, text=True).stdout == "ready\n"


@pytest.mark.parametrize(
    "view",
    [
        {"screen_name": "MASTER_DECK_VIEW", "is_screen_up": True},
        {"screen_name": "MAP", "screen_type": "MAP", "is_screen_up": True},
    ],
)
def test_a_look_at_the_deck_or_the_map_keeps_the_advice_only_if_nothing_has_changed(view):
    reader, fight = MessageReader(), message_at("combat")
    first = read(reader, fight)
    assert first.position.kind == "fight" and read(reader, changed(fight, **view)) == first
    later = copy.deepcopy(fight)
    later["game_state"]["combat_state"]["hand"].pop()
    assert read(reader, changed(later, **view)).position is None
    assert read(reader, fight | {"ready_for_command": False}).position is None


def test_a_saved_fight_starts_again_as_if_it_were_new():
    messages = list(islice(person_plays(Game(), character="watcher"), 14))
    fight = [each for each in messages[1:] if "combat_state" in each["game_state"]]
    reader = MessageReader()
    seen = [read(reader, each) for each in (*fight, MENU, fight[0])]
    assert len(fight) > 3 and seen[-2].position is None
    assert seen[-1].position == seen[0].position != seen[2].position


def test_an_unlock_screen_does_not_undo_a_win():
    reader, over = MessageReader(), changed(message_at("map"), screen_type="GAME_OVER")
    for victory in (True, False):
        assert read(reader, changed(over, screen_state={"victory": victory})).text == "You won."


FIGHT = message_at("combat")
ODD_VALUES = st.sampled_from([None, True, -1, 1e99, "", "MAP", "HERMIT", [], [[]], {}, {"id": []}])


@given(st.dictionaries(st.sampled_from(sorted(FIGHT["game_state"])), ODD_VALUES, max_size=3))
def test_advice_returns_after_any_damaged_state(damage):
    reader = MessageReader()
    sight = read(reader, changed(FIGHT, **damage))
    assert sight.position or sight.text
    assert read(reader, FIGHT).position.kind == "fight"


def test_a_state_with_a_newer_one_behind_it_is_never_shown():
    lines = queue.Queue()
    for message in (message_at("map"), FIGHT):
        lines.put(json.dumps(message))
    first, second = islice(sights.of_mod(lines, None), 2)
    assert first.position is None and second.position.kind == "fight"


def at_floor(floor, run="a run"):
    return Sight("position", position=make_position(floor=floor), run=run)


def advice_for(position):
    best = Option(choice="Play on", win_chance=position.floor / 100, ci95=(0, 1))
    title = f"Floor {position.floor}"
    return Advice(kind="outlook", title=title, verdict="", choices=(best,), position=position)


def settled(board):
    news = board.news({})
    while news["state"] == "thinking":
        news = board.news(news)
    return news


@pytest.mark.parametrize("is_interrupted", [True, False])
def test_advice_that_the_game_has_overtaken_is_never_shown(is_interrupted):
    asked, may_answer = queue.Queue(), threading.Semaphore(0)

    def advise(position, budget, progress):
        asked.put(position.floor)
        may_answer.acquire()
        if is_interrupted:
            progress(0.5)
        return advice_for(position)

    with closing(Board(advise, TINY_BUDGET)) as board:
        board.show(at_floor(1))
        assert asked.get() == 1
        board.show(at_floor(2))
        board.show(at_floor(3))
        may_answer.release()
        assert (asked.get(), board.news({})["advice"]) == (3, None)
        may_answer.release()
        assert settled(board)["advice"]["title"] == "Floor 3"
        board.show(sights.MENU)
        assert board.news({})["advice"] is None


def test_a_first_look_is_marked_and_then_replaced():
    deeper, may_answer = threading.Event(), threading.Event()

    def advise(position, budget, progress):
        if budget == 1:
            deeper.set()
            may_answer.wait()
        return advice_for(position)

    with closing(Board(advise, 1)) as board:
        board.show(at_floor(1))
        deeper.wait()
        first = board.news({})
        may_answer.set()
        assert (first["state"], first["advice"]["title"]) == ("thinking", "Floor 1")
        assert settled(board)["state"] == "advice"


def test_a_failure_is_told_and_the_chart_is_of_this_run_alone():
    def advise(position, budget, progress):
        return advice_for(position) if position.floor != 2 else 1 / 0

    with closing(Board(advise, TINY_BUDGET)) as board:
        seen = []
        for sight in (at_floor(1), at_floor(2), sights.MENU, at_floor(3), at_floor(4, "another")):
            board.show(sight)
            seen.append(settled(board))
    assert seen[1]["state"] == "unreadable" and "ZeroDivisionError" in seen[1]["text"]
    assert (seen[3]["chances"], seen[4]["chances"]) == ([(1, 0.01), (3, 0.03)], [(4, 0.04)])


def test_a_port_that_is_taken_costs_only_a_warning(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, closing(Board(advice_for, 1)) as board:
        port = taken.getsockname()[1]
        with open_server(board, port) as server:
            assert server.server_address[0] == "127.0.0.1" and server.port != port
    assert "is taken" in capsys.readouterr().err


def test_saves_are_followed_from_the_newest_to_whichever_is_written_next(tmp_path, monkeypatch):
    """A file is known by what it holds, so short ones stand in for the game's."""
    monkeypatch.setattr(sights, "POLL_SECONDS", 0)
    (tmp_path / "saves").mkdir()
    old, new = tmp_path / "saves/1_DEFECT.autosave", tmp_path / "saves/IRONCLAD.autosave"
    old.write_text('{"floor": 3}')
    os.utime(old, (1e9, 1e9))
    new.write_text('{"floor": 5}')
    (tmp_path / "saves/IRONCLAD.autosave.backUp").write_text('{"floor": 4}')
    seen = sights.of_files(tmp_path, None)
    assert next(seen).position is None

    def after_a_write():
        assert next(seen) == sights.MOVING
        return next(seen)

    assert after_a_write().position.floor == 5
    new.write_text('{"floor"')
    assert after_a_write().state == "unreadable"
    new.unlink()
    assert next(seen).state == "waiting"
    old.write_text('{"floor": 12}')
    assert after_a_write().position.floor == 12


def test_a_folder_that_is_not_there_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sights.STEAM, sys.platform, [str(tmp_path)])
    for words, cause in (([], "Browse local files"), ([str(tmp_path / "no")], "nothing at")):
        with pytest.raises(SparringError, match=cause):
            main([*words, "--no-browser"])
