import gc
import os
import shutil
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

from harnesses import Client, HarnessError, Refused, child, connection
from harnesses.launch import split_command
from tests.harnesses.servers import NIM, ROOT, assert_gone, nim

posix = pytest.mark.skipif(os.name == "nt", reason="the test server uses process groups")


@pytest.fixture(params=["direct", "relayed"])
def either_pipes(request, monkeypatch):
    """The relay is what Windows uses."""
    if request.param == "relayed":
        monkeypatch.setattr(child, "CAN_POLL_PIPES", False)


def family_in(path):
    return [int(pid) for pid in path.read_text().split()]


@pytest.mark.parametrize("style", ["plain", "godot", "prompt"])
def test_it_plays_a_game_whatever_the_servers_habits(style, either_pipes):
    news = []
    with Client(**nim(style=style), on_notification=news.append) as client:
        assert (client.game.name, client.game.seats) == ("Nim é棒", 2)
        assert client.view().raw["observation"] == {"sticks": [9]}
        assert client.reset(1, {"sticks": 6}).legal.actions == [0, 1, 2]
        assert client.suggest("heuristic") == 1
        view = client.act(np.int64(2))
        assert view.observation["sticks"].tolist() == [3]
        assert (view.seat, view.stats, view.rewards, view.over) == (1, {"left": 3}, (0, 0), False)
        assert client.end_turn().seat == 0
        view = client.act(1)
        assert (view.result, view.rewards) == ((1, -1), (1.0, -1.0))
    assert client.connection.child.process.returncode == 0
    assert news[:1] == ([{"news": "é"}] if style == "godot" else [])


FAULTS = {
    "exit": "exited with code 3",
    "hang": "timed out with no reply in 0.3 s",
    "broken": "printed broken JSON",
    "latin": "in another encoding. Write UTF-8",
    "nan": "NaN is not JSON",
    "wrong_id": "the wrong id: 4, not 3",
    "no_id": 'a reply needs an "id"',
    "close": "closed its stdout",
    "flood": "timed out.*flooded stderr",
    "endless": "a line of over 16 MB",
    "chatter": "timed out",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_the_log_and_ends_the_process(fault, either_pipes):
    client = Client(**nim(fault=fault, at="act"))
    client.reset()
    talk = client.connection
    talk.send("act", seat=0, action=0)
    # The short time limit starts once the fault has struck, however busy the machine is.
    while not talk.child.log() or (fault == "flood" and talk.child.stderr.total < 2 << 20):
        time.sleep(0.005)
    if "timed out" in FAULTS[fault] or fault == "no_id":
        child.readable([talk.child.stdout.fileno()], 30 * (fault == "no_id"))
        object.__setattr__(talk.launch, "reply_timeout", 0.3)
    with pytest.raises(HarnessError, match=FAULTS[fault]) as caught:
        client.view()
    assert "asked for act" in str(caught.value) and "  the last words" in str(caught.value)
    assert len(str(caught.value)) < 3000
    assert talk.child.process.returncode is not None
    with pytest.raises(HarnessError, match="has been shut down"):
        client.reset()


@pytest.mark.parametrize(("fault", "most"), [("flood", 1 << 20), ("endless", 40 << 20)])
def test_memory_stays_bounded(fault, most):
    tracemalloc.start()
    try:
        with pytest.raises(HarnessError):
            Client(**nim(fault=fault, at="hello"), startup_timeout=0.5)
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()


def test_start_up_has_its_own_time_limit():
    with pytest.raises(HarnessError, match=r"no reply in 0\.2 s.*startup_timeout"):
        Client(**nim(fault="hang", at="hello"), startup_timeout=0.2, reply_timeout=600)


def test_a_long_log_does_not_hold_up_a_game():
    with Client(**nim(fault="noisy", at="reset")) as client:
        assert client.reset().seat == 0


def test_time_that_we_spend_elsewhere_is_not_held_against_the_game(monkeypatch, tmp_path):
    with Client(**nim(fault="slow", at="reset", gate=tmp_path / "gate")) as client:
        client.connection.send("reset", seed=0, options={})
        now = time.monotonic
        monkeypatch.setattr(connection.time, "monotonic", lambda: now() + 3600)
        assert not client.connection.advance()
        (tmp_path / "gate").touch()
        assert client.view().seat == 0


def test_a_request_too_large_for_the_pipe_arrives(either_pipes):
    with Client(**nim()) as client:
        assert client.reset(0, {"sticks": 2, "padding": "x" * 200_000}).legal.actions == [0, 1]


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"legal": []}, "offered no legal action"),
        ({"legal": [3]}, "an action in view.legal is 3"),
        ({"legal": [True]}, "an action in view.legal is true"),
        ({"observation": {"sticks": [1, 2]}}, "sent 2 numbers"),
        ({"observation": None}, "view.observation is missing"),
        ({"seat": None}, "view.seat is missing"),
        ({"rewards": [1]}, "an array of 2, one for each seat"),
        ({"result": [2, 0]}, "from -1 to 1"),
        ({"stats": {"lift": 1}}, 'Did you mean "left"'),
    ],
    ids=str,
)
def test_a_view_that_breaks_a_rule_is_refused(patch, cause):
    with (
        pytest.raises(HarnessError, match=cause),
        Client(**nim(fault="patch", at="reset", patch=patch)) as client,
    ):
        client.reset()


