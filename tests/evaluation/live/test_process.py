"""The bot as the mod starts it: a process, with commands alone on its stdout."""

import json
import queue
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from _sparring_native import slay

from envs.agents.loading import pretrained_folder
from envs.errors import SparringError
from evaluation.live.slay.agents import ROLES, library_path
from evaluation.live.slay.command import LARGEST_SEED, Settings, bot_command, bot_factory, main
from evaluation.live.slay.log import Log, replay
from harnesses.slay.connection import MAX_LINE_LENGTH, answer_messages
from harnesses.slay.mirror import Need
from harnesses.slay.server.game import MENU
from tests.evaluation.live.playing import message_at, new_bot, tell

ENTRY = [bot_command(Settings())[1], f"--library={library_path()}"]
#: `-S` leaves out site-packages, and with it NumPy, Gymnasium and torch.
BARE = [sys.executable, "-S", *ENTRY]


@contextmanager
def started(folder, *flags):
    pipe = subprocess.PIPE
    words = [*BARE, "--macro=heuristic", *flags]
    with subprocess.Popen(words, cwd=folder, stdin=pipe, stdout=pipe) as process:
        assert process.stdout.readline() == b"ready\n"

        def exchange(line=b""):
            process.stdin.write(line if isinstance(line, bytes) else json.dumps(line).encode())
            process.stdin.write(b"\n")
            process.stdin.flush()
            return process.stdout.readline().decode().strip()

        yield exchange
        process.stdin.close()
        assert process.stdout.read() == b""
    assert process.returncode == 0


def logged(folder):
    return [json.loads(line) for line in (folder / "sparring_bot.jsonl").read_text().splitlines()]


def test_variables_set_the_run_and_flags_win(tmp_path, monkeypatch):
    monkeypatch.setenv("BOT_SEED", "solo1")
    monkeypatch.setenv("BOT_ASCENSION", "3")
    monkeypatch.setenv("BOT_CHARACTER", "The Silent")
    with started(tmp_path, "--ascension", "12", "--timeout=600") as exchange:
        assert exchange(MENU) == "start THE_SILENT 12 S0L01"


def test_bad_lines_are_logged_and_the_run_goes_on(tmp_path):
    fight = message_at("combat")
    fight["game_state"]["relics"][0]["name"] = "Sang br\xfblant"
    with started(tmp_path, "--timeout=600") as exchange:
        for line in (
            b"\xff\x00{",
            b'{"x":"' + b"y" * 3 * MAX_LINE_LENGTH + b'"}',
            b'{"error":"No"}',
        ):
            assert exchange(line) == "state"
        command = exchange(json.dumps(fight, ensure_ascii=False).encode("latin-1") + b"\r")
        assert command.startswith(("play", "end"))
    header, *records = logged(tmp_path)
    assert header["version"] == 1
    assert [record.get("fault") for record in records] == ["error"] * 3 + [None]
    assert (records[-1]["command"], records[-1]["by"]) == (command, "combat")
    assert (tmp_path / "sparring_bot.jsonl").stat().st_size < 100_000


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp932", "\u30bd\u30fc\u30c9"),
        ("cp950", "\u529f\u592b"),
        ("gbk", "\u8846"),
        ("utf-8", "\u30bd"),
    ],
)
def test_messages_are_read_in_the_systems_code_page(tmp_path, monkeypatch, encoding, name):
    """In the first three, a letter's second byte is that of a backslash."""
    assert encoding == "utf-8" or b"\\" in name.encode(encoding)
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    message = message_at("map")
    message["game_state"]["deck"][0]["name"] = name
    with started(tmp_path, "--timeout=600") as exchange:
        line = json.dumps(message, ensure_ascii=False).encode(encoding)
        assert exchange(line) == tell(new_bot(), message).command
    assert logged(tmp_path)[1]["message"] == message


def test_silence_brings_a_request_for_the_state(tmp_path):
    with started(tmp_path, "--timeout=0.01") as exchange:
        assert [exchange() for _ in range(5)] == ["state"] * 5
    assert "silence" in logged(tmp_path)[1]


@pytest.mark.parametrize("later", [["map", "combat"], [None]], ids=["a run", "the menu again"])
def test_only_the_newest_of_several_states_is_answered(tmp_path, later):
    states = (MENU, *(message_at(screen) if screen else MENU for screen in later))
    lines, bot = queue.Queue(), new_bot()
    to_come, on_line = [*map(json.dumps, states[1:]), None], bot.on_line
    lines.put(json.dumps(states[0]))

    def slow_answer(line):
        while to_come:
            lines.put(to_come.pop(0))
        return on_line(line)

    bot.on_line = slow_answer
    with (tmp_path / "sent").open("wb") as sent, closing(Log(tmp_path / "log", [])) as log:
        answer_messages(bot, lines, sent.fileno(), log.write, 600)
    assert (tmp_path / "sent").read_text() == tell(new_bot(), states[-1]).command + "\n"
    assert replay(tmp_path / "log", new_bot).changed == 0