def test_an_illegal_suggestion_is_a_violation():
    with Client(**nim(fault="patch", at="suggest", patch={"action": 7})) as client:
        client.reset()
        with pytest.raises(HarnessError, match="suggested 7"):
            client.suggest("heuristic")


def test_our_own_mistakes_and_a_refusal_leave_the_game_running():
    with Client(**nim(fault="refuse", at="suggest")) as client:
        with pytest.raises(HarnessError, match="Call reset before act"):
            client.act(0)
        with pytest.raises(HarnessError, match="plain JSON"):
            client.reset(0, {"sticks": object()})
        client.reset()
        with pytest.raises(HarnessError, match="3 is not legal"):
            client.act(3)
        with pytest.raises(HarnessError, match="It declares: heuristic"):
            client.suggest("mcts")
        with pytest.raises(Refused, match="not today"):
            client.suggest("heuristic")
        assert client.act(0).seat == 1


@posix
@pytest.mark.parametrize("ending", ["shutdown", "exit", "forgotten"])
def test_no_grandchild_is_left(ending, tmp_path):
    client = Client(**nim(family=tmp_path / "pids", fault="exit", at="reset"))
    if ending == "shutdown":
        client.shutdown()
    elif ending == "exit":
        # The grandchildren hold its stdout open, so no end of file tells of the exit.
        with pytest.raises(HarnessError, match="exited with code 3"):
            client.reset()
    else:
        del client
        gc.collect()
    assert_gone(family_in(tmp_path / "pids"))


@posix
def test_a_hung_game_and_its_children_end_when_we_are_killed(tmp_path):
    options = nim(family=tmp_path / "pids", fault="hang", at="reset")
    script = (
        f"import os, harnesses; client = harnesses.Client(**{options!r})\n"
        "client.connection.send('reset', seed=0, options={}); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-S", "-c", script], cwd=ROOT).returncode == -9
    assert_gone(family_in(tmp_path / "pids"))


@posix
def test_paths_with_spaces_work_and_no_shell_reads_the_command(tmp_path):
    folder = tmp_path / "my gämes"
    folder.mkdir()
    shutil.copy(NIM[-1], folder / "the game.py")
    with Client(f'"{sys.executable}" -S "the game.py" ; touch made > $HOME', cwd=folder) as client:
        assert client.game.seats == 2
    assert [path.name for path in folder.iterdir()] == ["the game.py"]
    (folder / "run me").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{NIM[-1]}"\n')
    with pytest.raises(HarnessError, match="not executable"):
        Client(str(folder / "run me"))
    (folder / "run me").chmod(0o755)
    Client(str(folder / "run me")).shutdown()
    Client("./run me", cwd=folder).shutdown()


def test_backslashes_in_a_windows_command_stay():
    words = split_command(r'"C:\My Games\a.exe" --map maps\it\'s', windows=True)
    assert words == [r"C:\My Games\a.exe", "--map", r"maps\it\'s"]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"command": "no-such-game --x"}, "no such program"),
        ({"command": "x" * 5000}, "no such program"),
        ({"command": ""}, "Give the program"),
        ({"command": ["game", 3]}, "Give the program"),
        ({"command": "game 'open"}, "No closing quotation"),
        ({"cwd": "no/such/folder"}, "no folder"),
        ({"env_vars": "A=1"}, "Give values by name"),
        ({"env_vars": {"A=B": 1}}, "plain name"),
        ({"reply_timeout": "30s"}, "number of seconds"),
        ({"startup_timeout": float("nan")}, "number of seconds"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_launch_is_refused_before_anything_starts(keywords, cause):
    with pytest.raises(HarnessError, match=cause):
        Client(**keywords)


SECRET = "open-sesame"


@pytest.mark.parametrize(
    "keywords",
    [
        nim(fault="blab", at="reset", token=SECRET),
        nim(fault="exit", at="reset") | {"command": [*NIM, SECRET, f"--key={SECRET}"]},
        nim(fault="blab", at="reset", token="x") | {"command": [*NIM, "--token", SECRET]},
        {"command": f"TOKEN={SECRET} ./game"},
        {"command": f"game --token '{SECRET}"},
        {"command": ["game", "--token", SECRET, 3]},
        {"env_vars": f"TOKEN={SECRET}"},
        {"env_vars": {"TOKEN": [SECRET]}},
        {"env_vars": {f"TOKEN={SECRET}": 1}},
    ],
    ids=range(9),
)
def test_no_error_shows_a_token(keywords):
    with pytest.raises(HarnessError) as caught, Client(**keywords) as client:
        assert SECRET not in repr(client.connection.launch)
        client.reset()
    assert SECRET not in str(caught.value)