@pytest.mark.parametrize(
    "save", ["IRONCLAD.autosave", "2_THE_SILENT.autosave", "1_WATCHER.autosaveBETA"]
)
def test_a_save_of_any_profile_and_character_is_left_alone(tmp_path, save):
    (tmp_path / "saves").mkdir()
    (tmp_path / "saves" / save).touch()
    words, menu = [*BARE, "--macro=heuristic"], json.dumps(MENU)
    done = subprocess.run(words, cwd=tmp_path, input=menu, capture_output=True, text=True)
    assert done.stdout == "ready\n" and "Continue" in done.stderr


def test_a_log_that_cannot_be_written_costs_only_a_warning(tmp_path):
    with started(tmp_path, f"--log={tmp_path}/no/such/file", "--timeout=600") as exchange:
        assert exchange(MENU).startswith("start")


def test_without_numpy_ready_is_sent_and_the_fix_is_told(tmp_path):
    done = subprocess.run(BARE, cwd=tmp_path, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "ready\n")
    assert "pip install" in done.stderr and "--macro heuristic" in done.stderr


@pytest.mark.parametrize(
    ("flags", "variables", "named"),
    [
        (["--ascension", "21"], {}, "--ascension"),
        ([], {"BOT_ASCENSION": "high"}, "BOT_ASCENSION"),
        ([], {"BOT_SEED": "A\nend"}, "BOT_SEED"),
        (["--seed", "Z" * 13], {}, "--seed"),
        ([], {"BOT_STOP_AFTER_RUN": "-1"}, "BOT_STOP_AFTER_RUN"),
        (["--character", "hermit"], {}, "ironclad, silent, defect or watcher"),
        (["--seconds", "nan"], {}, "--seconds"),
        (["--sed", "1"], {}, "--sed"),
        (["--python", "python3"], {}, "--write-config"),
    ],
)
def test_a_bad_setting_is_named(flags, variables, named, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SparringError, match=named):
        main(flags)


def test_the_largest_seed_is_the_engines():
    assert slay.seed_text(2**64 - 1) == LARGEST_SEED


def agents(**settings):
    bot_factory(Settings(**settings))
    return tuple(Settings(**settings).agents().values())


def test_the_shipped_policies_are_those_of_the_envs():
    assert all(role.pretrained.samefile(pretrained_folder(role.env_id)) for role in ROLES.values())


def test_the_search_looks_ahead_only_where_it_fights():
    assert agents() == ("search", "search")
    assert agents(combat="search+budget=9", macro="search") == ("search+budget=9",) * 2
    assert agents(macro="pretrained") == ("search", "pretrained")
    assert agents(combat="pretrained") == ("pretrained", "pretrained")


def test_policy_assets_fill_the_roles_that_they_have(tmp_path):
    combat, run = tmp_path / "production/combat", tmp_path / "run"
    shutil.copytree(ROLES[Need.COMBAT].pretrained, combat)
    shutil.copytree(ROLES[Need.MACRO].pretrained, run / "checkpoints/10")
    assert (
        agents(policy_assets=combat.parent)
        == agents(policy_assets=combat)
        == (str(combat), "pretrained")
    )
    assert agents(policy_assets=run) == ("search", str(run))
    assert agents(policy_assets=combat.parent, combat="heuristic") == ("heuristic", "pretrained")


def test_a_policy_that_cannot_play_is_refused_before_any_run(tmp_path):
    for settings, cause in (
        ({"policy_assets": tmp_path / "none"}, "do not exist"),
        ({"policy_assets": tmp_path}, "holds no policy"),
        ({"macro": str(ROLES[Need.COMBAT].pretrained)}, "trained on slay/Combat-v2"),
        ({"macro": "serch"}, "nothing at"),
        ({"macro": "search", "combat": "heuristic"}, "Leave out --combat"),
        ({"combat": "search+budget=0"}, "budget"),
    ):
        with pytest.raises(SparringError, match=cause):
            agents(**settings)
    shutil.copytree(ROLES[Need.MACRO].pretrained, tmp_path / "macro")
    (tmp_path / "macro/policy.onnx").write_bytes(b"")
    with pytest.raises(SparringError, match="damaged"):
        agents(policy_assets=tmp_path)
